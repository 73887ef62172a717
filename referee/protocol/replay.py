"""Play a recorded game through the dealer again, for everything that shows or checks one."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import msgspec

from referee.protocol.dealer import Dealer
from referee.protocol.messages import Challenge, ChallengeReply, Notice, Play, PlayReply, TimeLimits
from referee.rules.cards import Card, unpack
from referee.rules.deal import Deal
from referee.rules.events import Called, Event, ForfeitReason, Foul, FoulReason
from referee.rules.game import Game, IllegalPlay
from referee.rules.record import Forfeit, GameRecord, Tally
from referee.rules.variants import Rules

_Move: TypeAlias = PlayReply | ChallengeReply | ForfeitReason
_CALL, _PASS = ChallengeReply(0, True), ChallengeReply(0, False)


class Mismatch(Exception):
    """A `Mismatch` is raised for a record that is not what the deal and the rules give."""


class Step(msgspec.Struct):
    """A `Step` is one turn with its secrets. `hands` and the pile sizes are as the turn left them."""

    player: int
    # The required rank.
    rank: str
    cards: list[Card]
    # As announced. The rank is "?" if the bot said something that is no rank.
    count: int
    announced_rank: str
    lie: bool
    # The bot lied although it held the required rank.
    chosen_lie: bool
    foul: FoulReason | None
    caller: int | None
    taker: int | None
    # The true cards that `taker` picked up: the pile, or those drawn instead.
    taken: list[Card]
    drew: bool
    stand_in: bool
    # The play emptied the player's hand, and was no foul.
    last: bool
    # The seats that were asked whether they call, in order, and those of them that did not forfeit.
    asked: list[int]
    answered: list[int]
    # The seats that were asked and noticed a hidden card.
    noticed: list[int]
    # What the table saw, starting with any forfeit since the previous turn.
    events: list[Event]
    hands: list[list[Card]]
    pile: int
    announced_pile: int


class Replay(msgspec.Struct):
    """A `Replay` is a whole game, turn by turn. `closing_events` are forfeits after the last turn."""

    hands: list[list[Card]]
    first: int
    steps: list[Step]
    closing_events: list[Event]
    places: list[int]
    stopped: bool


class Exchange(msgspec.Struct, gc=False):
    """An `Exchange` is a message to one seat, with the seat's `reply` or its `forfeit` if it was asked."""

    seat: int
    message: Notice | Play | Challenge
    # Counted from 1; 0 for a notice.
    turn: int = 0
    reply: PlayReply | ChallengeReply | None = None
    forfeit: ForfeitReason | None = None


class MessageDetails(msgspec.Struct):
    """A `MessageDetails` holds what a game's messages say beyond its record. Lists go by seat."""

    names: list[str]
    seeds: Sequence[int]
    limits: TimeLimits
    first_ids: Sequence[int]
    # The opener's forfeit at its first request leaves the same record as that of a bot that never started.
    opener_started: bool


def replay(record: GameRecord, rules: Rules, deal: Deal, tallies: Sequence[Tally] | None = None) -> Replay:
    """Replay `record`, and raise `Mismatch` unless it is exactly a whole, legal game on `deal`."""
    game = Game(rules, deal, tallies)
    watcher = _Watcher(game)
    dealer = _dealer(record, game, after_turn=watcher.note_turn)
    for seat, _ in _moves(record, dealer):
        if dealer.calling:
            watcher.asked.append(seat)
    closing = game.public.events[watcher.told :]
    return Replay(deal.hands, deal.first, watcher.steps, closing, record.places, record.stopped)


def exchanges(record: GameRecord, rules: Rules, deal: Deal, details: MessageDetails) -> list[Exchange]:
    """Return every message of the game, in order.

    The clock is not recorded, so each request shows the full time.
    """
    dealer = _dealer(record, Game(rules, deal), details.opener_started)
    limits, ids = details.limits, list(details.first_ids)
    sent = [
        Exchange(seat, dealer.opening(seat, details.names, details.seeds[seat], limits))
        for seat in dealer.seated()
    ]
    for seat, move in _moves(record, dealer):
        request = dealer.request(ids[seat], limits.move_ms + limits.bank_ms)
        request.hand, request.hand_sizes = request.hand.copy(), request.hand_sizes.copy()
        ids[seat] += 1
        turn = dealer.turn
        if isinstance(move, str):
            sent.append(Exchange(seat, request, turn, forfeit=move))
        else:
            sent.append(Exchange(seat, request, turn, msgspec.structs.replace(move, id=request.id)))
    return sent + [Exchange(seat, dealer.closing(seat)) for seat in dealer.seated()]


