"""Habits are seen only where they are, only from what the seat knew, and in every variant."""

import random

import msgspec
import pytest

from referee.protocol.dealer import Dealer
from referee.protocol.habits import HABITS, PlayHabit
from referee.protocol.marks import blank_details, find_marks
from referee.protocol.messages import Challenge, Play
from referee.protocol.replay import exchanges
from referee.rules.cards import sort_cards, unpack
from referee.rules.game import Game
from referee.rules.variants import Rules
from tests.in_process import sample
from tests.planted import Planted, marks_of, messages_of, play_mended

SHORT = Rules(max_turns=120)
VARIANTS = [
    (4, SHORT),
    (2, SHORT),
    (5, Rules(max_turns=120, play_on=True, decks=2)),
    (3, Rules(max_turns=120, honest_count=False)),
    (10, Rules(max_turns=120, play_on=True)),
]


def table(bot, seats=4):
    others = [Planted("lies-too-big"), sample("random"), sample("bluffer")]
    return [bot, *others[: seats - 1], *(sample("honest") for _ in range(seats - 4))]


def habits_in(game):
    return {mark.habit.id for mark in marks_of(game)}


@pytest.mark.parametrize(("seats", "rules"), VARIANTS)
def test_a_sound_bot_gets_no_mark(seats, rules):
    for key in range(6):
        assert habits_in(play_mended(table(Planted(), seats), bytes([key]), rules=rules)) == set()


@pytest.mark.parametrize("habit", HABITS)
def test_a_planted_habit_is_marked_and_mending_it_is_the_same_as_fixing_the_code(habit):
    seen = set()
    for key in (bytes([number]) for number in range(12)):
        seen |= habits_in(play_mended(table(Planted(habit)), key, rules=SHORT))
        # A bot whose play is replaced remembers the wrong cards, so it must not use its memory.
        others = ["forgets-seen-cards"] if isinstance(HABITS[habit], PlayHabit) else []
        mended = play_mended(table(Planted(habit, *others)), key, habit, SHORT)
        assert habit not in habits_in(mended)
        # The fixed bot may pad the true cards, which the mended move does not do.
        if habit != "holds-back-true-cards":
            assert mended.record() == play_mended(table(Planted(*others)), key, rules=SHORT).record()
    assert seen == {habit}


@pytest.mark.parametrize(("seats", "rules"), VARIANTS)
def test_every_mended_move_is_legal_and_every_proof_is_true(seats, rules):
    for number, habit in enumerate(HABITS):
        game = play_mended(table(sample("random"), seats), bytes([number]), habit, rules)
        assert (game.forfeits, game.tallies[0].fouls) == ([], 0)
        assert habit not in habits_in(game)
        asked = {each.turn: each.message for each in messages_of(game) if each.seat == 0}
        for mark in marks_of(game):
            if mark.habit.id in ("misses-provable-lie", "forgets-seen-cards"):
                claim, cards = asked[mark.turn], unpack(game.turns[mark.turn - 1].cards)
                assert len(cards) != claim.count or any(card[0] != claim.rank for card in cards)


def reshuffled(game, chance):
    """Return the game up to its first call, with other cards wherever seat 0 saw none, and its length."""
    turns = next(
        (number for number, turn in enumerate(game.turns) if turn.caller is not None), len(game.turns)
    )
    unseen = [card for hand in game.deal.hands[1:] for card in hand]
    other = dict(zip(unseen, chance.sample(unseen, len(unseen)), strict=True))
    hands = [sort_cards(other.get(card, card) for card in hand) for hand in game.deal.hands]
    twin = Game(game.rules, msgspec.structs.replace(game.deal, hands=hands))
    dealer = Dealer(twin)
    for exchange in (each for each in messages_of(game) if 0 < each.turn <= turns):
        reply = exchange.reply
        if isinstance(exchange.message, Play):
            reply = msgspec.structs.replace(reply, cards=[other.get(card, card) for card in reply.cards])
        dealer.answer(exchange.seat, reply)
    while dealer.seat is not None:
        dealer.forfeit(dealer.seat, "crash")
    return twin, turns


def test_reshuffling_the_cards_that_a_seat_could_not_see_changes_no_mark():
    compared = []
    for key in range(30):
        careless = Planted(*(habit for habit in HABITS if habit != "calls-on-a-hunch"))
        bots = [
            careless,
            *(Planted("misses-provable-lie", "forgets-seen-cards", "lies-too-big") for _ in range(3)),
        ]
        game = play_mended(bots, bytes([key]), rules=SHORT)
        twin, turns = reshuffled(game, random.Random(key))
        assert twin.deal.hands[1:] != game.deal.hands[1:]
        sent = exchanges(twin.record(), twin.rules, twin.deal, blank_details(4))
        before, after = (
            [(mark.turn, mark.habit.id, mark.mended) for mark in marks if mark.turn <= turns]
            for marks in (marks_of(game), find_marks(sent, 0))
        )
        assert before == after
        compared += [habit for _, habit, _ in before]
    assert len(set(compared)) >= 5


def test_a_discarded_card_is_traced_to_the_turn_that_lacked_it():
    traced = 0
    for key in range(10):
        game = play_mended(table(Planted("discards-needed-card")), bytes([key]), rules=SHORT)
        asked = {each.turn: each.message for each in messages_of(game) if each.seat == 0}
        for mark in (mark for mark in marks_of(game) if mark.needed):
            card, turn = mark.needed
            assert card in unpack(game.turns[mark.turn - 1].cards)
            assert turn > mark.turn
            assert not isinstance(asked[turn], Challenge)
            assert asked[turn].rank == card[0] not in [held[0] for held in asked[turn].hand]
            traced += 1
    assert traced
