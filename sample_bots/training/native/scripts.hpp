// Opponents that follow rules of thumb. pool.py explains each setting.
#pragma once

#include "features.hpp"
#include "game.hpp"

struct Style {
    float network, careless, foresight, padding, most_padding, padding_pile, greed, holds_back;
    float calls_last, calls_proof, counts_cards, calls_at_random, calls_doubt, calling_pile, calls_late;
    float tracks, lie_price, certainty, pile_fear, urgency;
};

class Script {
public:
    Script(const Style& style, int seat) : style(style), seat(seat) {}

    Option play(const Game& game, const Memory* memory, Dice& dice) {
        Option option = style.tracks ? weigh_plays(*memory, dice) : play_by_habit(game, dice);
        own_on_pile = own_on_pile + option.cards;
        return option;
    }

    bool calls(const Game& game, const Memory* memory, bool noticed, Dice& dice) const {
        if (game.last() && dice.chance(style.calls_last)) return true;
        int count = game.open_play.announced, unseen = game.copies() - game.hands[seat][game.rank];
        int cards_left = game.hidden_cards ? 6 : sum(game.hands[game.player]);
        if ((noticed || count > unseen) && dice.chance(style.calls_proof)) return true;
        if (style.tracks) {
            double needed = style.certainty + style.pile_fear * magnitude(game.pile);
            return memory->claim->own.lie() > std::min(0.97, needed - style.urgency / (1 + cards_left));
        }
        if (style.counts_cards && count > unseen - counted(game)) return true;
        if (cards_left <= 2 && dice.chance(style.calls_late)) return true;
        if (game.pile > style.calling_pile) return false;
        if (style.calls_doubt && count > unseen * share_held(game) + 0.5)
            return dice.chance(style.calls_doubt);
        bool cheap = !style.calls_doubt || game.pile <= style.calling_pile / 2;
        return cheap && dice.chance(style.calls_at_random);
    }

    void see_play(int player, int count) { announced[player] += count; }

    void see_call(const Game& game, const Call& call) {
        if (!style.counts_cards) return;
        announced[game.player] -= sum(call.shown);
        known[game.player] = known[game.player] - call.shown;
        for (int other = 0; other < game.seats; other++) {
            bool laid_cards = announced[other] > 0 && (other != call.taker || call.drew);
            int lost = !laid_cards ? 0 : game.hidden_cards ? game.copies() : announced[other];
            for (int& count : known[other]) count = std::max(0, count - lost);
        }
        if (!call.drew) known[call.taker] = known[call.taker] + own_on_pile;
        if (!call.drew && game.player != seat) known[call.taker] = known[call.taker] + call.shown;
        announced = {};
        own_on_pile = {};
    }

private:
    Style style;
    int seat;
    Hand own_on_pile{};
    std::array<Hand, MOST_SEATS> known{};
    std::array<int, MOST_SEATS> announced{};

    int counted(const Game& game) const {
        int cards = own_on_pile[game.rank];
        for (int other : game.playing)
            if (other != seat && other != game.player) cards += known[other][game.rank];
        return cards;
    }

    double share_held(const Game& game) const {
        if (game.hidden_cards) return 1.0 / (game.seats - 1);
        double others = game.open_play.announced;
        for (int other : game.rivals(seat)) others += sum(game.hands[other]);
        return (sum(game.hands[game.player]) + game.open_play.announced) / others;
    }

    Option play_by_habit(const Game& game, Dice& dice) const {
        Hand hand = game.hands[seat], cards{};
        if (dice.chance(style.careless)) {
            for (int left = 1 + dice.below(std::min(3, sum(hand))); left; left--) cards[dice.draw(hand)]++;
            return {cards, cards[game.rank], sum(cards)};
        }
        int true_cards = std::exchange(hand[game.rank], 0), false_cards = 0;
        if (true_cards > 1 && sum(hand) && dice.chance(style.holds_back)) true_cards--;
        if (game.pile < style.padding_pile && dice.chance(true_cards ? style.padding : style.greed)) {
            int wanted = 1 + dice.below(style.most_padding), plausible = game.copies() - 1 - true_cards;
            false_cards = std::min({wanted, style.most_padding > 3 ? wanted : plausible, sum(hand) - 1});
        }
        false_cards = std::max(false_cards, true_cards ? 0 : 1);
        cards[game.rank] = true_cards;
        Cycle coming = game.coming_ranks(seat);
        bool plans = dice.chance(style.foresight);
        for (int turn = RANKS - 1; false_cards; false_cards--) {
            while (plans && !hand[coming[turn]]) turn--;
            if (plans) hand[coming[turn]]--;
            cards[plans ? coming[turn] : dice.draw(hand)]++;
        }
        return {cards, true_cards, game.hidden_cards ? std::max(1, true_cards) : sum(cards)};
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
