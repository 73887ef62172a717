// Mirrors sample_bots/champion/features.py and outlook.py. The features have their names there.
#pragma once

#include "memory.hpp"
#include "plans.hpp"
#include "threats.hpp"

constexpr int SITUATION_WIDTH = 148, PLAY_WIDTH = 38, CALL_WIDTH = 60;
constexpr int NEAR_TURNS = 5;
constexpr float FEATURE_BOUND = 2;

// Writes one row of features.
class Row {
public:
    Row(float* start, int width) : next(start), end(start + width) {}
    ~Row() { assert(next == end); }

    template <class... Numbers>
    void add(Numbers... numbers) {
        assert(next + sizeof...(numbers) <= end);
        ((*next++ = std::clamp(float(numbers), -FEATURE_BOUND, FEATURE_BOUND)), ...);
    }

private:
    float *next, *end;
};

inline double log_rate(double rate) { return std::log(rate + 0.005) / 3; }

class Outlook {
public:
    const Memory& memory;
    const Table& table;
    int claimed;
    Cycle coming;
    Seats rivals, leaders;
    std::array<Threat, MOST_SEATS> threats;
    // By our turn: the chance that no rival goes out before it, and that an onlooker thinks we lack its rank.
    ByRank race_open, seen_lacking;
    Escapes escapes;
    // The chance that anybody calls a plain lie, a false pair, an evident lie and a late lie.
    std::array<double, 4> watchfulness;

    Outlook(const Memory& memory)
        : memory(memory),
          table(memory.table),
          claimed(memory.claim ? memory.claim->cards : 0),
          coming(table.coming_ranks(memory.seat)),
          rivals(table.rivals(memory.seat)),
          leaders(rivals) {
        Belief belief = memory.own;
        if (claimed) belief.let_pass(claimed, *memory.habits[table.player]);
        assess_hunches();
        race_open.fill(1);
        for (int seat : rivals) {
            Holdings holdings;
            for (int rank = 0; rank < RANKS; rank++) holdings[rank] = belief.of_rank(seat, rank);
            int size = table.sizes[seat] - (seat == table.player ? claimed : 0);
            threats[seat] = Threat(holdings, size, table.coming_ranks(seat));
            assess_rival(seat, holdings);
        }
        leaders.sort_by([&](int seat) { return int(threats[seat].cost() * STEPS + OFFSET); });
    }

    Routes routes_of(const Hand& hand) const { return routes(by_turn(hand), escapes); }

    Hand by_turn(const Hand& hand) const {
        Hand held;
        for (int turn = 0; turn < RANKS; turn++) held[turn] = hand[coming[turn]];
        return held;
    }

    double wins_race(const Route& route) const {
        return route.turns ? route.escape * race_open[route.turns - 1] : 1;
    }

    Threat threat_if_caught() const {
        Holdings holdings;
        for (int rank = 0; rank < RANKS; rank++) {
            Chances chances = memory.own.of_rank(memory.own.PILE, rank);
            Chances held = memory.own.of_rank(table.player, rank);
            if (rank != table.rank)
                for (int copy = 0; copy < held.size(); copy++) chances[copy] += held[copy];
            holdings[rank] = chances;
        }
        return Threat(holdings, table.sizes[table.player] + table.pile, table.coming_ranks(table.player));
    }

private:
    void assess_hunches() {
        int kind = 0;
        for (const Cues& cues : {PLAIN_LIE, FALSE_PAIR, EVIDENT_LIE, LATE_LIE}) {
            double passes = 1;
            for (int seat : rivals) passes *= 1 - memory.habits[seat]->call_model.hunch(cues, true);
            watchfulness[kind++] = 1 - passes;
        }
        for (int turn = 0; turn < RANKS; turn++) {
            Chances seen = count_chances(memory.onlooker.of_rank(memory.seat, coming[turn]));
            seen_lacking[turn] = seen[0];
            double too_few = 0;
            escapes[turn].push(1);
            for (int count = 1; count <= seen.size(); count++) {
                too_few += seen[count - 1];
                double usual = watchfulness[count > 1];
                escapes[turn].push(1 - usual - (watchfulness[2] - usual) * too_few * too_few * too_few);
            }
        }
    }

