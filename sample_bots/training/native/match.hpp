// One table, which plays match after match and pauses wherever a network must decide.
#pragma once

#include <deque>

#include "secrets.hpp"

// In training, longer games are given up, and are worth nothing to anybody.
constexpr int LONGEST_GAME = 400;
// The `network` of a seat that plays as the finished bot does.
constexpr int CHAMPION = 3;

// The layouts of these two are repeated in simulator.py.
struct Lineup {
    Rules rules;
    int match_games, switch_games;
    Style styles[MOST_SEATS], other_style;
    int games, given_up, turns;
    float wins[MOST_SEATS], worth[MOST_SEATS];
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
    Match(Lineup* lineups, int lineup_count, uint64_t seed, const Network* champion = nullptr)
        : lineups(lineups), lineup_count(lineup_count), champion(champion), dice(seed), luck(seed) {}

    // For lineups of scripts and champions alone.
    void play_games(int games) {
        while (games--) do
                play_on({});
            while (game);
    }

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
        while (!game || !needs_network()) play_on(buffers);
        Player& player = players[deciding_seat()];
        Features features(*player.memory);
        features.describe(buffers.situations + size_t(index) * SITUATION_WIDTH, game->turns_left());
        if (styles[deciding_seat()]->network == 0)
            describe_secrets(buffers.secrets + size_t(index) * SECRET_WIDTH, *game, features, styles);
        bool call = asked != NOBODY;
        if (call) features.describe_call(buffers.calls + size_t(index) * CALL_WIDTH, game->last());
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

        Player(const Style& style, int seat, const Game& game)
            : script(style, game, seat, game.player, game.hands[seat]) {}
    };

    Lineup *lineups, *lineup = nullptr;
    int lineup_count, games_left = 0;
    const Network* champion;
    Dice dice;
    Luck luck;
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
    bool over() const {
        return game->decided() || game->turns == game->max_turns ||
               (!champion && game->turns == LONGEST_GAME);
    }

    bool needs_network() const {
        if (over() || styles[deciding_seat()]->network < 0) return false;
        const Memory& memory = *memory_of(deciding_seat());
        if (asked != NOBODY)
            return !styles[deciding_seat()]->tracks && !must_call(memory, game->last(), noticed);
        return !has_plain_play(memory, options);
    }

    void play_on(const Buffers& buffers) {
        if (!game) begin_game();
        else if (over()) end_game(buffers);
        else if (asked == NOBODY) play_unaided();
        else react_unaided();
    }

    void begin_game() {
        if (!games_left) {
            lineup = &lineups[dice.below(lineup_count)];
            games_left = lineup->match_games;
            habits.assign(lineup->rules.seats * lineup->rules.seats, Habits());
        }
        int played = lineup->match_games - games_left--;
        bool switched = lineup->switch_games && played / lineup->switch_games % 2;
        int seats = lineup->rules.seats;
        game.emplace(lineup->rules, dice);
        entries = game->playing;
        dice.shuffle(entries);
        styles = {};
        players.clear();
        for (int seat = 0; seat < seats; seat++) {
            const Style& style =
                switched && entries[seat] == seats - 1 ? lineup->other_style : lineup->styles[entries[seat]];
            styles.push(&style);
            players.emplace_back(style, seat, *game);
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
            auto [win, place] = given_up ? std::pair(0.0, 0.0) : game->outcome(seat);
            float worth = game->play_on ? 0.8 * win + 0.2 * place : win;
            lineup->wins[entries[seat]] += win;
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
        if (styles[seat]->network < 0) play(players[seat].script.play(game->rank, memory_of(seat), dice));
        else if (styles[seat]->network != CHAMPION) play(options[0]);
        else play(choose_play(*memory_of(seat), game->turns_left(), *champion, luck));
    }

    void react_unaided() {
        int seat = callers[asked];
        bool scripted = styles[seat]->network < 0 || styles[seat]->tracks;
        if (scripted) react(players[seat].script.calls(game->last(), noticed, memory_of(seat), dice));
        else if (styles[seat]->network != CHAMPION) react(true);
        else react(choose_call(*memory_of(seat), game->last(), noticed, game->turns_left(), *champion, luck));
    }

    template <class Event>
    void tell(Event event) {
        for (int seat : game->playing) {
            event(players[seat].script);
            if (auto& memory = players[seat].memory) event(*memory);
        }
    }

    void play(const Option& option) {
        if (auto& memory = players[game->player].memory) memory->put_down(option.cards);
        game->play(option);
        if (!option.announced) {
            Call foul = game->call(NOBODY, dice);
            tell([&](auto& listener) { listener.see_foul(foul, game->hands[listener.seat]); });
            return end_turn();
        }
        tell([&](auto& listener) { listener.see_play(game->player, game->rank, option.announced); });
        callers = game->callers();
        asked = 0;
        noticed = game->notices(dice);
    }

    void react(bool called) {
        if (called) {
            Call call = game->call(callers[asked], dice);
            tell([&](auto& listener) { listener.see_call(call, game->hands[listener.seat]); });
        } else if (++asked < callers.size()) {
            noticed = game->notices(dice);
            return;
        }
        end_turn();
    }

    void end_turn() {
        if (game->last()) tell([&](auto& listener) { listener.see_out(game->player); });
        game->end_turn();
        begin_turn();
    }
};
