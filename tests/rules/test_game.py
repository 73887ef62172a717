"""Check each rule, and each sentence of each variant, with a named case: before, move and after."""

import collections

import pytest

from referee.rules.cards import DECK, sort_cards, unpack
from referee.rules.deal import Deal, deal_cards, shuffled
from referee.rules.events import Called, Forfeited, Foul, Out, Played
from referee.rules.game import Game, IllegalPlay
from referee.rules.variants import Rules
from referee.rules.view import stand_in_play


def table(*hands, first=0, draw="", key=b"key", **rules):
    deal = Deal([sort_cards(hand.split()) for hand in hands], first, draw.split(), key)
    return Game(Rules(**rules).for_seats(len(hands)), deal)


def turn(game, cards, caller=None, **announcement):
    if game.play(cards.split(), **announcement):
        game.settle(caller)


def hands(game):
    return [" ".join(hand) for hand in game.hands]


def keys(count):
    return [b"%d" % number for number in range(count)]


@pytest.mark.parametrize("seats", range(3, 11))
def test_r1_the_whole_deck_is_dealt_evenly(seats):
    dealt = deal_cards(b"key", seats, Rules()).hands
    assert sort_cards(card for hand in dealt for card in hand) == list(DECK)
    assert max(map(len, dealt)) - min(map(len, dealt)) <= 1


def test_r1_a_card_is_as_likely_in_one_hand_as_another():
    holders = collections.Counter(deal_cards(key, 4, Rules()).first for key in keys(4000))
    assert all(900 < holders[seat] < 1100 for seat in range(4))


def test_r2_the_ace_of_spades_opens_and_need_not_be_played():
    for key in keys(20):
        game = Game(Rules(), deal_cards(key, 5, Rules()))
        opener = game.public.player
        assert "AS" in game.hands[opener]
        assert game.play(game.hands[opener][-1:])
        assert "AS" in game.hands[opener]


def test_r3_the_rank_climbs_from_ace_and_wraps():
    game = Game(Rules(), deal_cards(b"key", 3, Rules()))
    seen = []
    for _ in range(15):
        seen.append((game.public.rank, (game.public.player - game.deal.first) % 3))
        turn(game, game.hands[game.public.player][0])
    assert seen == list(zip("A23456789TJQKA2", [0, 1, 2] * 5, strict=True))


def test_r3_rank_and_turn_move_on_after_a_call_and_after_a_foul():
    game = table("AC 9C", "2C 9D", "3C 9H")
    turn(game, "AC", caller=2)
    assert (game.public.player, game.public.rank) == (1, "2")
    turn(game, "2C", count=2)
    assert (game.public.player, game.public.rank) == (2, "3")


def test_r4_any_cards_and_any_number_may_be_played():
    game = table("2C 3C 4C 5C 6C 7C 8C", "2D", "2H")
    turn(game, "2C 3C 4C 5C 6C 7C")
    assert game.public.events == [Played(0, "A", 6)]


@pytest.mark.parametrize("cards", [[], ["AD"], ["AC", "AC"], ["AC", "ace"], ["AC", ""], ["Aſ"]])
def test_r4_passing_and_cards_not_held_are_illegal_and_change_nothing(cards):
    game = table("AC AS 9C", "AD", "3C")
    with pytest.raises(IllegalPlay):
        game.play(cards, rank="K", count=7)
    assert (hands(game)[0], game.pile, game.public.events, game.turns) == ("AC AS 9C", [], [], [])


def test_lower_case_and_10_are_understood():
    game = table("AC TH TS 9C", "2D", "3C")
    assert game.play(["10h", "ts", "aC"], rank="a", count=3)
    assert game.pile == ["AC", "TH", "TS"]


@pytest.mark.parametrize("count", [1, 3, 0, -2, 10**30])
def test_r5_a_wrong_count_is_a_foul(count):
    game = table("AC AD 9C", "2C", "3C")
    assert not game.play(["AC", "AD"], count=count)
    assert game.public.events == [Foul(0, "count", ["AC", "AD"], 2, False)]


