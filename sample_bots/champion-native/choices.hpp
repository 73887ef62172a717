// Mirrors sample_bots/champion/choices.py.
#pragma once

#include <cstdint>

#include "network.hpp"

constexpr double TEMPERATURE = 0.5, CLOSE = 1;
constexpr int NEARLY_OUT = 4;

class Luck {
public:
    explicit Luck(uint64_t seed) : state(seed) {}

    int choose(const List<double, MOST_OPTIONS>& scores) {
        double best = *std::max_element(scores.begin(), scores.end()), total = 0;
        List<double, MOST_OPTIONS> totals;
        for (double score : scores)
            totals.push(total += score > best - CLOSE ? std::exp((score - best) / TEMPERATURE) : 0);
        state = state * 6364136223846793005u + 1442695040888963407u;
        double drawn = (state >> 11) * 0x1p-53 * total;
        return std::upper_bound(totals.begin(), totals.end() - 1, drawn) - totals.begin();
    }

private:
    uint64_t state;
};

inline bool has_plain_play(const Memory& memory, const Options& options) {
    return options.size() == 1 || options[0].true_cards == sum(memory.hand);
}

inline bool is_disproved(const Memory& memory) {
    return memory.claim->cards + memory.hand[memory.table.rank] > memory.table.copies();
}

inline bool must_call(const Memory& memory, bool last, bool noticed) {
    const Table& table = memory.table;
    const Claim& claim = *memory.claim;
    if (noticed || claim.hidden > 0.5) return true;
    if (table.policed && memory.habits[table.player]->caught_hiding) return true;
    if (is_disproved(memory) && (claim.cards > 1 || table.sizes[table.player] <= NEARLY_OUT)) return true;
    return last && (table.first_place_open() || table.rivals(memory.seat).size() == 1);
}

inline Option choose_play(const Memory& memory, int turns_left, const Network& network, Luck& luck) {
    Options options = list_options(memory.hand, memory.table);
    if (has_plain_play(memory, options)) return options[0];
    Features features(memory);
    float plays[MOST_OPTIONS * PLAY_WIDTH];
    features.describe_plays(plays, options);
    return options[luck.choose(
        network.play.scores(network.sum_up(features, turns_left), plays, options.size()))];
}

inline bool choose_call(const Memory& memory, bool last, bool noticed, int turns_left, const Network& network,
                        Luck& luck) {
    if (!memory.claim || memory.table.forfeited[memory.table.player]) return false;
    if (must_call(memory, last, noticed)) return true;
    Features features(memory);
    float call[CALL_WIDTH];
    features.describe_call(call, last);
    auto scores = network.call.scores(network.sum_up(features, turns_left), call, 1);
    if (is_disproved(memory)) return scores[0] > 0;
    scores.push(0);
    return luck.choose(scores) == 0;
}
