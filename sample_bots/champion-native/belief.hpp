// Mirrors sample_bots/champion/belief.py and whereabouts.py.
#pragma once

#include "habits.hpp"

constexpr double STEPS = 9973, OFFSET = 0.37, SUREST_GUESS = 0.98;

using Slots = List<int, MOST_COPIES>;

inline Chances count_chances(const Chances& chances) {
    Chances exactly(chances.size() + 1, 0.0);
    exactly[0] = 1;
    for (int copy = 0; copy < chances.size(); copy++) {
        double chance = std::min(1.0, chances[copy]);
        for (int count = copy + 1; count > 0; count--)
            exactly[count] += (exactly[count - 1] - exactly[count]) * chance;
        exactly[0] *= 1 - chance;
    }
    return exactly;
}

inline double at_least(const Chances& exactly, int count) {
    double chance = 0;
    for (int number = std::max(0, count); number < exactly.size(); number++) chance += exactly[number];
    return chance;
}

struct Reading {
    double forced, padded, held_back, expected, too_few;

    double lie() const { return std::min(1.0, forced + padded); }
};

class Belief {
public:
    const int PILE, STOCK;

    Belief(const Table& table, int owner = NOBODY, const Hand& hand = {})
        : PILE(table.seats),
          STOCK(table.seats + 1),
          table(table),
          owner(owner),
          copies(table.copies()),
          cards(RANKS * copies),
          chances((STOCK + 1) * cards) {
        for (int place = 0; place <= STOCK; place++)
            if (place != owner) std::fill_n(at(place), cards, double(size(place)) / cards);
        for (int rank = 0; rank < RANKS; rank++)
            for (int copy = 0; copy < hand[rank]; copy++) put(rank * copies + copy, owner);
        balance(2);
    }

    const double* in(int place) const { return &chances[place * cards]; }

    Chances of_rank(int place, int rank) const { return Chances(in(place) + rank * copies, copies); }

    ByRank expected(int place) const {
        ByRank counts;
        for (int rank = 0; rank < RANKS; rank++) counts[rank] = sum(of_rank(place, rank));
        return counts;
    }

    double known(int place) const { return std::inner_product(in(place), in(place) + cards, in(place), 0.0); }

    Reading read(int count, const Habits& habits) const {
        Chances held = of_rank(table.player, table.rank);
        Chances prior = count_chances(held), joint = likelihoods(count, habits);
        for (int number = 0; number <= copies; number++) joint[number] *= prior[number];
        double total = sum(joint);
        double padded = at_least(joint, 1) - at_least(joint, count);
        return {joint[0] / total, padded / total, at_least(joint, count + 1) / total, sum(held),
                1 - at_least(prior, count)};
    }

    std::pair<ByRank, double> false_card_chances(double false_cards) const {
        ByRank planned{};
        double none_later = 1, planned_total = 1e-9, others = 1e-9;
        Cycle coming = table.coming_ranks(table.player);
        for (int turn = RANKS - 2; turn >= 0; turn--) {
            Chances held = of_rank(table.player, coming[turn]);
            double lacking = 1, expected = sum(held);
            for (double chance : held) lacking *= std::max(0.0, 1 - chance);
            double reached = false_cards > 1 ? std::pow(none_later, 1 / false_cards) : none_later;
            double used = std::min(expected, (1 - lacking) * std::max(1.0, false_cards));
            planned[coming[turn]] = reached * (used + 1e-6) / (expected + 1e-6);
            planned_total += planned[coming[turn]] * expected;
            others += expected;
            none_later *= lacking + 1e-3 * (1 - lacking);
        }
        for (double& chance : planned) chance /= planned_total;
        return {planned, 1 / others};
    }

