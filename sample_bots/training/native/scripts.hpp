// Opponents that follow rules of thumb. styles.py explains each setting.
#pragma once

#include "game.hpp"

struct Style {
    float network, careless, foresight, spares, padding, most_padding, padding_pile, greed, fills_to;
    float dumping, dump_keeps, most_dumped, cheats_from, cheats_to, cheats_on_pile, hides, most_claimed;
    float holds_back, dribbles, fouls;
    float calls_last, calls_proof, counts_cards, calls_at_random, calls_doubt, calling_pile;
    float calls_late, late_cards, calls_leader, calls_count, calls_single, calls_caught, calls_neighbour;
    float calls_big_pile, hoards, fills_gaps;
    float tracks, lie_price, certainty, pile_fear, urgency;
};

// Plays one game from what its seat is told, so it can also sit at a real table.
class Script {
public:
    const int seat;
    Hand hand;
    // `sizes` and `pile` go by the announcements, the open play's among them.
    Table table;

    Script(const Style& style, const Rules& rules, int seat, int first, const Hand& hand)
        : seat(seat), hand(hand), table(rules, first), style(style) {}

    // A play that announces no cards is a foul. Only a tracker has a `memory`.
    Option play(int rank, const Memory* memory, Dice& dice) {
        table.player = seat;
        table.rank = rank;
        Option option = style.tracks ? weigh_plays(*memory, dice) : play_by_habit(dice);
        own_on_pile = own_on_pile + option.cards;
        hand = hand - option.cards;
        return option;
    }

    bool calls(bool last, bool noticed, const Memory* memory, Dice& dice) const {
        if (last && dice.chance(style.calls_last)) return true;
        int unseen = table.copies() - hand[table.rank], cards_left = table.sizes[table.player];
        if ((noticed || count > unseen) && dice.chance(style.calls_proof)) return true;
        if (style.tracks) {
            double needed = style.certainty + style.pile_fear * magnitude(table.pile);
            return memory->claim->lie() > std::min(0.97, needed - style.urgency / (1 + cards_left));
        }
        if (style.counts_cards && count > unseen - counted()) return true;
        if (cards_left <= style.late_cards && dice.chance(style.calls_late)) return true;
        if (style.calls_big_pile && table.pile >= style.calls_big_pile) return true;
        if (table.pile > style.calling_pile) return false;
        if (picks_on_player(dice) || wants_cards()) return true;
        if (style.calls_doubt && count > unseen * share_held() + 0.5) return dice.chance(style.calls_doubt);
        bool cheap = !style.calls_doubt || table.pile <= style.calling_pile / 2;
        return cheap && dice.chance(style.calls_at_random);
    }

    void see_play(int player, int rank, int cards) {
        table.player = player;
        table.rank = rank;
        table.sizes[player] = std::max(0, table.sizes[player] - cards);
        table.pile += count = cards;
        announced[player] += cards;
    }

    void see_call(const Call& call, const Hand& hand_after) {
        int player = table.player, shown = sum(call.shown);
        caught[player] |= call.lie;
        table.sizes[player] = std::max(0, table.sizes[player] + count - shown);
        table.sizes[call.taker] += std::exchange(table.pile, 0) - count + shown;
        if (call.taker == seat) hand = hand_after;

        announced[player] -= shown;
        known[player] = known[player] - call.shown;
        for (int other = 0; other < table.seats; other++) {
            bool laid_cards = announced[other] > 0 && (other != call.taker || call.drew);
            int lost = !laid_cards ? 0 : table.hidden_cards ? table.copies() : announced[other];
            for (int& cards : known[other]) cards = std::max(0, cards - lost);
        }
        if (!call.drew) known[call.taker] = known[call.taker] + own_on_pile;
        if (!call.drew && player != seat) known[call.taker] = known[call.taker] + call.shown;
        announced = {};
        own_on_pile = {};
    }

    void see_foul(const Call& foul, const Hand& hand_after) {
        see_play(foul.taker, table.rank, sum(foul.shown));
        see_call(foul, hand_after);
    }

    void see_out(int player) { table.playing.remove(player); }

private:
    const Style& style;
    int count = 0;
    Hand own_on_pile{};
    std::array<Hand, MOST_SEATS> known{};
    std::array<int, MOST_SEATS> announced{};
    std::array<bool, MOST_SEATS> caught{};

    int counted() const {
        int cards = own_on_pile[table.rank];
        for (int other : table.playing)
            if (other != seat && other != table.player) cards += known[other][table.rank];
        return cards;
    }

