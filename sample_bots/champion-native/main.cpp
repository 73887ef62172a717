// The champion in C++: the same mind, weights and random numbers as sample_bots/champion, many times faster.
//
// Each header mirrors the Python file of its name, which explains the ideas.

#include <map>

#include "choices.hpp"
#include "protocol.hpp"

const Network NETWORK = {
#include "weights.inc"
};

class Champion {
public:
    std::optional<Memory> game;

    void start(const GameStart& start) {
        HabitsBySeat seated;
        for (const std::string& alias : start.players) seated.push(&habits[alias]);
        game.emplace(start.rules, start.seat, start.first, start.hand, seated);
        luck = Luck(start.seed);
    }

    Option play(int rank, int turns_left) {
        game->begin_turn(game->seat, rank);
        Option chosen = choose_play(*game, turns_left, NETWORK, luck);
        game->put_down(chosen.cards);
        return chosen;
    }

    bool calls(bool last, bool noticed, int turns_left) {
        return choose_call(*game, last, noticed, turns_left, NETWORK, luck);
    }

private:
    std::map<std::string, Habits> habits;
    Luck luck{0};
};

int main() {
    Champion champion;
    serve(champion);
}
