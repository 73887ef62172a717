// Mirrors sample_bots/champion/memory.py.
#pragma once

#include <optional>

#include "belief.hpp"

struct Claim {
    int cards;
    Reading onlooker, own;
    double hidden;

    double lie() const { return own.lie() + (1 - own.lie()) * hidden; }
};

constexpr double BLIND_NOTICE = 0.1;

using HabitsBySeat = List<Habits*, MOST_SEATS>;

class Memory {
public:
    int seat;
    Hand hand;
    HabitsBySeat habits;
    Table table;
    Belief own, onlooker;
    std::optional<Claim> claim;

    Memory(const Rules& rules, int seat, int first, const Hand& hand, const HabitsBySeat& habits)
        : seat(seat),
          hand(hand),
          habits(habits),
          table(rules, first),
          own(table, seat, hand),
          onlooker(table),
          laid(rules.seats) {
        table.policed = rules.hidden_cards && rules.notice < BLIND_NOTICE && rules.seats > 2 &&
                        std::none_of(habits.begin(), habits.end(), [](auto* each) { return each->lenient; });
    }
    Memory(const Memory&) = delete;

    void put_down(const Hand& cards) {
        own_play = cards;
        hand = hand - cards;
    }

    void begin_turn(int player, int rank) {
        let_pass();
        table.player = player;
        table.rank = rank;
    }

    void see_play(int player, int rank, int count) {
        begin_turn(player, rank);
        table.sizes[player] = std::max(table.sizes[player], count);
        int true_cards = own_play[rank];
        Reading known = {double(!true_cards), double(true_cards && true_cards < sum(own_play)), 0, 0, 1};
        claim = {count, onlooker.read(count, *habits[player]),
                 player == seat ? known : own.read(count, *habits[player]),
                 table.hidden_cards ? habits[player]->hides_unnoticed(table.notice) : 0};
    }

    void see_call(const Call& call, const Hand& hand_after) {
        learn_from_call(call);
        for (Belief* belief : {&onlooker, &own}) belief->turn_over(call.shown, *habits[table.player]);
        take_pile(call, hand_after);
    }

    void see_foul(const Call& foul, const Hand& hand_after) {
        begin_turn(foul.taker, (table.rank + 1) % RANKS);
        for (Belief* belief : {&onlooker, &own}) belief->lay_down(foul.shown);
        take_pile(foul, hand_after);
    }

    void see_out(int player) {
        let_pass();
        if (table.sizes[player] > 1) habits[player]->note_hidden(table.sizes[player]);
        table.playing.remove(player);
        table.sizes[player] = 0;
    }

    Sight sight(int caller, int count, int cards_left, double suspicion, double too_few) const {
        int copies = table.copies();
        Chances chances = own.of_rank(caller, table.rank), held = count_chances(chances);
        double counted = laid[caller][table.rank];
        for (int other : table.playing)
            if (other != caller && other != table.player)
                for (double chance : onlooker.of_rank(other, table.rank)) counted += chance > 0.99;
        int whole = int(counted), enough = copies - count + 1;
        double part = counted - whole;
        double by_counting =
            (1 - part) * at_least(held, enough - whole) + part * at_least(held, enough - whole - 1);
        double hand_proof = std::min(1.0, at_least(held, enough) / (too_few + 1e-6));
        Cues cues = {1,
                     suspicion,
                     suspicion * suspicion * suspicion * suspicion,
                     sum(chances) / copies,
                     double(count > 1),
                     std::min(1.0, double(count) / copies),
                     double(count > copies),
                     magnitude(table.pile + count),
                     1.0 / (1 + cards_left),
                     double(cards_left == 0)};
        return {cues, hand_proof, std::min(1.0, by_counting / (too_few + 1e-6)) - hand_proof};
    }

private:
    Hand own_play{};
    std::vector<ByRank> laid;

    Claim close_claim(int caller, double lie) {
        Claim closed = *claim;
        claim.reset();
        int cards_left = table.sizes[table.player] - closed.cards;
        bool by_hider = habits[table.player]->caught_hiding && !table.forfeited[table.player];
        for (int asked : table.callers()) {
            bool called = asked == caller;
            habits[asked]->lenient |= by_hider && !called;
            habits[asked]->calling.add(called);
            habits[asked]->guessing.add(called && !lie && cards_left > 0);
            if (asked != seat) {
                Sight seen =
                    sight(asked, closed.cards, cards_left, closed.onlooker.lie(), closed.own.too_few);
                double odds_of_proof = habits[asked]->call_model.learn(seen, lie, called);
                if (odds_of_proof != 1) own.note_reaction(asked, closed.cards, odds_of_proof);
            }
            if (called) break;
        }
        return closed;
    }

    void let_pass() {
        if (!claim) return;
        Claim passed = close_claim(NOBODY, claim->own.lie());
        Habits& player = *habits[table.player];
        onlooker.let_pass(passed.cards, player);
        if (table.player == seat) {
            own.lay_down(own_play);
        } else {
            ByRank before = own.expected(own.PILE);
            own.let_pass(passed.cards, player);
            ByRank after = own.expected(own.PILE);
            for (int rank = 0; rank < RANKS; rank++)
                laid[table.player][rank] += rank == table.rank
                                                ? passed.cards * (1 - passed.own.forced) - passed.own.padded
                                                : std::max(0.0, after[rank] - before[rank]);
        }
        shrink_hand(passed.cards);
        table.pile += passed.cards;
        onlooker.balance(1);
        own.balance(2);
        if (table.forfeited[table.player]) return;
        if (table.hidden_cards) player.note_nothing_noticed(table.notice);
        const Reading& reading = table.player == seat ? passed.onlooker : passed.own;
        player.note_play(passed.cards, reading.forced, reading.padded, reading.held_back);
    }

    void learn_from_call(const Call& call) {
        Claim called = close_claim(call.caller, call.lie);
        habits[call.caller]->calling_rightly.add(call.lie);
        if (table.forfeited[table.player]) return;
        Habits& player = *habits[table.player];
        if (table.hidden_cards) player.note_hidden(sum(call.shown) - called.cards);
        player.lying.add(call.lie);
        player.surprise.add(call.lie - called.own.lie());
        if (call.caller == seat) player.surprise_when_we_call.add(call.lie - called.own.lie());

        int true_cards = call.shown[table.rank], false_cards = sum(call.shown) - true_cards;
        const Reading& reading = table.player == seat ? called.onlooker : called.own;
        double held_back = call.lie ? 0 : reading.held_back / (1 + 1e-6 - reading.lie());
        player.note_play(called.cards, !true_cards, call.lie && true_cards, held_back);
        if (!false_cards) return;
        auto chances = (table.player == seat ? onlooker : own).false_card_chances(false_cards);
        for (int rank = 0; rank < RANKS; rank++)
            if (call.shown[rank] && rank != table.rank)
                player.foresight.update(
                    [&](double level) { return level * chances.first[rank] + (1 - level) * chances.second; });
    }

    void take_pile(const Call& call, const Hand& hand_after) {
        int taken = table.pile + sum(call.shown);
        table.sizes[call.taker] += taken;
        shrink_hand(sum(call.shown));
        table.pile = 0;
        for (Belief* belief : {&onlooker, &own}) {
            belief->take_pile(call.taker, taken, call.drew, hand_after - hand);
            belief->balance(4);
        }
        std::fill(laid.begin(), laid.end(), ByRank{});
        if (call.taker == seat) hand = hand_after;
    }

    void shrink_hand(int cards) {
        table.sizes[table.player] = std::max(table.hidden_cards, table.sizes[table.player] - cards);
    }
};
