// A champion's mind that is told of a real game, so that a test can compare its features with the bot's own.
#pragma once

#include "../../champion-native/features.hpp"

struct Twin {
    std::array<Habits, MOST_SEATS> habits_by_alias;
    std::optional<Memory> memory;
};

extern "C" {

Twin* open_twin() { return new Twin; }
void close_twin(Twin* twin) { delete twin; }

void twin_start(Twin* twin, const Rules* rules, int seat, int first, const Hand* hand, const int* aliases) {
    HabitsBySeat habits;
    for (int player = 0; player < rules->seats; player++)
        habits.push(&twin->habits_by_alias[aliases[player]]);
    twin->memory.emplace(*rules, seat, first, *hand, habits);
}

void twin_see_play(Twin* twin, int player, int rank, int count) {
    twin->memory->see_play(player, rank, count);
}
void twin_see_out(Twin* twin, int player) { twin->memory->see_out(player); }
void twin_put_down(Twin* twin, const Hand* cards) { twin->memory->put_down(*cards); }

void twin_see_call(Twin* twin, int caller, int taker, int lie, int drew, const Hand* shown,
                   const Hand* hand) {
    twin->memory->see_call({caller, taker, bool(lie), bool(drew), *shown}, *hand);
}

// Returns the number of options.
int twin_describe_plays(Twin* twin, int rank, int turns_left, float* situation, float* plays) {
    Memory& memory = *twin->memory;
    memory.begin_turn(memory.seat, rank);
    Features features(memory);
    Options options = list_options(memory.hand, memory.table);
    features.describe(situation, turns_left);
    features.describe_plays(plays, options);
    return options.size();
}

void twin_describe_call(Twin* twin, int last, int turns_left, float* situation, float* call) {
    Features features(*twin->memory);
    features.describe(situation, turns_left);
    features.describe_call(call, last);
}
}
