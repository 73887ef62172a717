// Mirrors sample_bots/champion/habits.py.
#pragma once

#include "table.hpp"

inline double logistic(double score) { return 1 / (1 + std::exp(-std::max(score, -30.0))); }
inline double magnitude(double cards) { return std::log(1 + cards) / 3; }

struct Share {
    double part, whole, value;

    Share(double prior, double weight) : part(prior * weight), whole(weight), value(prior) {}
    void add(double observed) { value = (part += observed) / ++whole; }
};

using Levels = std::array<double, 8>;
constexpr Levels LEVELS = {0.003, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.997};
constexpr Levels HARDLY_EVER = {0.75, 0.15, 0.05, 0.025, 0.015, 0.005, 0.003, 0.002};
constexpr Levels SELDOM = {0.25, 0.1, 0.2, 0.2, 0.13, 0.06, 0.03, 0.03};
constexpr Levels NEVER_OR_ALWAYS = {0.25, 0.03, 0.03, 0.04, 0.07, 0.08, 0.15, 0.35};
constexpr Levels USUALLY = {0.1, 0.02, 0.02, 0.03, 0.05, 0.08, 0.15, 0.55};
constexpr double DRIFT = 0.0005;

struct Tendency {
    Levels prior, weights;
    double value;

    Tendency(const Levels& prior) : prior(prior), weights(prior), value(mean()) {}
    double mean() const { return std::inner_product(weights.begin(), weights.end(), LEVELS.begin(), 0.0); }

    template <class Likelihood>
    void update(Likelihood likelihood) {
        for (size_t level = 0; level < LEVELS.size(); level++) weights[level] *= likelihood(LEVELS[level]);
        double scale = (1 - DRIFT) / sum(weights);
        for (size_t level = 0; level < LEVELS.size(); level++)
            weights[level] = weights[level] * scale + DRIFT * prior[level];
        value = mean();
    }
};

using Cues = std::array<double, 10>;

struct Sight {
    Cues cues;
    double hand_proof, counted_proof;
};

constexpr Cues PLAIN_LIE = {1, 0.4, 0.03, 0.25, 0, 0.25, 0, 0.6, 0.15, 0};
constexpr Cues FALSE_PAIR = {1, 0.6, 0.13, 0.25, 1, 0.5, 0, 0.6, 0.15, 0};
constexpr Cues EVIDENT_LIE = {1, 1, 1, 0.25, 0, 0.25, 0, 0.6, 0.15, 0};
constexpr Cues LATE_LIE = {1, 0.6, 0.13, 0.25, 0, 0.25, 0, 0.6, 0.5, 0};

struct CallModel {
    static constexpr double LEARNING_RATE = 0.6;
    // The last weight is for the claim being a lie.
    std::array<double, 11> weights = {-3.6, 1.5, 2.0, 0.4, 0.0, 0.1, 1.0, -1.3, 1.8, 8.0, 1.2};
    std::array<double, 11> squared_gradients = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    Tendency on_hand_proof{USUALLY}, on_counted_proof{NEVER_OR_ALWAYS};

    double hunch(const Cues& cues, bool lie) const {
        return logistic(std::inner_product(cues.begin(), cues.end(), weights.begin(), lie * weights.back()));
    }

    double overlooks(const Sight& sight) const {
        return 1 - sight.hand_proof * on_hand_proof.value - sight.counted_proof * on_counted_proof.value;
    }

    double passes(const Sight& sight, bool lie) const {
        return (1 - hunch(sight.cues, lie)) * (lie ? overlooks(sight) : 1);
    }

