// Mirrors sample_bots/champion/options.py.
#pragma once

#include "table.hpp"

constexpr int MOST_PADDING = 3;
constexpr int MOST_OPTIONS = 16;

struct Option {
    Hand cards;
    int true_cards, announced;

    bool lie() const { return true_cards < sum(cards); }
    bool operator==(const Option& other) const {
        return cards == other.cards && announced == other.announced;
    }
};

using Options = List<Option, MOST_OPTIONS>;

inline Options list_options(const Hand& hand, const Table& table) {
    using Ranks = List<int, RANKS * MOST_COPIES>;
    Cycle coming = table.coming_ranks(table.player);
    Ranks needed_last, spare, next_to_last;
    for (int turn = RANKS - 2; turn >= 0; turn--) {
        for (int copy = 0; copy < hand[coming[turn]]; copy++) {
            if (needed_last.size() && needed_last[0] != coming[turn]) next_to_last.push(coming[turn]);
            needed_last.push(coming[turn]);
            if (copy) spare.push(coming[turn]);
        }
    }
    int held = hand[table.rank], others = needed_last.size(), turn = 0;
    while (turn < RANKS - 1 && !hand[coming[turn]]) turn++;
    int beyond_first_rank = others ? others - hand[coming[turn]] : 0, beyond_first_run = others;
    for (; turn < RANKS - 1 && hand[coming[turn]]; turn++) beyond_first_run -= hand[coming[turn]];

    Options options;
    auto offer = [&](int true_cards, const Ranks& false_cards, int extra, bool hidden = false) {
        Option option{{}, true_cards, 0};
        option.cards[table.rank] = true_cards;
        for (int index = 0; index < std::min(extra, false_cards.size()); index++)
            option.cards[false_cards[index]]++;
        option.announced = hidden ? std::max(1, true_cards) : sum(option.cards);
        if (sum(option.cards) && !std::count(options.begin(), options.end(), option)) options.push(option);
    };
    for (int extra = 0; extra <= MOST_PADDING; extra++) offer(held, needed_last, extra);
    for (int extra : {1, 2}) offer(held, spare, extra);
    offer(held, next_to_last, 1);
    for (int true_cards : {std::max(0, held - 1), std::min(1, held)}) offer(true_cards, needed_last, 0);
    for (int extra : {beyond_first_run, beyond_first_rank, others}) offer(held, needed_last, extra);
    if (table.hidden_cards && !table.policed)
        for (int extra : {1, 2, beyond_first_run, beyond_first_rank}) offer(held, needed_last, extra, true);
    return options;
}
