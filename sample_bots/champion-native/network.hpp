// Mirrors sample_bots/champion/network.py, down to its counting in thousandths.
#pragma once

#include "features.hpp"

constexpr int THOUSANDTHS = 1000;

template <int UNITS>
using Units = std::array<double, UNITS>;

template <size_t UNITS>
Units<UNITS> rectified(std::array<double, UNITS> values) {
    for (double& value : values) value = std::max(0.0, value);
    return values;
}

template <int UNITS>
struct Numbers {
    int thousandths[UNITS];

    Units<UNITS> values() const {
        Units<UNITS> values;
        for (int unit = 0; unit < UNITS; unit++) values[unit] = thousandths[unit] / double(THOUSANDTHS);
        return values;
    }
};

template <int INPUTS, int UNITS>
struct Layer {
    int weights[INPUTS][UNITS];

    template <class Number>
    Units<UNITS> added_to(Units<UNITS> biases, const Number* inputs) const {
        // Sums of whole numbers are exact in a float, while they are small, and quicker than in an int.
        float sums[UNITS] = {};
        for (int input = 0; input < INPUTS; input++) {
            float value = int(double(inputs[input]) * THOUSANDTHS + std::copysign(0.5, inputs[input]));
            if (!value) continue;
            for (int unit = 0; unit < UNITS; unit++) sums[unit] += value * weights[input][unit];
        }
        for (int unit = 0; unit < UNITS; unit++)
            biases[unit] += sums[unit] * (1.0 / THOUSANDTHS / THOUSANDTHS);
        return biases;
    }
};

constexpr int SUMMARY = 128;

template <int WIDTH, int FIRST, int SECOND>
struct Head {
    Layer<SUMMARY, FIRST> summary_layer;
    Layer<WIDTH, FIRST> choice_layer;
    Numbers<FIRST> first_biases;
    Layer<FIRST, SECOND> second_layer;
    Numbers<SECOND> second_biases, output;
    Numbers<1> output_bias;

    // `choices` has `count` rows of features.
    List<double, MOST_OPTIONS> scores(const Units<SUMMARY>& summary, const float* choices, int count) const {
        auto shared = summary_layer.added_to(first_biases.values(), summary.data());
        auto biases = second_biases.values(), weights = output.values();
        List<double, MOST_OPTIONS> scores;
        for (int choice = 0; choice < count; choice++) {
            auto first = rectified(choice_layer.added_to(shared, choices + choice * WIDTH));
            auto second = rectified(second_layer.added_to(biases, first.data()));
            scores.push(
                std::inner_product(second.begin(), second.end(), weights.begin(), output_bias.values()[0]));
        }
        return scores;
    }
};

// Nothing but whole numbers, in the order of weights.inc.
struct Network {
    Layer<SITUATION_WIDTH, SUMMARY> situation_layer;
    Numbers<SUMMARY> biases;
    Head<PLAY_WIDTH, 64, 32> play;
    Head<CALL_WIDTH, 96, 48> call;

    Units<SUMMARY> sum_up(const Features& features, int turns_left) const {
        float situation[SITUATION_WIDTH];
        features.describe(situation, turns_left);
        return rectified(situation_layer.added_to(biases.values(), situation));
    }
};
