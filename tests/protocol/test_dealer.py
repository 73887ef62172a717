"""Check that the dealer says whose step it is, and refuses any other."""

import copy

import pytest

from referee.protocol.dealer import Dealer
from referee.protocol.messages import Challenge, ChallengeReply, Play, PlayReply, TimeLimits
from referee.rules.deal import Deal
from referee.rules.events import Forfeited, Played
from referee.rules.game import Game, IllegalPlay, OutOfOrder
from referee.rules.variants import Rules

PASS, CALL = ChallengeReply(0, False), ChallengeReply(0, True)


def new_game():
    return Game(Rules(), Deal([["AS", "4C"], ["2C", "5C"], ["3C", "6C"]], 0))


def refused(dealer, step, error=OutOfOrder):
    before = copy.deepcopy((dealer.seat, dealer.game.hands, dealer.game.public, dealer.game.turns))
    with pytest.raises(error):
        step()
    assert (dealer.seat, dealer.game.hands, dealer.game.public, dealer.game.turns) == before


def test_a_turn_is_a_play_and_then_each_opponent_until_one_calls():
    dealer, asked = Dealer(new_game()), []
    for reply in (PlayReply(0, ["AS"]), PASS, PASS, PlayReply(0, ["5C"]), CALL):
        asked.append((dealer.seat, type(dealer.request(0, 0))))
        dealer.answer(dealer.seat, reply)
    assert asked == [(0, Play), (1, Challenge), (2, Challenge), (1, Play), (2, Challenge)]
    assert (dealer.seat, dealer.game.hands[1]) == (2, ["AS", "2C", "5C"])


def test_a_step_out_of_order_is_refused_and_changes_nothing():
    dealer = Dealer(new_game())
    refused(dealer, lambda: dealer.answer(1, PlayReply(0, ["2C"])))
    refused(dealer, lambda: dealer.answer(0, CALL))
    refused(dealer, lambda: dealer.forfeit(2, "crash"))
    refused(dealer, lambda: dealer.answer(0, PlayReply(0, ["AS", "KC"])), IllegalPlay)
    refused(dealer, dealer.record)
    refused(dealer, lambda: dealer.closing(0))
    dealer.answer(0, PlayReply(0, ["AS", "4C"]))
    refused(dealer, lambda: dealer.answer(0, PlayReply(0, ["4C"])))
    refused(dealer, lambda: dealer.answer(1, PlayReply(0, ["2C"])))
    refused(dealer, lambda: dealer.answer(2, CALL))
    refused(dealer, lambda: Dealer(dealer.game))
    dealer.answer(1, PASS)
    dealer.answer(2, PASS)
    assert (dealer.seat, dealer.record().places) == (None, [1, 2, 2])
    refused(dealer, lambda: dealer.request(0, 0))
    refused(dealer, lambda: dealer.answer(1, PlayReply(0, ["2C"])))


def test_the_game_itself_refuses_two_plays_in_a_row_and_a_call_of_nothing():
    game = new_game()
    with pytest.raises(OutOfOrder):
        game.settle(None)
    game.play(["AS"])
    with pytest.raises(OutOfOrder):
        game.play(["4C"])
    with pytest.raises(OutOfOrder):
        game.settle(0)
    assert (game.hands[0], game.tallies[1].asked) == (["4C"], 0)


def test_a_request_can_be_made_twice_and_events_are_told_once():
    dealer = Dealer(new_game())
    dealer.answer(0, PlayReply(0, ["AS"]))
    assert dealer.request(7, 50) == dealer.request(7, 50)
    assert dealer.request(7, 50).events == [Played(0, "A", 1)]
    dealer.answer(1, PASS)
    dealer.answer(2, PASS)
    assert dealer.request(8, 50).events == []


def test_the_opening_shows_the_deal_though_a_stand_in_has_already_opened():
    dealer = Dealer(new_game(), absent=[(0, "crash")])
    assert (dealer.seated(), dealer.seat) == ([1, 2], 1)
    assert dealer.opening(1, list("abc"), 0, TimeLimits(1, 1)).hand_sizes == [2, 2, 2]
    assert dealer.request(1, 1).events == [Forfeited(0, "crash"), Played(0, "A", 1)]
