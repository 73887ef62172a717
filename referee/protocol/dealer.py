"""Step one game: say which seat must answer which message, and take the answer. This does no I/O.

    dealer = Dealer(game)
    # Send each seat in `dealer.seated()` its `opening`.
    while (seat := dealer.seat) is not None:
        dealer.answer(seat, reply_to(dealer.request(id, time_ms)))  # or: dealer.forfeit(seat, reason)
    # Send each seat in `dealer.seated()` its `closing`, and keep `dealer.record()`.

Messages are made only from a seat's view, and share lists with the game: use them at once, or copy them.
"""

from collections.abc import Callable, Iterable, Iterator

from referee.protocol.limits import NOTE_CHARACTERS, NOTE_CHARACTERS_PER_GAME
from referee.protocol.messages import (
    Challenge,
    ChallengeReply,
    GameEnd,
    GameStart,
    Play,
    PlayReply,
    Reply,
    TimeLimits,
)
from referee.rules.events import ForfeitReason
from referee.rules.game import Game, OutOfOrder
from referee.rules.record import GameRecord
from referee.rules.view import stand_in_play


class Dealer:
    def __init__(
        self,
        game: Game,
        absent: Iterable[tuple[int, ForfeitReason]] = (),
        after_turn: Callable[[], None] | None = None,
    ) -> None:
        """Start the game. The `absent` seats forfeit at once, and `after_turn` is called after each turn."""
        if game.turns:
            raise OutOfOrder("the game has already begun")
        self.game = game
        # The seat that must answer; None once the game is over.
        self.seat: int | None = None
        # Whether it is asked to call, rather than to play.
        self.calling = False
        # By seat and turn: the notes that came with replies. No message is made from them.
        self.notes: dict[int, dict[int, str]] = {}
        self._noted: dict[int, int] = {}
        self._after_turn = after_turn
        self._public, self._views = game.public, game.views
        # By seat: how many events it has been sent.
        self._told = [0] * len(game.views)
        self._places: list[int] = []
        self._callers: Iterator[int] = iter(())
        for seat, reason in absent:
            game.forfeit(seat, reason)
        self._first = game.public.player
        self._dealt = [(view.hand.copy(), view.hand_sizes.copy()) for view in game.views]
        self._begin_turn()

    @property
    def turn(self) -> int:
        """This is the number of the turn that the dealer is asking about, counted from 1."""
        played = len(self.game.turns)
        return played if self.calling else played + 1

    def seated(self) -> list[int]:
        """Return the seats that have not forfeited."""
        return [seat for seat in range(len(self._views)) if seat not in self.game.forfeited]

    def opening(self, seat: int, names: list[str], seed: int, limits: TimeLimits) -> GameStart:
        hand, sizes = self._dealt[seat]
        return GameStart(seat, names, self._first, hand, sizes, seed, self.game.rules, limits)

    def request(self, id: int, time_ms: int) -> Play | Challenge:
        """Return the message that `seat` must answer.

        The caller supplies the id and the time, because a bot's ids and clock outlast a game.
        """
        seat, public = self.seat, self._public
        if seat is None:
            raise OutOfOrder("the game is over")
        view, events = self._views[seat], public.events[self._told[seat] :]
        # This runs for every decision, and positional arguments are quicker.
        if self.calling:
            return Challenge(
                id, seat, public.player, public.rank, public.count, public.last, view.hand,
                view.hand_sizes, public.pile, public.turns_left, time_ms, events, view.noticed,
            )  # fmt: skip
        return Play(
            id, seat, public.rank, view.hand, view.hand_sizes, public.pile, public.turns_left, time_ms, events
        )

    def answer(self, seat: int, reply: Reply) -> None:
        """Take the seat's reply. Raise `IllegalPlay`, and play nothing, if it cannot play those cards."""
        if seat != self.seat:
            raise self._out_of_order(seat)
        heard = len(self._public.events)
        if self.calling:
            if type(reply) is not ChallengeReply:
                raise OutOfOrder(f"seat {seat} was asked whether it calls")
            if reply.note:
                self._keep_note(seat, reply.note)
            if not reply.call and (following := next(self._callers, None)) is not None:
                self.seat = following
            else:
                self.game.settle(seat if reply.call else None)
                self._end_turn()
        else:
            if type(reply) is not PlayReply:
                raise OutOfOrder(f"seat {seat} was asked to play")
            if reply.note:
                self._keep_note(seat, reply.note)
            if self.game.play(reply.cards, reply.rank, reply.count):
                self._offer_calls()
            else:
                self._end_turn()
        self._told[seat] = heard

    def forfeit(self, seat: int, reason: ForfeitReason) -> None:
        """Make the seat that was asked forfeit, in place of an answer."""
        if seat != self.seat:
            raise self._out_of_order(seat)
        self.game.forfeit(seat, reason)
        if not self.calling:
            self._begin_turn()
        elif self.game.over:
            self._end_turn()
        else:
            self.answer(seat, ChallengeReply(0, False))

    def closing(self, seat: int) -> GameEnd:
        self._require_over()
        self._places = self._places or self.game.places()
        return GameEnd(self._places, self._public.events[self._told[seat] :])

    def record(self) -> GameRecord:
        self._require_over()
        return self.game.record()

    def _keep_note(self, seat: int, note: str) -> None:
        used = self._noted.get(seat, 0)
        if kept := note[: min(NOTE_CHARACTERS, NOTE_CHARACTERS_PER_GAME - used)]:
            self.notes.setdefault(seat, {})[self.turn] = kept
            self._noted[seat] = used + len(kept)

    def _begin_turn(self) -> None:
        game, player = self.game, self._public.player
        self.calling = False
        if game.over:
            self.seat = None
        elif player in game.forfeited:
            game.play(stand_in_play(self._views[player]))
            self._offer_calls()
        else:
            self.seat = player

    def _offer_calls(self) -> None:
        # While the game goes on, two seats are still in it, so somebody can always be asked.
        self._callers = iter(self.game.callers[self._public.player])
        self.seat, self.calling = next(self._callers), True

    def _end_turn(self) -> None:
        if self._after_turn:
            self._after_turn()
        self._begin_turn()

    def _require_over(self) -> None:
        if self.seat is not None:
            raise OutOfOrder(f"the game is not over: seat {self.seat} must answer")

    def _out_of_order(self, seat: int) -> OutOfOrder:
        due = "the game is over" if self.seat is None else f"seat {self.seat} must answer"
        return OutOfOrder(f"seat {seat} was not asked: {due}")
