"""List the habits that a review looks for: how to see each, the mended move, and the advice.

A habit is given only one seat's messages and moves, so it cannot depend on a card that the seat did not see.
Each holds in every variant of the rules.
"""

from collections.abc import Callable
from typing import TypeAlias

import msgspec

from referee.protocol.knowledge import Knowledge
from referee.protocol.messages import Challenge, ChallengeReply, Play, PlayReply
from referee.rules.cards import Card, sort_cards

SMALL_PILE = 9

Move: TypeAlias = PlayReply | ChallengeReply


class PlayHabit(msgspec.Struct, frozen=True):
    """A `PlayHabit` is a way of choosing cards."""

    id: str
    # What the bot does, as the end of a sentence that starts with "It".
    sign: str
    advice: str
    # Return the mended play, or None if this play does not show the habit.
    mend: Callable[[Knowledge, Play, PlayReply], PlayReply | None]


class CallHabit(msgspec.Struct, frozen=True):
    """A `CallHabit` is a way of answering claims. The mended move is the other answer."""

    id: str
    sign: str
    advice: str
    shows: Callable[[Knowledge, Challenge, bool], bool]


Habit: TypeAlias = PlayHabit | CallHabit


def _true(cards: list[Card], turn: Play) -> list[Card]:
    return [card for card in cards if card[0] == turn.rank]


def _lie_with_cards_needed_last(knows: Knowledge, turn: Play, play: PlayReply) -> PlayReply | None:
    given = knows.needed_last(play.cards, turn.rank)
    if not given:
        return None
    best = knows.needed_last(turn.hand, turn.rank)[: len(given)]
    if [card[0] for card in given] == [card[0] for card in best]:
        return None
    return PlayReply(play.id, sort_cards(_true(play.cards, turn) + best), count=play.count)


def _pad(knows: Knowledge, turn: Play, play: PlayReply) -> PlayReply | None:
    if len(play.cards) > 1 or turn.pile > SMALL_PILE or play.cards != _true(turn.hand, turn):
        return None
    spare = knows.needed_last(turn.hand, turn.rank)
    # A play that empties the hand is sure to be called.
    return PlayReply(play.id, sort_cards([*play.cards, spare[0]])) if len(spare) > 1 else None


def _play_all_true_cards(knows: Knowledge, turn: Play, play: PlayReply) -> PlayReply | None:
    true = _true(turn.hand, turn)
    if len(_true(play.cards, turn)) == len(true):
        return None
    padding = knows.needed_last(play.cards, turn.rank)[: max(0, len(play.cards) - len(true))]
    return PlayReply(play.id, sort_cards(true + padding), count=play.count if padding else None)


def _lie_small(knows: Knowledge, turn: Play, play: PlayReply) -> PlayReply | None:
    false, size = knows.needed_last(play.cards, turn.rank), len(play.cards)
    is_big = size > knows.copies // 2 or size == len(turn.hand) > 1
    return PlayReply(play.id, _true(play.cards, turn) or false[:1]) if false and is_big else None


def _misses_provable_lie(knows: Knowledge, claim: Challenge, called: bool) -> bool:
    return not called and not knows.would_win(claim) and knows.hand_disproves(claim)


def _forgets_seen_cards(knows: Knowledge, claim: Challenge, called: bool) -> bool:
    if called or knows.would_win(claim) or knows.hand_disproves(claim):
        return False
    return knows.memory_disproves(claim)


def _calls_on_a_hunch(knows: Knowledge, claim: Challenge, called: bool) -> bool:
    return called and not claim.last and not knows.memory_disproves(claim)


def _lets_last_play_pass(knows: Knowledge, claim: Challenge, called: bool) -> bool:
    return not called and knows.would_win(claim)


DISCARDS_NEEDED_CARD = PlayHabit(
    "discards-needed-card",
    "lies with a card that it needs sooner than one that it keeps",
    "Work out which ranks your own next turns will ask for: the rank goes up by one for each player. "
    "When you lie, give up the card that you will need last.",
    _lie_with_cards_needed_last,
)
_TABLE: tuple[Habit, ...] = (
    DISCARDS_NEEDED_CARD,
    PlayHabit(
        "never-pads",
        "plays one true card on a small pile, and adds no false card",
        f"When you have just one true card and the pile has at most {SMALL_PILE} cards, also put down the "
        "card that you will need last. Do not do this if it would empty your hand.",
        _pad,
    ),
    PlayHabit(
        "holds-back-true-cards",
        "keeps a card of the required rank in its hand",
        "Put down every card that you have of the required rank. "
        "That rank will not come back to you for thirteen of your turns.",
        _play_all_true_cards,
    ),
    PlayHabit(
        "lies-too-big",
        "lies with more than half as many cards as a rank has, or with its whole hand",
        "A big claim is easy to disprove, and a play that empties your hand will be called. "
        "Play only your true cards instead, or a single card if you have none.",
        _lie_small,
    ),
    CallHabit(
        "misses-provable-lie",
        "lets a claim pass that its own hand, or a hidden card that it noticed, proves false",
        "Add the claimed cards to the cards of that rank in your hand. "
        "Call if that makes more than the game has, or if you noticed a hidden card.",
        _misses_provable_lie,
    ),
    CallHabit(
        "forgets-seen-cards",
        "lets a claim pass that the cards it has seen prove false",
        "Remember the cards that you put on the pile, the cards that a call shows, and who picks them up. "
        "Call when a claim needs more cards of its rank than are left.",
        _forgets_seen_cards,
    ),
    CallHabit(
        "calls-on-a-hunch",
        "calls a claim that it cannot prove false",
        "A wrong call gives you the whole pile, while a right call helps your rivals as much as you. "
        "Call only when you can prove the lie, or when the play empties a hand.",
        _calls_on_a_hunch,
    ),
    CallHabit(
        "lets-last-play-pass",
        "lets a play pass that empties a rival's hand",
        'If nobody calls a play that empties a hand, that player wins. Always call when "last" is true.',
        _lets_last_play_pass,
    ),
)
HABITS = {habit.id: habit for habit in _TABLE}


def mended(habit: Habit, knows: Knowledge, request: Play | Challenge, move: Move) -> Move | None:
    """Return the mended move, or None if `move` does not show the habit.

    The move must be legal, with its cards spelt as in a request. A foul shows no habit.
    """
    match habit, request, move:
        case PlayHabit(), Play(), PlayReply() if not knows.is_foul(request, move):
            return habit.mend(knows, request, move)
        case CallHabit(), Challenge(), ChallengeReply() if habit.shows(knows, request, move.call):
            return ChallengeReply(move.id, not move.call)
    return None