    void let_pass(int count, const Habits& habits) {
        double* hand = at(table.player);
        double false_cards = count;
        for (int slot : observe(table.player, table.rank, likelihoods(count, habits), count)) {
            false_cards -= hand[slot];
            lay(slot, hand[slot]);
        }
        if (false_cards < 1e-3) return;
        auto [planned, blind] = false_card_chances(false_cards);
        double foresight = habits.foresight.value;
        for (int rank = 0; rank < RANKS; rank++) {
            if (rank == table.rank) continue;
            double share =
                std::min(SUREST_GUESS, false_cards * (foresight * planned[rank] + (1 - foresight) * blind));
            double left = share * sum(of_rank(table.player, rank));
            if (left < 1e-3) continue;
            for (int slot : likeliest(table.player, rank)) {
                double laid = std::min(left, SUREST_GUESS * hand[slot]);
                lay(slot, laid);
                left -= laid;
            }
        }
    }

    void note_reaction(int seat, int count, double odds_of_proof) {
        Chances odds;
        for (int held = 0; held <= copies; held++) odds.push(held + count > copies ? odds_of_proof : 1);
        observe(seat, table.rank, odds, 0);
    }

    void lay_down(const Hand& played) {
        for (int rank = 0; rank < RANKS; rank++) move(rank, played[rank], table.player, PILE);
    }

    void turn_over(const Hand& shown, const Habits& habits) {
        if (table.player == owner) return lay_down(shown);
        for (int rank = 0; rank < RANKS; rank++)
            if (shown[rank] || rank == table.rank)
                see(rank, shown[rank], table.player, PILE,
                    rank == table.rank ? habits.holding_back.value : 1);
        Cycle coming = table.coming_ranks(table.player);
        bool lied_with_sooner = false;
        for (int turn = 0; turn < RANKS - 1; turn++) {
            if (lied_with_sooner) {
                Chances odds(copies + 1, 1 - habits.foresight.value);
                odds[0] = 1;
                observe(table.player, coming[turn], odds, 0);
            }
            lied_with_sooner |= shown[coming[turn]] > 0;
        }
    }

    void take_pile(int taker, int taken, bool drew, const Hand& gained) {
        if (drew) pour(PILE, STOCK, 1);
        if (taker == owner) {
            for (int rank = 0; rank < RANKS; rank++)
                see(rank, gained[rank], drew ? STOCK : PILE, owner, drew ? 1 : IMPOSSIBLE);
            std::fill_n(at(PILE), cards, 0);
        } else if (drew) {
            pour(STOCK, taker, std::min(1.0, taken / (total(STOCK) + 1e-6)));
        } else {
            pour(PILE, taker, 1);
        }
    }

    void balance(int rounds) {
        List<int, MOST_SEATS + 2> unseen;
        for (int place = 0; place <= STOCK; place++) {
            if (place == owner) continue;
            if (size(place)) unseen.push(place);
            else std::fill_n(at(place), cards, 0);
        }
        while (rounds--) {
            List<double, RANKS * MOST_COPIES> scales(cards, 0);
            for (int place : unseen) {
                double scale = size(place) / (total(place) + 1e-6), floor = size(place) * 1e-8;
                double* here = at(place);
                for (int slot = 0; slot < cards; slot++)
                    scales[slot] += here[slot] = here[slot] * scale + floor;
            }
            for (int slot = 0; slot < cards; slot++)
                scales[slot] = (owner == NOBODY ? 1 : 1 - in(owner)[slot]) / scales[slot];
            for (int place : unseen) {
                double* here = at(place);
                for (int slot = 0; slot < cards; slot++) here[slot] *= scales[slot];
            }
        }
    }

private:
    const Table& table;
    int owner, copies, cards;
    std::vector<double> chances;

    double* at(int place) { return &chances[place * cards]; }
    double total(int place) const { return std::accumulate(in(place), in(place) + cards, 0.0); }

    int size(int place) const {
        if (place == STOCK) return table.draw_pile() ? std::max(1, cards - sum(table.sizes) - table.pile) : 0;
        return place == PILE ? table.pile : table.sizes[place];
    }

