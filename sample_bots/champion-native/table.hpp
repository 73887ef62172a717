// Mirrors sample_bots/champion/table.py.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

constexpr int RANKS = 13;
constexpr int MOST_SEATS = 10;
constexpr int MOST_COPIES = 16;
constexpr int TWO_PLAYER_HAND = 25;
constexpr int NOBODY = -1;

// A short list that never allocates.
template <class Item, int CAPACITY>
class List {
public:
    List() {}
    List(int size, Item item) : size_(size) { std::fill_n(items_, size, item); }
    List(const Item* items, int size) : size_(size) {
        for (int index = 0; index < size; index++) items_[index] = items[index];
    }
    void push(const Item& item) {
        assert(size_ < CAPACITY);
        items_[size_++] = item;
    }
    void remove(const Item& item) { size_ = std::remove(begin(), end(), item) - begin(); }
    int size() const { return size_; }
    Item& operator[](int index) { return items_[index]; }
    const Item& operator[](int index) const { return items_[index]; }
    Item* begin() { return items_; }
    Item* end() { return items_ + size_; }
    const Item* begin() const { return items_; }
    const Item* end() const { return items_ + size_; }

    // Stable, as Python's sort is.
    template <class Key>
    void sort_by(Key key) {
        for (int next = 1; next < size_; next++)
            for (int at = next; at > 0 && key(items_[at]) < key(items_[at - 1]); at--)
                std::swap(items_[at], items_[at - 1]);
    }

private:
    Item items_[CAPACITY];
    int size_ = 0;
};

// Cards by rank. Suits never matter.
using Hand = std::array<int, RANKS>;
using Cycle = std::array<int, RANKS>;
using ByRank = std::array<double, RANKS>;
using Seats = List<int, MOST_SEATS>;

template <class Numbers>
auto sum(const Numbers& numbers) {
    return std::accumulate(numbers.begin(), numbers.end(), decltype(+numbers[0]){});
}

inline Hand operator+(Hand hand, const Hand& cards) {
    for (int rank = 0; rank < RANKS; rank++) hand[rank] += cards[rank];
    return hand;
}

inline Hand operator-(Hand hand, const Hand& cards) {
    for (int rank = 0; rank < RANKS; rank++) hand[rank] -= cards[rank];
    return hand;
}

inline Cycle cycle(int first_rank, int seats) {
    Cycle ranks;
    for (int turn = 0; turn < RANKS; turn++) ranks[turn] = (first_rank + turn * seats) % RANKS;
    return ranks;
}

struct Rules {
    int seats, decks, play_on, hidden_cards, max_turns;
    double notice;

    int copies() const { return 4 * decks; }
    bool draw_pile() const { return seats == 2; }
    int dealt() const { return draw_pile() ? TWO_PLAYER_HAND * seats : 52 * decks; }
};

// A play that was called, or a foul, which has NOBODY as its caller.
struct Call {
    int caller, taker;
    bool lie, drew;
    Hand shown;
};

struct Table : Rules {
    Seats sizes, playing;
    std::array<bool, MOST_SEATS> forfeited{};
    bool policed = false;
    int pile = 0, player = 0, rank = 0;

    Table(const Rules& rules, int first) : Rules(rules), player(first) {
        for (int seat = 0; seat < seats; seat++) {
            sizes.push((dealt() - seat + seats - 1) / seats);
            playing.push(seat);
        }
    }

    int wait(int seat) const {
        int ahead = std::find(playing.begin(), playing.end(), seat) -
                    std::find(playing.begin(), playing.end(), player);
        return ahead > 0 ? ahead : ahead + playing.size();
    }

    Cycle coming_ranks(int seat) const { return cycle(rank + wait(seat), playing.size()); }

    Seats rivals(int seat) const {
        Seats others;
        for (int other : playing)
            if (other != seat && !forfeited[other]) others.push(other);
        return others;
    }

    bool first_place_open() const { return rivals(NOBODY).size() + sum(forfeited) == seats; }

    Seats callers() const {
        Seats seats = rivals(player);
        std::rotate(seats.begin(), std::upper_bound(seats.begin(), seats.end(), player), seats.end());
        return seats;
    }
};
