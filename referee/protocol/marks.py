"""Find the turns of a recorded game at which one seat showed a habit."""

import msgspec

from referee.protocol.habits import DISCARDS_NEEDED_CARD, HABITS, Habit, Move, mended
from referee.protocol.knowledge import Knowledge
from referee.protocol.messages import Challenge, GameStart, Play, PlayReply, TimeLimits
from referee.protocol.replay import Exchange, MessageDetails
from referee.rules.cards import Card


class Mark(msgspec.Struct):
    """A `Mark` is a move that shows a habit."""

    turn: int
    habit: Habit
    mended: Move
    # A card that this move gave up and the mended move keeps, and the turn at which the seat then lacked it.
    needed: tuple[Card, int] | None = None


def blank_details(seats: int) -> MessageDetails:
    """Return details that will do for marking, since no habit looks at names, seeds, ids or the clock."""
    return MessageDetails([""] * seats, [0] * seats, TimeLimits(0, 0), [1] * seats, opener_started=False)


def find_marks(sent: list[Exchange], seat: int) -> list[Mark]:
    """Return the seat's marks in order of turn. `sent` holds the messages of one game."""
    own = [exchange for exchange in sent if exchange.seat == seat]
    if not own or not isinstance(own[0].message, GameStart):
        return []
    knows = Knowledge(own[0].message)
    marks = []
    # By rank: the latest card of it that was given up too soon, since the seat last had to play that rank.
    given_up: dict[str, tuple[Mark, Card]] = {}
    for exchange in own:
        request, move = exchange.message, exchange.reply
        if not isinstance(request, Play | Challenge) or move is None:
            continue
        knows.hear(request.events)
        if isinstance(request, Play) and request.rank in given_up:
            mark, card = given_up.pop(request.rank)
            if not mark.needed and all(held[0] != request.rank for held in request.hand):
                mark.needed = card, exchange.turn
        for habit in HABITS.values():
            if better := mended(habit, knows, request, move):
                marks.append(mark := Mark(exchange.turn, habit, better))
                if habit is DISCARDS_NEEDED_CARD:
                    given_up |= {card[0]: (mark, card) for card in _kept_by(better, move)}
        if isinstance(move, PlayReply):
            knows.put_down(move.cards)
    return marks


def _kept_by(better: Move, move: Move) -> list[Card]:
    assert isinstance(better, PlayReply)
    assert isinstance(move, PlayReply)
    return [card for card in move.cards if card[0] not in {other[0] for other in better.cards}]
