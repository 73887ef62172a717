// The rules, for players who never forfeit.
#pragma once

#include <random>

#include "../../champion-native/choices.hpp"

class Dice {
public:
    explicit Dice(uint64_t seed) : engine(seed) {}
    double uniform() { return (engine() >> 11) * 0x1p-53; }
    bool chance(double odds) { return odds > 0 && uniform() < odds; }
    int below(int limit) { return engine() % limit; }

    template <class Items>
    void shuffle(Items& items) {
        std::shuffle(items.begin(), items.end(), engine);
    }

    // Takes a card from `hand` at random.
    int draw(Hand& hand) {
        int rank = 0;
        for (int skipped = below(sum(hand)); skipped >= hand[rank]; rank++) skipped -= hand[rank];
        hand[rank]--;
        return rank;
    }

private:
    std::mt19937_64 engine;
};

// `pile` counts announced cards, the open play's among them. `sizes` is not kept up.
struct Game : Table {
    std::array<Hand, MOST_SEATS> hands{};
    Hand on_pile{}, stock{}, discards{};
    Option open_play;
    Seats finishers;
    int turns = 0;

    Game(const Rules& rules, Dice& dice) : Table(rules, 0) {
        stock.fill(copies());
        // The ace of spades opens, so the opener holds an ace.
        player = dice.below(dealt()) % seats;
        stock[0]--;
        hands[player][0]++;
        for (int seat = 0; seat < seats; seat++)
            while (sum(hands[seat]) < sizes[seat]) hands[seat][dice.draw(stock)]++;
    }

    int turns_left() const { return max_turns - 1 - turns; }
    bool last() const { return !sum(hands[player]); }
    bool decided() const { return play_on ? playing.size() == 1 : finishers.size(); }

    void play(const Option& option) {
        open_play = option;
        hands[player] = hands[player] - option.cards;
        on_pile = on_pile + option.cards;
        pile += option.announced;
    }

    bool lie() const { return open_play.lie() || open_play.announced < sum(open_play.cards); }

    bool notices(Dice& dice) const {
        int hidden = sum(open_play.cards) - open_play.announced;
        return hidden && !dice.chance(std::pow(1 - notice, hidden));
    }

    Call call(int caller, Dice& dice) {
        Call called = {caller, lie() ? player : caller, lie(), lie() && draw_pile(), open_play.cards};
        Hand& hand = hands[called.taker];
        if (called.drew) {
            discards = discards + on_pile;
            for (int cards = sum(on_pile); cards; cards--) {
                if (!sum(stock)) std::swap(stock, discards);
                hand[dice.draw(stock)]++;
            }
        } else {
            hand = hand + on_pile;
        }
        on_pile = {};
        pile = 0;
        return called;
    }

    void end_turn() {
        int next = callers()[0];
        if (last()) {
            playing.remove(player);
            finishers.push(player);
        }
        player = next;
        rank = (rank + 1) % RANKS;
        turns++;
    }

    // A seat's share of the win, and its place on a scale from 0 for the last to 1 for the first.
    std::pair<double, double> outcome(int seat) const {
        auto standing = [&](int seat) {
            int place = std::find(finishers.begin(), finishers.end(), seat) - finishers.begin();
            return place + sum(hands[seat]);
        };
        double ahead = 0, level = 0;
        for (int other = 0; other < seats; other++) {
            ahead += standing(other) < standing(seat);
            level += standing(other) == standing(seat);
        }
        return {ahead ? 0 : 1 / level, 1 - (ahead + (level - 1) / 2) / (seats - 1)};
    }
};