    void assess_rival(int seat, const Holdings& holdings) {
        const Threat& threat = threats[seat];
        const CallModel& model = memory.habits[seat]->call_model;
        int head_start = table.wait(seat) < table.wait(memory.seat), copies = table.copies();
        Cycle turn_of_rank;
        for (int turn = 0; turn < RANKS; turn++) turn_of_rank[threat.coming[turn]] = turn;
        for (int turn = 0; turn < RANKS; turn++) {
            int rank = coming[turn], turns_before = turn + head_start;
            if (turns_before && threat.size) race_open[turn] *= 1 - threat.out_by[turns_before - 1];
            bool played_by_then = turn_of_rank[rank] < turns_before;
            double calls = (played_by_then ? model.on_counted_proof : model.on_hand_proof).value, proof = 0;
            for (int count = 1; count <= copies; count++) {
                proof += holdings[rank].exactly[copies + 1 - count];
                escapes[turn][count] *= 1 - proof * calls;
            }
            escapes[turn][copies + 1] *= 1 - model.on_hand_proof.value;
        }
    }
};

class Features : public Outlook {
public:
    Features(const Memory& memory) : Outlook(memory), copies(table.copies()) {}

    void describe(float* start, int turns_left) const {
        Row row(start, SITUATION_WIDTH);
        Hand kept = memory.hand, with_pile = memory.hand;
        if (!claimed) kept[table.rank] = 0;
        ByRank on_pile = memory.own.expected(memory.own.PILE);
        on_pile[table.rank] += claimed;
        for (int rank = 0; rank < RANKS; rank++)
            with_pile[rank] = std::min(table.copies(), with_pile[rank] + int(on_pile[rank] + 0.55));
        describe_game(row, turns_left);
        describe_hand(row, kept);
        describe_hand(row, with_pile);
        describe_turns(row, by_turn(kept));
        describe_rival(row, leaders[0]);
        describe_rival(row, leaders[leaders.size() > 1]);
        describe_table(row);
    }

    double passes(const Option& option, double* hand_proof = nullptr, double* counted_proof = nullptr) const {
        int played = sum(option.cards), hidden = played - option.announced;
        double doubt = suspicion(option), chance = std::pow(1 - table.notice, hidden * rivals.size());
        for (int seat : rivals) {
            Sight sight = memory.sight(seat, option.announced, sum(memory.hand) - played, doubt, 1);
            chance *= memory.habits[seat]->call_model.passes(sight, option.lie());
            if (hand_proof) *hand_proof += sight.hand_proof, *counted_proof += sight.counted_proof;
        }
        return chance;
    }

    void describe_play(float* start, const Option& option) const {
        Row row(start, PLAY_WIDTH);
        int count = option.announced, played = sum(option.cards), lie = option.lie();
        double hand_proof = 0, counted_proof = 0, chance = passes(option, &hand_proof, &counted_proof);
        double seen_cards = 0, blockers = 0;
        const Threat& leader = threats[leaders[0]];
        for (int turn = 0; turn < RANKS; turn++) {
            if (coming[turn] != table.rank)
                seen_cards += option.cards[coming[turn]] * (1 - seen_lacking[turn]);
            blockers += option.cards[leader.coming[turn]] * leader.lies[turn];
        }
        row.add(lie, std::min(2.0, count / copies), magnitude(played - option.true_cards) * 1.5,
                played > count, option.true_cards < memory.hand[table.rank], lie && option.true_cards,
                (1 - chance) * !lie, (1 - chance) * lie, (1 - chance) * lie * magnitude(table.pile),
                lie * log_rate(chance), std::min(1.0, hand_proof), std::min(1.0, counted_proof),
                suspicion(option), played == sum(memory.hand), count > copies, magnitude(seen_cards),
                magnitude(blockers));
        double race = describe_hand(row, memory.hand - option.cards);
        row.add(race * (lie ? chance : 1));
    }