    Chances likelihoods(int count, const Habits& habits) const {
        return habits.claim_likelihoods(count, table.sizes[table.player], copies);
    }

    Slots likeliest(int place, int rank) const {
        Slots slots;
        for (int slot = rank * copies; slot < (rank + 1) * copies; slot++)
            if (owner == NOBODY || place == owner || !in(owner)[slot]) slots.push(slot);
        slots.sort_by([&](int slot) { return -int(in(place)[slot] * STEPS + OFFSET); });
        return slots;
    }

    void put(int slot, int destination) {
        for (int place = 0; place <= STOCK; place++) at(place)[slot] = place == destination;
    }

    void lay(int slot, double chance) {
        at(table.player)[slot] -= chance;
        at(PILE)[slot] += chance;
    }

    void pour(int source, int destination, double share) {
        for (int slot = 0; slot < cards; slot++) {
            at(destination)[slot] += at(source)[slot] * share;
            at(source)[slot] *= 1 - share;
        }
    }

    void move(int rank, int count, int source, int destination) {
        if (!count) return;
        Slots slots = likeliest(source, rank);
        for (int index = 0; index < std::min(count, slots.size()); index++) put(slots[index], destination);
    }

    void see(int rank, int count, int source, int destination, double odds_of_more) {
        Chances odds;
        for (int held = 0; held <= copies; held++)
            odds.push(held < count ? IMPOSSIBLE : held == count ? 1 : odds_of_more);
        observe(source, rank, odds, count);
        move(rank, count, source, destination);
    }

    Slots observe(int place, int rank, const Chances& odds, int gathered) {
        Chances before = of_rank(place, rank), after = count_chances(before);
        for (int held = 0; held <= copies; held++) after[held] *= odds[held];
        double total = sum(after);
        for (double& chance : after) chance /= total;
        for (int copy = 0; copy < copies; copy++) {
            if (before[copy] <= 0) continue;
            Chances without = before;
            without[copy] = 0;
            Chances others = count_chances(without);
            double if_here = 0, if_elsewhere = 0;
            for (int held = 0; held < copies; held++) {
                if_here += others[held] * odds[held + 1];
                if_elsewhere += others[held] * odds[held];
            }
            int slot = rank * copies + copy;
            for (int other = 0; other <= STOCK; other++)
                at(other)[slot] *= (other == place ? if_here : if_elsewhere) / total;
        }
        return gathered ? gather(place, rank, after, gathered) : Slots();
    }

    Slots gather(int place, int rank, const Chances& exactly, int count) {
        Slots slots = likeliest(place, rank), first;
        double* here = at(place);
        Chances targets;
        double unplaced = 0, rest = 1e-12;
        for (int index = 0; index < slots.size(); index++) {
            unplaced += here[slots[index]];
            if (index < count) {
                first.push(slots[index]);
                targets.push(at_least(exactly, index + 1));
                unplaced -= targets[index];
            } else {
                rest += here[slots[index]];
            }
        }
        for (int index = count; index < slots.size(); index++)
            targets.push(here[slots[index]] * std::clamp(unplaced / rest, 0.0, 1.0));

        List<double, MOST_SEATS + 2> freed(STOCK + 1, 0);
        for (int index = 0; index < slots.size(); index++) {
            int slot = slots[index];
            if (targets[index] <= here[slot]) continue;
            double share = std::min(1.0, (targets[index] - here[slot]) / (1 + 1e-9 - here[slot]));
            for (int other = 0; other <= STOCK; other++) {
                if (other == place) continue;
                freed[other] += at(other)[slot] * share;
                at(other)[slot] *= 1 - share;
            }
        }
        double all_freed = sum(freed) + 1e-9;
        for (int index = 0; index < slots.size(); index++) {
            int slot = slots[index];
            double share = std::max(0.0, here[slot] - targets[index]) / all_freed;
            for (int other = 0; other <= STOCK; other++) at(other)[slot] += freed[other] * share;
            here[slot] = targets[index];
        }
        return first;
    }
};