@pytest.mark.parametrize("rank", ["2", "", "ace"])
def test_r6_a_wrong_rank_is_a_foul_whatever_the_cards_and_the_count(rank):
    game = table("AC 9C", "2C", "3C")
    assert not game.play(["AC"], rank=rank, count=5)
    assert game.public.events == [Foul(0, "rank", ["AC"], 1, False)]


def test_r7_a_foul_takes_back_the_cards_with_the_pile_and_nobody_is_asked():
    game = table("AC 9C", "2C", "3C")
    turn(game, "9C")
    asked = [tally.asked for tally in game.tallies]
    turn(game, "2C", rank="5")
    assert hands(game) == ["AC", "2C 9C", "3C"]
    assert game.public.events[-1] == Foul(1, "rank", ["2C"], 2, False)
    assert [tally.asked for tally in game.tallies] == asked
    assert not game.over


def test_r8_opponents_are_asked_in_turn_order_and_nobody_calls_themselves():
    game = table("AC", "2C", "3C 9C", "4C", first=2)
    game.play(["3C"])
    assert game.callers[2] == [3, 0, 1]
    game.settle(0)
    assert [tally.asked for tally in game.tallies] == [1, 0, 0, 1]


def test_r9_one_wrong_card_makes_a_lie_and_the_player_takes_the_pile():
    game = table("KC 9C", "2C 2D 5H 9D", "3C")
    turn(game, "KC")
    turn(game, "5H 2C 2D", caller=2)
    assert game.public.events[-1] == Called(1, 2, ["2C", "2D", "5H"], True, 1, 4, False)
    assert hands(game) == ["9C", "2C 2D 5H 9D KC", "3C"]


def test_r9_a_wrong_caller_takes_the_pile_and_earlier_lies_stay_unseen():
    game = table("KC 9C", "2C 9D", "3C")
    turn(game, "KC")
    turn(game, "2C", caller=2)
    assert game.public.events[-1] == Called(1, 2, ["2C"], False, 2, 2, False)
    assert hands(game)[2] == "2C 3C KC"


@pytest.mark.parametrize(("card", "caller", "wins"), [("AC", 1, True), ("KC", None, True), ("KC", 1, False)])
def test_r10_a_last_play_can_be_called_and_wins_if_the_hand_stays_empty(card, caller, wins):
    game = table(card, "2C", "3C")
    game.play([card])
    assert game.public.last
    assert not game.over
    game.settle(caller)
    assert game.over == wins == (Out(0) in game.public.events)


def test_r11_a_game_stops_after_max_turns():
    game = table("AC 9C", "2C 9D", "3C 9H", max_turns=2)
    turn(game, "AC")
    assert (game.public.turns_left, game.over) == (0, False)
    turn(game, "9D", caller=2)
    assert (game.over, game.stopped, game.places()) == (True, True, [1, 3, 2])


def test_r11_a_win_on_the_last_turn_is_not_a_stopped_game():
    game = table("AC", "2C", "3C", max_turns=1)
    turn(game, "AC")
    assert (game.over, game.stopped) == (True, False)


def test_r12_places_go_by_fewest_cards_and_ties_share_the_better_place():
    game = table("AC", "2C 2D", "3C 3D", "4C 4D 4H")
    turn(game, "AC")
    assert game.places() == [1, 2, 2, 4]


def test_r12_forfeited_seats_are_all_placed_last():
    game = table("AC", "2C", "3C", "4C 4D 4H")
    game.forfeit(1, "crash")
    game.forfeit(2, "timeout")
    turn(game, "AC")
    assert game.places() == [1, 4, 4, 2]


def test_the_stand_in_plays_the_rank_or_its_first_card_and_is_never_asked():
    game = table("AC AD 5C", "4C 9C", "3C", "7C")
    assert [stand_in_play(view) for view in game.views[:2]] == [["AC", "AD"], ["4C"]]
    game.forfeit(1, "crash")
    assert game.callers[0] == [2, 3]


