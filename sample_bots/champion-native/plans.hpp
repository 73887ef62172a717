// Mirrors sample_bots/champion/plans.py.
#pragma once

#include "options.hpp"

constexpr int MOST_EXCESS = 8;

// By turn, then by the number of cards claimed: the chance that a lie gets through.
using Escapes = std::array<List<double, MOST_COPIES + 2>, RANKS>;

struct Route {
    int turns, gaps, excess;
    double escape;
};

using Routes = List<Route, RANKS>;

inline Routes routes(const Hand& held, const Escapes& escapes) {
    Routes found;
    int size = sum(held), late = size, gaps = 0;
    if (!size) found.push({0, 0, 0, 1});
    std::array<double, MOST_EXCESS + 1> best{1};
    for (int turn = 0; turn < std::min(size, RANKS) && late; turn++) {
        late -= held[turn];
        int excess = std::max(0, late - gaps), count = std::max(1, held[turn]);
        if (held[turn] && excess <= MOST_EXCESS) found.push({turn + 1, gaps, excess, best[excess]});
        gaps += !held[turn];
        const auto& escape = escapes[turn];
        for (int padded = MOST_EXCESS; padded >= 0; padded--) {
            if (!held[turn]) best[padded] *= escape[1];
            for (int extra = 1; extra <= std::min(padded, MOST_PADDING); extra++) {
                double passes = escape[std::min(count + extra, escape.size() - 1)];
                best[padded] = std::max(best[padded], best[padded - extra] * passes);
            }
        }
    }
    return found;
}