    void describe_plays(float* start, const Options& options) const {
        for (int index = 0; index < options.size(); index++)
            describe_play(start + index * PLAY_WIDTH, options[index]);
    }

    void describe_call(float* start, bool last) const {
        Row row(start, CALL_WIDTH);
        const Claim& claim = *memory.claim;
        const Habits& habits = *memory.habits[table.player];
        const Threat& threat = threats[table.player];
        double lie = claim.lie(), lie_passes = 1, truth_passes = 1, best_other = 30;
        int wait = table.wait(memory.seat), opponents = table.playing.size() - 1;
        for (int seat : rivals) {
            if (seat == table.player) continue;
            best_other = std::min(best_other, threats[seat].cost());
            if (table.wait(seat) < wait) continue;
            Sight sight = memory.sight(seat, claimed, threat.size, claim.onlooker.lie(), claim.own.too_few);
            lie_passes *= memory.habits[seat]->call_model.passes(sight, true);
            truth_passes *= memory.habits[seat]->call_model.passes(sight, false);
        }
        row.add(lie, std::log((lie + 0.003) / (1.003 - lie)) / 4, lie > 0.995,
                lie * magnitude(table.pile + claimed), claim.onlooker.lie(), claim.own.forced,
                claim.own.too_few, std::clamp(claimed - claim.own.expected, -2.0, 2.0) / 2, claimed == 1,
                std::min(2.0, claimed / copies), last, 1 - lie_passes, 1 - truth_passes, wait == 1,
                wait == opponents, memory.hand[table.rank] / copies);
        row.add(claim.hidden, claim.hidden * magnitude(habits.hidden_cards.value) * 3);
        row.add(leaders[0] == table.player, std::clamp(threat.cost() - best_other, -10.0, 10.0) / 6,
                log_rate(habits.greed.value), habits.lying.value, habits.familiarity(),
                habits.surprise.value * 3, habits.surprise_when_we_call.value * 3);
        describe_rival(row, table.player);
        describe_threat(row, threat_if_caught());
    }

private:
    double copies;

    double suspicion(const Option& option) const {
        return memory.onlooker.read(option.announced, *memory.habits[memory.seat]).lie();
    }

    void describe_game(Row& row, int turns_left) const {
        double seats = table.playing.size(), size = sum(memory.hand), pile = table.pile + claimed;
        double exposed = 0, known = 0, rivals_cards = 1e-6, fewest = 1e9;
        for (int turn = 0; turn < RANKS; turn++)
            exposed += memory.hand[coming[turn]] * (1 - seen_lacking[turn]);
        for (int seat : rivals) {
            known += memory.own.known(seat);
            rivals_cards += table.sizes[seat];
            fewest = std::min<double>(fewest, threats[seat].size);
        }
        row.add(3 / seats, seats == 2, 1 - 1.0 / table.decks, table.draw_pile(), table.hidden_cards,
                !table.first_place_open(), 1 / (1 + turns_left / seats), !claimed,
                claimed ? 0 : memory.hand[table.rank] / copies, table.wait(memory.seat) / seats,
                magnitude(pile), std::min(pile, 40.0) / 20, std::clamp(size - fewest, -15.0, 15.0) / 10,
                exposed / size, known / rivals_cards,
                std::min(1.0, memory.own.known(memory.own.PILE) / (table.pile + 1)));
        double hiding = 0;
        for (int seat : rivals) hiding = std::max(hiding, memory.habits[seat]->hiding.value);
        row.add(table.hidden_cards * std::pow(1 - table.notice, 2 * rivals.size()),
                table.hidden_cards * hiding);
    }