def test_a_stand_in_that_goes_out_takes_no_place_and_is_skipped():
    game = table("AC", "2C 9C", "3C 9D 9H")
    game.forfeit(0, "crash")
    for cards in ("AC", "2C", "3C"):
        turn(game, cards)
    assert (game.over, game.public.player) == (False, 1)
    turn(game, "9C")
    assert game.places() == [3, 1, 2]
    assert game.tallies[0].plays == 0


def test_a_game_ends_with_one_unforfeited_seat_and_has_no_winner_with_none():
    game = table("AC", "2C", "3C 3D")
    game.forfeit(0, "crash")
    game.forfeit(1, "crash")
    assert (game.over, game.places()) == (True, [3, 3, 1])
    game.forfeit(2, "crash")
    assert game.places() == [3, 3, 3]


def test_style_tells_forced_lies_from_chosen_ones():
    game = table("AC 9C", "8C 9D", "3C 9H 9S")
    turn(game, "9C")
    turn(game, "8C", caller=2)
    turn(game, "3C", caller=0)
    counts = [(t.plays, t.lies, t.chosen_lies, t.caught, t.calls, t.right_calls) for t in game.tallies]
    assert counts == [(1, 1, 1, 0, 1, 0), (1, 1, 0, 1, 0, 0), (1, 0, 0, 0, 1, 1)]


def test_play_on_goes_on_for_each_place_until_one_unforfeited_seat_is_left():
    game = table("AC", "2C 2D", "3C", "4C", "5C 5D", play_on=True)
    game.forfeit(4, "crash")
    for cards in ("AC", "2C", "3C"):
        turn(game, cards)
        assert not game.over
    turn(game, "4C")
    assert (game.over, game.places()) == (True, [1, 4, 2, 3, 5])


def test_play_on_skips_a_seat_that_is_out_and_never_asks_it():
    game = table("AC", "2C 2D", "3C 3D", play_on=True)
    for cards in ("AC", "2C", "3C"):
        turn(game, cards)
    assert (game.public.player, game.public.rank, game.callers[1]) == (1, "4", [2])


def test_play_on_a_seat_that_is_out_cannot_forfeit():
    game = table("AC", "2C", "3C", play_on=True)
    turn(game, "AC")
    game.forfeit(0, "crash")
    assert game.places()[0] == 1
    assert Forfeited(0, "crash") not in game.public.events


@pytest.mark.parametrize("decks", [2, 3, 4])
def test_decks_repeat_every_card(decks):
    dealt = deal_cards(b"key", 5, Rules(decks=decks)).hands
    assert collections.Counter(card for hand in dealt for card in hand) == dict.fromkeys(DECK, decks)


def test_decks_let_one_card_be_played_as_often_as_it_is_held():
    game = table("AC AC 9C", "2C", "3C", decks=2)
    with pytest.raises(IllegalPlay):
        game.play(["AC"] * 3)
    assert game.play(["AC"] * 2)


def test_decks_the_seat_first_dealt_an_ace_of_spades_opens():
    for key in keys(30):
        deal = deal_cards(key, 5, Rules(decks=3))
        assert deal.first == shuffled(DECK * 3, key, "deck").index("AS") % 5
        assert "AS" in deal.hands[deal.first]


def test_two_players_get_25_cards_each_from_two_decks_and_the_rest_is_the_draw_pile():
    deal = deal_cards(b"key", 2, Rules().for_seats(2))
    assert [len(cards) for cards in (*deal.hands, deal.draw_pile)] == [25, 25, 54]
    assert sort_cards(deal.hands[0] + deal.hands[1] + deal.draw_pile) == sort_cards(DECK * 2)


def test_two_players_the_first_ace_of_spades_opens_else_seat_0():
    kinds = set()
    for key in keys(60):
        index = shuffled(DECK * 2, key, "deck").index("AS")
        assert deal_cards(key, 2, Rules().for_seats(2)).first == (index % 2 if index < 50 else 0)
        kinds.add((index < 50, index % 2))
    assert len(kinds) == 4


def test_two_players_a_caught_lie_discards_the_pile_and_draws_as_many():
    game = table("AC 9C", "5D 9D", draw="KC QC JC")
    turn(game, "AC")
    turn(game, "5D", caller=0)
    assert (hands(game)[1], game.discards, game.draw_pile) == ("9D QC KC", ["AC", "5D"], ["JC"])
    assert game.public.events[-1] == Called(1, 0, ["5D"], True, 1, 2, True)


