// Mirrors sample_bots/champion/threats.py.
#pragma once

#include "belief.hpp"

struct Holding {
    Chances exactly;
    double mean = 0, variance = 0;

    Holding() {}
    Holding(const Chances& chances) : exactly(count_chances(chances)), mean(sum(chances)) {
        for (double chance : chances) variance += chance * (1 - chance);
    }
};

using Holdings = std::array<Holding, RANKS>;

struct Threat {
    int size;
    Cycle coming;
    double turns = 0, gaps = 0, slips_through = 1, needs_no_lie = 0;
    // By turn.
    ByRank lies{}, out_by{};

    Threat() {}
    Threat(const Holdings& holdings, int size, const Cycle& coming) : size(size), coming(coming) {
        double shed = 0, variance = 0, still_in = size > 0, out = 1 - still_in;
        for (int turn = 0; turn < RANKS; turn++) {
            const Holding& holding = holdings[coming[turn]];
            if (still_in > 0.01) {
                double lacking = holding.exactly[0];
                lies[turn] = still_in * lacking;
                turns += still_in;
                gaps += lies[turn];
                slips_through *= 1 - lies[turn] * lacking;
                shed += holding.mean + lacking;
                variance += holding.variance;
                double lasts = logistic((size - 0.5 - shed) / std::sqrt(0.01 + 0.14 * variance));
                lasts = turn + 1 < size ? std::min(still_in, lasts) : 0;
                out += (still_in - lasts) * (1 - lacking);
                still_in = lasts;
            }
            out_by[turn] = out;
        }
        needs_no_lie = clean_run(holdings);
    }

    double cost() const { return turns + 1.5 * gaps; }

private:
    double clean_run(const Holdings& holdings) const {
        std::array<double, RANKS + 1> none_from;
        none_from[RANKS] = 1;
        double variance = 0, chance = size == 0;
        for (int turn = RANKS - 1; turn >= 0; turn--) {
            none_from[turn] = none_from[turn + 1] * holdings[coming[turn]].exactly[0];
            variance += holdings[turn].variance;
        }
        double holds_all = 1, shed = 0, spread = 0;
        for (int turn = 0; turn < std::min(size, RANKS) && holds_all > 1e-3; turn++) {
            const Holding& holding = holdings[coming[turn]];
            double holds = 1 + 1e-6 - holding.exactly[0], mean = holding.mean / holds;
            holds_all *= holds;
            shed += mean;
            spread += std::max(0.0, (holding.variance + holding.mean * holding.mean) / holds - mean * mean);
            double fits = std::exp(-(size - shed) * (size - shed) / (0.2 + 2 * spread));
            chance += holds_all * none_from[turn + 1] * fits / std::sqrt(1 + 2 * M_PI * spread);
        }
        return std::min(1.0, chance * std::sqrt(1 + 2 * M_PI * variance));
    }
};
