"""Plays a recorded game through the rules again, for everything that shows or checks one."""

from collections.abc import Sequence

import msgspec

from referee.rules.cards import Card, unpack
from referee.rules.deal import Deal
from referee.rules.events import Event, Foul, FoulReason
from referee.rules.game import Game, IllegalPlay
from referee.rules.record import GameRecord, Tally, Turn
from referee.rules.settings import Rules
from referee.rules.view import stand_in_play


class Mismatch(Exception):
    """The record is not what the deal and the rules give."""


class Step(msgspec.Struct):
    """One turn with its secrets. `hands` and the pile sizes are as the turn left them."""

    player: int
    # The required rank.
    rank: str
    cards: list[Card]
    # As announced. The rank is "?" if the bot said something that is no rank.
    count: int
    announced_rank: str
    lie: bool
    foul: FoulReason | None
    caller: int | None
    taker: int | None
    # The true cards that `taker` picked up: the pile, or those drawn instead.
    taken: list[Card]
    drew: bool
    stand_in: bool
    # The seats that were asked and noticed a hidden card.
    noticed: list[int]
    # What the table saw, starting with any forfeit since the previous turn.
    events: list[Event]
    hands: list[list[Card]]
    pile: int
    announced_pile: int


class Replay(msgspec.Struct):
    """`closing_events` are forfeits after the last turn."""

    hands: list[list[Card]]
    first: int
    steps: list[Step]
    closing_events: list[Event]
    places: list[int]
    stopped: bool


def replay(record: GameRecord, rules: Rules, deal: Deal, tallies: Sequence[Tally] | None = None) -> Replay:
    """Raises `Mismatch` unless `record` is exactly a whole, legal game on `deal`."""
    game = Game(rules, deal, tallies)
    steps: list[Step] = []
    told = 0
    try:
        for turn in record.turns:
            _apply_forfeits(game, record, calling=False)
            if game.over:
                raise Mismatch(f"it goes on after ending at turn {len(steps)}")
            steps.append(_step(game, record, turn, told))
            told = len(game.public.events)
        _apply_forfeits(game, record, calling=False)
    except (IllegalPlay, IndexError, ValueError) as error:
        raise Mismatch(f"turn {len(steps) + 1} is impossible: {error}") from None
    if not game.over:
        raise Mismatch("it breaks off before its end")
    replayed = game.record()
    for field in record.__struct_fields__:
        if getattr(record, field) != getattr(replayed, field):
            raise Mismatch(f"its '{field}' is not what the seed and the rules give")
    return Replay(deal.hands, deal.first, steps, game.public.events[told:], record.places, record.stopped)


def _apply_forfeits(game: Game, record: GameRecord, calling: bool) -> None:
    for forfeit in record.forfeits:
        if forfeit.turns == len(game.turns) and forfeit.calling == calling:
            game.forfeit(forfeit.seat, forfeit.reason)


def _step(game: Game, record: GameRecord, turn: Turn, told: int) -> Step:
    player, rank, cards = game.public.player, game.public.rank, unpack(turn.cards)
    stand_in = player in game.forfeited
    if stand_in and cards != stand_in_play(game.views[player]):
        raise Mismatch(f"turn {len(game.turns) + 1} is not the stand-in's play")
    pile = game.pile + cards
    noticed: list[int] = []
    taker: int | None = player
    stands = game.play(cards, turn.rank, turn.count)
    if stands:
        _apply_forfeits(game, record, calling=True)
        for seat in game.callers[player]:
            if game.views[seat].noticed:
                noticed.append(seat)
            if seat == turn.caller:
                break
        taker = None if turn.caller is None else player if game.lie else turn.caller
        if not game.over:
            game.settle(turn.caller)
    events = game.public.events[told:]
    return Step(
        player=player,
        rank=rank,
        cards=cards,
        count=len(cards) if turn.count is None else turn.count,
        announced_rank=turn.rank or rank,
        lie=stands and game.lie,
        foul=next((event.reason for event in events if isinstance(event, Foul)), None),
        caller=turn.caller,
        taker=taker,
        taken=[] if taker is None else unpack(turn.drawn) or pile,
        drew=bool(turn.drawn),
        stand_in=stand_in,
        noticed=noticed,
        events=events,
        hands=[hand.copy() for hand in game.hands],
        pile=len(game.pile),
        announced_pile=game.public.pile,
    )
