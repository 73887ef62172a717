// One table, which plays match after match and pauses wherever a network must decide.
#pragma once

#include <deque>

#include "secrets.hpp"

// Longer games are given up, and are worth nothing to anybody.
constexpr int LONGEST_GAME = 400;

// The layouts of these two are repeated in simulator.py.
struct Lineup {
    Rules rules;
    int match_games;
    Style styles[MOST_SEATS];
    int games, given_up, turns;
    float worth[MOST_SEATS];
};

struct Decision {
    int network;
    // None for a call.
    int options;
    int lie;
    int choice;
    // The seat's next decision in this game, or else whether the game ended and what it was worth.
    int next, ended;
    float worth;
};

// Each holds a row for every decision of a round, but `plays`, whose rows are reused at every step.
struct Buffers {
    Decision* decisions;
    float *situations, *secrets, *calls, *plays;
};

class Match {
public:
    Match(Lineup* lineups, int lineup_count, uint64_t seed)
        : lineups(lineups), lineup_count(lineup_count), dice(seed) {}

    // Decisions of the last round are no longer in the buffers.
    void begin_round() {
        for (Player& player : players) player.latest = NOBODY;
    }

    void decide(int choice) {
        if (asked == NOBODY) play(options[choice]);
        else react(choice);
    }

    // Plays on until a network is needed, and describes its decision in row `index`.
    void advance(const Buffers& buffers, int index, float* play_rows) {
        while (!game || !needs_network()) {
            if (!game) begin_game();
            else if (over()) end_game(buffers);
            else if (asked == NOBODY) play_unaided();
            else react_unaided();
        }
        Player& player = players[deciding_seat()];
        Features features(*player.memory);
        features.describe(buffers.situations + size_t(index) * SITUATION_WIDTH, game->turns_left());
        if (styles[deciding_seat()]->network == 0)
            describe_secrets(buffers.secrets + size_t(index) * SECRET_WIDTH, *game, features, styles);
        bool call = asked != NOBODY;
        if (call) features.describe_call(buffers.calls + size_t(index) * CALL_WIDTH, game->last(), noticed);
        else features.describe_plays(play_rows, options);
        buffers.decisions[index] = {int(styles[deciding_seat()]->network),
                                    call ? 0 : options.size(),
                                    call && game->lie(),
                                    0,
                                    NOBODY,
                                    false,
                                    0};
        if (player.latest != NOBODY) buffers.decisions[player.latest].next = index;
        player.latest = index;
    }

private:
    struct Player {
        Script script;
        std::optional<Memory> memory;
        int latest = NOBODY;

        Player(const Style& style, int seat) : script(style, seat) {}
    };

    Lineup *lineups, *lineup = nullptr;
    int lineup_count, games_left = 0;
    Dice dice;
    // By observer, then by the entry observed.
    std::vector<Habits> habits;
    Seats entries;
    List<const Style*, MOST_SEATS> styles;
    std::deque<Player> players;
    std::optional<Game> game;
    Options options;
    Seats callers;
    // Which of `callers` is being asked.
    int asked = NOBODY;
    bool noticed = false;

    int deciding_seat() const { return asked == NOBODY ? game->player : callers[asked]; }
    bool over() const { return game->decided() || game->turns >= std::min(game->max_turns, LONGEST_GAME); }

    bool needs_network() const {
        if (over() || styles[deciding_seat()]->network < 0) return false;
        if (asked != NOBODY) return !styles[deciding_seat()]->tracks && (!game->last() || game->play_on);
        return options.size() > 1 && options[0].true_cards < sum(game->hands[game->player]);
    }

    void begin_game() {
        if (!games_left) {
            lineup = &lineups[dice.below(lineup_count)];
            games_left = lineup->match_games;
            habits.assign(lineup->rules.seats * lineup->rules.seats, Habits());
        }
        games_left--;
        int seats = lineup->rules.seats;
        game.emplace(lineup->rules, dice);
        entries = game->playing;
        dice.shuffle(entries);
        styles = {};
        players.clear();
        for (int seat = 0; seat < seats; seat++) {
            const Style& style = lineup->styles[entries[seat]];
            styles.push(&style);
            players.emplace_back(style, seat);
            if (style.network < 0 && !style.tracks) continue;
            HabitsBySeat observed;
            for (int entry : entries) observed.push(&habits[entries[seat] * seats + entry]);
            players.back().memory.emplace(lineup->rules, seat, game->player, game->hands[seat], observed);
        }
        begin_turn();
    }

    void end_game(const Buffers& buffers) {
        bool given_up = !game->decided() && game->turns < game->max_turns;
        lineup->games++;
        lineup->given_up += given_up;
        lineup->turns += game->turns;
        for (int seat = 0; seat < game->seats; seat++) {
            float worth = given_up ? 0 : game->worth(seat);
            lineup->worth[entries[seat]] += worth;
            if (players[seat].latest == NOBODY) continue;
            buffers.decisions[players[seat].latest].ended = true;
            buffers.decisions[players[seat].latest].worth = worth;
        }
        game.reset();
    }

    const Memory* memory_of(int seat) const {
        return players[seat].memory ? &*players[seat].memory : nullptr;
    }

    void begin_turn() {
        asked = NOBODY;
        auto& memory = players[game->player].memory;
        if (over() || !memory) return;
        memory->begin_turn(game->player, game->rank);
        options = list_options(memory->hand, memory->table);
    }

    void play_unaided() {
        int seat = game->player;
        play(styles[seat]->network < 0 ? players[seat].script.play(*game, memory_of(seat), dice)
                                       : options[0]);
    }

    void react_unaided() {
        int seat = callers[asked];
        bool scripted = styles[seat]->network < 0 || styles[seat]->tracks;
        react(!scripted || players[seat].script.calls(*game, memory_of(seat), noticed, dice));
    }

    void play(const Option& option) {
        if (auto& memory = players[game->player].memory) memory->put_down(option.cards);
        game->play(option);
        for (int seat : game->playing) {
            players[seat].script.see_play(game->player, option.announced);
            if (auto& memory = players[seat].memory)
                memory->see_play(game->player, game->rank, option.announced);
        }
        callers = game->callers();
        asked = 0;
        noticed = game->notices(dice);
    }

    void react(bool called) {
        if (called) {
            Call call = game->call(callers[asked], dice);
            for (int seat : game->playing) {
                players[seat].script.see_call(*game, call);
                if (auto& memory = players[seat].memory) memory->see_call(call, game->hands[seat]);
            }
        } else if (++asked < callers.size()) {
            noticed = game->notices(dice);
            return;
        }
        if (game->last())
            for (int seat : game->playing)
                if (auto& memory = players[seat].memory) memory->see_out(game->player);
        game->end_turn();
        begin_turn();
    }
};