    double learn(const Sight& sight, double lie, bool called) {
        double if_true = hunch(sight.cues, false), if_lie = hunch(sight.cues, true);
        double true_passes = (1 - lie) * (1 - if_true), lie_passes = lie * (1 - if_lie);
        double overlooked = overlooks(sight);
        auto likelihood = [&](double overlooked) {
            double passes = true_passes + lie_passes * overlooked;
            return (called ? 1 - passes : passes) + 1e-6;
        };
        double observed = likelihood(overlooked), slope = (called ? 1 : -1) / observed;

        double lie_gradient = slope * lie_passes * overlooked * if_lie;
        double gradient = slope * true_passes * if_true + lie_gradient;
        for (size_t index = 0; index < weights.size(); index++) {
            double step = index < sight.cues.size() ? gradient * sight.cues[index] : lie_gradient;
            squared_gradients[index] += step * step;
            weights[index] += LEARNING_RATE * step / std::sqrt(squared_gradients[index]);
        }

        double proof_passes = (1 - if_lie) * (1 - on_hand_proof.value), proved = lie * sight.hand_proof;
        double with_proof = called ? 1 - proof_passes : proof_passes;
        auto refine = [&](Tendency& tendency, double proof) {
            double otherwise = overlooked + proof * tendency.value;
            if (lie * proof > 0.01)
                tendency.update([&](double level) { return likelihood(otherwise - proof * level); });
        };
        refine(on_hand_proof, sight.hand_proof);
        refine(on_counted_proof, sight.counted_proof);
        if (proved < 0.01 || proved > 0.99) return 1;
        return with_proof * (1 - proved) / (observed - proved * with_proof);
    }
};

// By number of cards, from none to all the copies of a rank.
using Chances = List<double, MOST_COPIES + 1>;

constexpr double PADDING_DECAY = 0.35;
constexpr int LONGEST_TAIL = 6;
constexpr double IMPOSSIBLE = 1e-9;

inline double tail(double goes_on, int cards) {
    double chance = 1 - goes_on;
    for (int card = 1; card < cards && card <= LONGEST_TAIL; card++) chance *= goes_on;
    return chance;
}

struct Habits {
    int plays = 0;
    Tendency padding{SELDOM}, greed{SELDOM}, holding_back{HARDLY_EVER}, foresight{NEVER_OR_ALWAYS};
    Tendency hiding{HARDLY_EVER};
    Share hidden_cards{3, 1};
    bool caught_hiding = false, lenient = false;
    Share lying{0.5, 4}, surprise{0, 6}, surprise_when_we_call{0, 6};
    Share calling{0.1, 5}, calling_rightly{0.5, 4}, guessing{0.02, 10};
    CallModel call_model;

    double familiarity() const { return plays / (plays + 30.0); }

    Chances claim_likelihoods(int count, int hand_size, int copies) const {
        Chances likelihoods(1, tail(greed.value, count));
        for (int held = 1; held <= copies; held++) {
            if (held > hand_size) likelihoods.push(IMPOSSIBLE);
            else if (held == count)
                likelihoods.push((1 - padding.value) * (1 - (held > 1) * holding_back.value));
            else if (held > count) likelihoods.push((1 - padding.value) * holding_back.value / (held - 1));
            else likelihoods.push(padding.value * tail(PADDING_DECAY, count - held));
        }
        return likelihoods;
    }

    double hides_unnoticed(double notice) const {
        double unnoticed = hiding.value * std::pow(1 - notice, hidden_cards.value);
        return unnoticed / (unnoticed + 1 - hiding.value);
    }

    void note_hidden(int cards) {
        hiding.update([&](double level) { return cards ? level : 1 - level; });
        if (cards) hidden_cards.add(cards);
        caught_hiding |= cards > 0;
    }

    void note_nothing_noticed(double notice) {
        double unnoticed = std::pow(1 - notice, hidden_cards.value);
        hiding.update([&](double level) { return level * unnoticed + 1 - level; });
    }

    void note_play(int count, double forced, double padded, double held_back) {
        plays++;
        double honest = std::max(0.0, 1 - forced - padded) + IMPOSSIBLE;
        double pads = padding.value, goes_on = tail(greed.value, count);
        padding.update(
            [&](double level) { return forced + padded * level / pads + honest * (1 - level) / (1 - pads); });
        greed.update([&](double level) { return forced * tail(level, count) / goes_on + padded + honest; });
        double holds = holding_back.value, all = count > 1 ? std::max(0.0, honest - held_back) : 0;
        holding_back.update([&](double level) {
            return 1 + IMPOSSIBLE + held_back * (level / holds - 1) + all * ((1 - level) / (1 - holds) - 1);
        });
    }
};