    double describe_hand(Row& row, const Hand& hand) const {
        Hand held = by_turn(hand);
        Routes found = routes(held, escapes);
        bool stuck = !found.size();
        if (stuck) found.push({RANKS, 4, 0, 0});
        auto best = [&](auto worth) {
            return *std::max_element(found.begin(), found.end(),
                                     [&](const Route& a, const Route& b) { return worth(a) < worth(b); });
        };
        Route bold = best([&](const Route& route) { return wins_race(route) - 0.001 * route.turns; });
        Route careful = best([&](const Route& route) { return route.escape - 0.03 * route.turns; });
        int true_turns = std::find(held.begin(), held.end(), 0) - held.begin();
        int ranks = RANKS - std::count(held.begin(), held.end(), 0);
        row.add(wins_race(bold), bold.turns / 8.0, bold.escape, magnitude(bold.excess) * 1.5,
                careful.turns / 8.0, careful.gaps / 4.0, careful.escape, stuck, true_turns == ranks,
                magnitude(true_turns), held[0] > 0, ranks / 13.0, magnitude(sum(held)));
        for (int turns : {1, 2, 3, 4, 5, 7, 9}) {
            double escape = 0;
            for (const Route& route : found)
                if (route.turns <= turns) escape = std::max(escape, route.escape);
            row.add(escape);
        }
        return wins_race(bold);
    }

    void describe_turns(Row& row, const Hand& held) const {
        for (int count : held) row.add(std::sqrt(count / copies));
        for (int turn = 0; turn < NEAR_TURNS; turn++) {
            int one_more = std::min(held[turn], table.copies()) + 1;
            row.add(escapes[turn][one_more], race_open[turn], seen_lacking[turn]);
        }
    }

    void describe_threat(Row& row, const Threat& threat) const {
        row.add(2.0 / (1 + threat.size), magnitude(threat.size), threat.turns / 8, threat.gaps / 4,
                threat.slips_through, std::sqrt(threat.needs_no_lie),
                *std::max_element(threat.lies.begin(), threat.lies.end()), threat.out_by[0], threat.out_by[2],
                threat.out_by[RANKS - 1], threat.lies[0]);
    }

    void describe_rival(Row& row, int seat) const {
        const Threat& threat = threats[seat];
        const Habits& habits = *memory.habits[seat];
        describe_threat(row, threat);
        for (int turn = 1; turn < NEAR_TURNS; turn++) row.add(threat.lies[turn]);
        for (int turn = 0; turn < 3; turn++) row.add(memory.hand[threat.coming[turn]] / copies);
        row.add(double(table.wait(seat)) / table.playing.size(), table.wait(seat) < table.wait(memory.seat),
                log_rate(habits.padding.value), habits.foresight.value, log_rate(habits.calling.value),
                memory.own.known(seat) / table.sizes[seat]);
    }

    void describe_table(Row& row) const {
        auto mean = [&](auto value) {
            double total = 0;
            for (int seat : rivals) total += value(*memory.habits[seat]);
            return total / rivals.size();
        };
        double cost = 0, nobody_clean = 1, unstoppable = 0;
        for (int seat : rivals) {
            const Threat& threat = threats[seat];
            cost += threat.cost() / rivals.size();
            nobody_clean *= 1 - threat.needs_no_lie;
            unstoppable += threat.slips_through * threat.out_by[RANKS - 1];
        }
        row.add(cost / 12, std::sqrt(1 - nobody_clean), magnitude(unstoppable) * 3);
        for (double chance : watchfulness) row.add(log_rate(chance));
        row.add(mean([](auto& habits) { return habits.call_model.on_hand_proof.value; }),
                mean([](auto& habits) { return habits.call_model.on_counted_proof.value; }),
                log_rate(mean([](auto& habits) { return habits.calling.value; })),
                log_rate(mean([](auto& habits) { return habits.guessing.value; })),
                mean([](auto& habits) { return habits.calling_rightly.value; }),
                log_rate(mean([](auto& habits) { return habits.padding.value; })),
                mean([](auto& habits) { return habits.foresight.value; }));
    }
};