    double share_held() const {
        if (table.hidden_cards) return 1.0 / (table.seats - 1);
        double others = count;
        for (int other : table.rivals(seat)) others += table.sizes[other];
        return (table.sizes[table.player] + count) / others;
    }

    bool picks_on_player(Dice& dice) const {
        bool leads = true;
        for (int other : table.rivals(seat)) leads &= table.sizes[table.player] <= table.sizes[other];
        return (leads && dice.chance(style.calls_leader)) ||
               (style.calls_count && count >= style.calls_count) ||
               (count == 1 && dice.chance(style.calls_single)) ||
               (caught[table.player] && dice.chance(style.calls_caught)) ||
               (table.wait(seat) == 1 && dice.chance(style.calls_neighbour));
    }

    bool wants_cards() const {
        Cycle coming = table.coming_ranks(seat);
        for (int turn = 0; turn < std::min<int>(style.fills_gaps, sum(hand)); turn++)
            if (!hand[coming[turn]]) return true;
        return RANKS - std::count(hand.begin(), hand.end(), 0) < style.hoards;
    }

    // How many of `others` a dump gets rid of.
    int dumped(const Hand& others) const {
        int cards = sum(others), ranks_kept = 0;
        for (int rank : table.coming_ranks(seat)) {
            if (style.dump_keeps ? ranks_kept == style.dump_keeps : ranks_kept && !others[rank]) break;
            cards -= others[rank];
            ranks_kept += others[rank] > 0;
        }
        return cards;
    }

    int false_card(Hand& others, bool plans, Dice& dice) const {
        if (!plans && !style.spares) return dice.draw(others);
        int chosen = NOBODY;
        for (int rank : table.coming_ranks(seat))
            if (others[rank] &&
                (chosen == NOBODY || plans || style.spares * (others[rank] - others[chosen]) >= 0))
                chosen = rank;
        others[chosen]--;
        return chosen;
    }

    Option play_by_habit(Dice& dice) const {
        Hand others = hand, cards{};
        int size = sum(hand);
        if (dice.chance(style.careless)) {
            for (int left = 1 + dice.below(std::min(3, size)); left; left--) cards[dice.draw(others)]++;
            return {cards, cards[table.rank], sum(cards)};
        }
        int true_cards = std::exchange(others[table.rank], 0), false_cards = 0;
        if (true_cards > 1 && sum(others) && dice.chance(style.holds_back)) true_cards--;
        if (true_cards > 1 && sum(others) && dice.chance(style.dribbles)) true_cards = 1;
        bool plans = dice.chance(style.foresight);
        bool pile_suits = style.cheats_on_pile <= table.pile && table.pile < style.padding_pile;
        if (pile_suits && style.cheats_from <= size && size <= style.cheats_to) {
            if (dice.chance(true_cards ? style.padding : style.greed)) {
                int wanted = 1 + dice.below(style.most_padding), plausible = table.copies() - 1 - true_cards;
                if (style.fills_to) wanted = style.fills_to - true_cards;
                else if (style.most_padding <= 3) wanted = std::min(wanted, plausible);
                false_cards = std::min(wanted, sum(others) - 1);
            }
            if (dice.chance(style.dumping) && dumped(others) <= style.most_dumped) {
                false_cards = style.dump_keeps < 0 ? sum(others) : dumped(others);
                plans = true;
            }
        }
        cards[table.rank] = true_cards;
        for (int left = std::max(false_cards, true_cards ? 0 : 1); left; left--)
            cards[false_card(others, plans, dice)]++;
        if (!true_cards && table.pile <= style.calling_pile && dice.chance(style.fouls)) return {cards, 0, 0};
        if (!table.hidden_cards || !dice.chance(style.hides)) return {cards, true_cards, sum(cards)};
        return {cards, true_cards,
                std::min(sum(cards), std::max<int>({1, true_cards, int(style.most_claimed)}))};
    }

    Option weigh_plays(const Memory& memory, Dice& dice) const {
        Options options = list_options(memory.hand, memory.table);
        Features features(memory);
        Option chosen = options[0];
        double lowest = 1e9;
        for (const Option& option : options) {
            double cost = 30;
            for (const Route& route : features.routes_of(memory.hand - option.cards))
                cost = std::min(cost,
                                route.turns + 5 * style.lie_price * (1 - route.escape) + 0.3 * route.excess);
            double caught = option.lie() ? 1 - features.passes(option) : 0;
            cost += caught * (style.lie_price * (3 + 0.4 * memory.table.pile) + std::max(0.0, 9 - cost));
            cost += 0.05 * sum(memory.hand - option.cards) + 0.1 * dice.uniform();
            if (cost < lowest) lowest = cost, chosen = option;
        }
        return chosen;
    }
};