def test_two_players_a_foul_discards_the_pile_and_draws_as_many():
    game = table("AC 9C", "5D", draw="KC QC")
    turn(game, "AC", count=2)
    assert (hands(game)[0], game.discards) == ("9C KC", ["AC"])
    assert game.public.events == [Foul(0, "count", ["AC"], 1, True)]


def test_two_players_an_empty_draw_pile_is_refilled_from_the_discards():
    game = table("2C 3C 4C 9C", "5D", draw="KC")
    turn(game, "2C 3C 4C", caller=1)
    assert (len(game.hands[0]), len(game.draw_pile), game.discards) == (4, 1, [])
    assert sort_cards(game.hands[0] + game.draw_pile) == ["2C", "3C", "4C", "9C", "KC"]


def test_two_players_shuffles_come_from_the_deal_and_drawn_cards_are_recorded():
    def drawn(key):
        game = table("2C 3C 4C 5C 6C 7C 9C", "5D", key=key)
        turn(game, "2C 3C 4C 5C 6C 7C", caller=1)
        return unpack(game.record().turns[0].drawn)

    assert drawn(b"one") == drawn(b"one") != drawn(b"two")
    assert sort_cards(drawn(b"one")) == ["2C", "3C", "4C", "5C", "6C", "7C"]


def test_two_players_a_wrong_caller_takes_the_pile_as_usual():
    game = table("AC 9C", "5D", draw="KC")
    turn(game, "AC", caller=1)
    assert (hands(game)[1], game.draw_pile) == ("AC 5D", ["KC"])
    assert not game.public.events[-1].drew


@pytest.mark.parametrize(("count", "stands"), [(1, True), (2, True), (3, True), (0, False), (4, False)])
def test_hidden_the_count_may_be_below_the_cards_but_at_least_1(count, stands):
    game = table("AC 5C 6C 9C", "2C", "3C", honest_count=False)
    assert game.play(["AC", "5C", "6C"], count=count) == stands


@pytest.mark.parametrize(("hidden", "expected"), [(0, 0), (1, 0.25), (3, 1 - 0.75**3)])
def test_hidden_each_opponent_notices_each_hidden_card_by_chance(hidden, expected):
    noticed = []
    for key in keys(2000):
        game = table("AC 5C 6C 7C 9C", "2C", "3C", key=key, honest_count=False)
        game.play(game.hands[0][: 1 + hidden], count=1)
        noticed.append((game.views[1].noticed, game.views[2].noticed))
    assert sum(a for a, _ in noticed) / 2000 == pytest.approx(expected, abs=0.03)
    assert sum(a and b for a, b in noticed) / 2000 == pytest.approx(expected**2, abs=0.03)


def test_hidden_a_call_turns_over_everything_and_a_hidden_card_is_a_lie_even_of_the_rank():
    game = table("AC AD 9C", "2C", "3C", honest_count=False)
    turn(game, "AC AD", count=1, caller=1)
    assert game.public.events[-1] == Called(0, 1, ["AC", "AD"], True, 0, 1, False)


def test_hidden_other_seats_hand_sizes_are_null():
    game = table("AC 9C", "2C", "3C", honest_count=False)
    turn(game, "AC", caller=1)
    assert [view.hand_sizes for view in game.views] == [[1, None, None], [None, 2, None], [None, None, 1]]


def test_hidden_pile_and_taken_count_announced_cards_only():
    game = table("AC 5C 6C 9C", "2C 9D", "3C", honest_count=False)
    turn(game, "AC 5C 6C", count=1)
    assert game.public.pile == 1
    turn(game, "2C", caller=2)
    assert (game.public.events[-1].taken, len(game.hands[2])) == (2, 5)


def test_hidden_last_stays_true_to_the_hand():
    game = table("AC 5C 6C", "2C", "3C", honest_count=False)
    game.play(["AC", "5C", "6C"], count=1)
    assert game.public.last
