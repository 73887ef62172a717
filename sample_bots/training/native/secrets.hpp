// What only the critic sees: the true hands, and the opponents' settings.
#pragma once

#include "scripts.hpp"

constexpr int SECRET_WIDTH = 115;

// How a hand fares if it lies only when forced, with the cards that it needs last, and is never called.
struct Walk {
    int size, turns = 0, gaps = 0, first_gap = RANKS;
    bool ends_true = true;
    // The chance, by our belief, that we miss all of its lies.
    double unsuspected = 1;

    Walk(const Hand& hand, const Cycle& coming, const ByRank& suspected = {}) : size(sum(hand)) {
        for (int left = size; left > 0; turns++) {
            int held = hand[coming[turns]];
            left -= std::max(1, held);
            ends_true = held;
            if (held) continue;
            first_gap = std::min(first_gap, turns);
            gaps++;
            unsuspected *= 1 - suspected[turns];
        }
    }

    double cost() const { return turns + 1.5 * gaps + 4 * !ends_true; }

    void describe(Row& row) const {
        row.add(magnitude(size), turns / 8.0, 2.0 / (1 + turns), gaps / 4.0, !gaps, 1.0 / (1 + first_gap),
                ends_true, unsuspected);
    }
};

inline void describe_secrets(float* start, const Game& game, const Features& features,
                             const List<const Style*, MOST_SEATS>& styles) {
    Row row(start, SECRET_WIDTH);
    int seat = features.memory.seat;
    auto walk = [&](int rival) {
        return Walk(game.hands[rival], game.coming_ranks(rival), features.threats[rival].lies);
    };
    auto describe_rival = [&](int rival) {
        const Style& style = *styles[rival];
        walk(rival).describe(row);
        row.add(game.wait(rival) < game.wait(seat), rival == game.player, style.network >= 0, style.tracks,
                style.careless, style.foresight, std::max(style.padding, style.dumping), style.counts_cards,
                style.calls_at_random + (style.calls_doubt + style.calls_leader + style.calls_single) / 2);
    };
    std::array<double, MOST_SEATS> costs;
    Seats leaders = features.rivals;
    for (int rival : leaders) costs[rival] = walk(rival).cost();
    leaders.sort_by([&](int rival) { return costs[rival]; });
    for (int place = 0; place < 3; place++) describe_rival(leaders[std::min(place, leaders.size() - 1)]);

    bool open = features.claimed, lie = open && game.lie();
    describe_rival(open ? game.player : game.callers()[0]);
    int taker = lie ? game.player : seat;
    row.add(lie, open && !lie, lie * magnitude(game.pile));
    Walk(game.hands[taker] + game.on_pile, game.coming_ranks(taker)).describe(row);
    Walk(game.hands[seat], open ? features.coming : cycle(game.rank, game.playing.size())).describe(row);

    for (int turn = -1; turn < 6; turn++) {
        int rank = turn < 0 ? game.rank : features.coming[turn], most = 0;
        for (int rival : features.rivals) most = std::max(most, game.hands[rival][rank]);
        int room = game.copies() - most - std::max(1, game.hands[seat][rank]);
        row.add(room < 0, room < 1, room < 2, game.on_pile[rank] / double(game.copies()));
    }
}