def _dealer(
    record: GameRecord, game: Game, opener_started: bool = False, after_turn: Callable[[], None] | None = None
) -> Dealer:
    def is_absent(forfeit: Forfeit) -> bool:
        return not forfeit.turns and not (opener_started and forfeit.seat == record.first)

    if not all(0 <= forfeit.seat < len(game.hands) for forfeit in record.forfeits):
        raise Mismatch("a seat that does not exist forfeits")
    return Dealer(game, [(f.seat, f.reason) for f in record.forfeits if is_absent(f)], after_turn)


def _moves(record: GameRecord, dealer: Dealer) -> Iterator[tuple[int, _Move]]:
    """Take `dealer` through the record, and yield each seat's move just before it is made."""
    game = dealer.game
    forfeits = {(f.seat, f.turns, f.calling): f.reason for f in record.forfeits}
    move: _Move
    while (seat := dealer.seat) is not None:
        played, calling, number = len(game.turns), dealer.calling, dealer.turn
        try:
            if forfeits and (reason := forfeits.get((seat, played, calling))):
                yield seat, reason
                dealer.forfeit(seat, reason)
                continue
            if number > len(record.turns):
                raise Mismatch("it breaks off before its end")
            if calling:
                move = _CALL if record.turns[played - 1].caller == seat else _PASS
            else:
                turn = record.turns[played]
                move = PlayReply(0, unpack(turn.cards), turn.rank, turn.count)
            yield seat, move
            dealer.answer(seat, move)
        except (IllegalPlay, IndexError) as error:
            raise Mismatch(f"turn {number} is impossible: {error}") from None
    if len(record.turns) > len(game.turns):
        raise Mismatch(f"it goes on after ending at turn {len(game.turns)}")
    replayed = dealer.record()
    for field in record.__struct_fields__:
        if getattr(record, field) != getattr(replayed, field):
            raise Mismatch(f"its '{field}' is not what the seed and the rules give")


class _Watcher:
    """A `_Watcher` writes down each turn as it ends."""

    def __init__(self, game: Game) -> None:
        self.steps: list[Step] = []
        self.told = 0
        self.asked: list[int] = []
        self._game = game
        # As the previous turn left them.
        self._player, self._rank = game.public.player, game.public.rank
        self._pile: list[Card] = []
        self._chosen_lies = [tally.chosen_lies for tally in game.tallies]

    def note_turn(self) -> None:
        game, player, turn = self._game, self._player, self._game.turns[-1]
        events = game.public.events[self.told :]
        cards = unpack(turn.cards)
        foul, taker = None, None
        for event in events:
            if isinstance(event, Foul):
                foul, taker = event.reason, event.player
            elif isinstance(event, Called):
                taker = event.taker
        chosen_lies = game.tallies[player].chosen_lies
        answered = [seat for seat in self.asked if seat not in game.forfeited]
        step = Step(
            player=player,
            rank=self._rank,
            cards=cards,
            count=len(cards) if turn.count is None else turn.count,
            announced_rank=turn.rank or self._rank,
            lie=not foul and game.lie,
            chosen_lie=chosen_lies > self._chosen_lies[player],
            foul=foul,
            caller=turn.caller,
            taker=taker,
            taken=[] if taker is None else unpack(turn.drawn) or self._pile + cards,
            drew=bool(turn.drawn),
            stand_in=player in game.forfeited,
            last=not foul and game.public.last,
            asked=self.asked,
            answered=answered,
            noticed=[seat for seat in answered if game.views[seat].noticed],
            events=events,
            hands=[hand.copy() for hand in game.hands],
            pile=len(game.pile),
            announced_pile=game.public.pile,
        )
        self.steps.append(step)
        self.told += len(events)
        self.asked = []
        self._chosen_lies[player] = chosen_lies
        self._player, self._rank, self._pile = game.public.player, game.public.rank, game.pile.copy()
