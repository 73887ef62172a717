// One of the simulator's scripts as a real bot, so that the referee can confirm what the search finds.
//
// Its arguments are those of an Exploit: the settings of a style, switch_games, and those of the other style.

#include <cstring>

#include "../../champion-native/protocol.hpp"
#include "scripts.hpp"

struct ScriptedBot {
    struct {
        Style style;
        float switch_games;
        Style other_style;
    } exploit;
    std::optional<Script> game;
    Dice dice{0};
    int games = 0;

    void start(const GameStart& start) {
        bool switched = exploit.switch_games && games++ / int(exploit.switch_games) % 2;
        game.emplace(switched ? exploit.other_style : exploit.style, start.rules, start.seat, start.first,
                     start.hand);
        dice = Dice(start.seed);
    }

    Option play(int rank, int) { return game->play(rank, nullptr, dice); }
    bool calls(bool last, bool noticed, int) { return game->calls(last, noticed, nullptr, dice); }
};

int main(int count, char** words) {
    ScriptedBot bot;
    std::vector<float> numbers;
    for (int word = 1; word < count; word++) numbers.push_back(std::atof(words[word]));
    assert(numbers.size() * sizeof(float) == sizeof bot.exploit);
    std::memcpy(&bot.exploit, numbers.data(), sizeof bot.exploit);
    serve(bot);
}
