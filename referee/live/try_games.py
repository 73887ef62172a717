"""Play the games of a try or a review for one turn, in a worker."""

import contextlib
import time
from collections.abc import Callable, Sequence

import msgspec

from referee.cancelling import check_cancelled
from referee.match.lineup import Lineup
from referee.match.series import run_match
from referee.match.table import DealInPlay
from referee.protocol.dealer import Dealer
from referee.protocol.messages import Challenge, Notice, Play, Reply
from referee.results.job import Batch, MatchJob
from referee.rules.record import Tally
from referee.runtime.program import Program
from referee.runtime.supervisor import Supervisor
from referee.text import shorten

MOVE_CHARACTERS = 2000
GAME_CHARACTERS = 20_000


class PrintedBatch(Batch):
    """A `PrintedBatch` holds one game, with what the bot at position 0 printed at each turn."""

    prints: dict[int, str] = msgspec.field(default_factory=dict)


class _TurnIsOver(Exception):
    pass


class _PrintingPlayer:
    """A `_PrintingPlayer` is the bot at position 0, whose log is read after each of its replies."""

    dealer: Dealer

    def __init__(self, lineup: Lineup) -> None:
        self._bots = lineup.bots
        self._room = GAME_CHARACTERS
        self.prints: dict[int, str] = {}

    @property
    def next_id(self) -> int:
        return self._bots[0].next_id

    @property
    def time_ms(self) -> int:
        return self._bots[0].time_ms

    def tell(self, message: Notice) -> None:
        self._bots[0].tell(message)

    def ask(self, request: Play | Challenge) -> Reply:
        # After a fault, what the bot printed stays in its log.
        reply, process = self._bots[0].ask(request), self._bots[0].process
        process.read_stderr()
        if (text := process.log.take().rstrip()) and self._room > 0:
            text = shorten(text, MOVE_CHARACTERS)
            self._room -= len(text)
            if self._room <= 0:
                text += "\n[The prints of later moves in this game are left out.]"
            self.prints[self.dealer.turn] = text
        return reply


def shift_of(deal: int, seats: int) -> int:
    """Return the shift of a try's game, which moves the draft round the table."""
    return deal % seats


def play_with_prints(
    job: MatchJob,
    programs: Sequence[Program],
    seconds: float,
    deliver: Callable[[Batch], None],
    supervisor: Supervisor,
) -> None:
    """Play until the job is done, or up to the end of the game in which `seconds` run out."""
    aliases = job.aliases()
    with Lineup(programs, job.limits, supervisor, job.timeouts) as lineup:
        for deal in range(job.start, job.stop):
            batch, player = (
                PrintedBatch(job.match, deal, [Tally() for _ in programs]),
                _PrintingPlayer(lineup),
            )
            shifted = msgspec.structs.replace(job, shift=shift_of(deal, len(programs)))
            in_play = DealInPlay(shifted, deal, aliases, lineup, {0: player}, batch.tallies)
            player.dealer, started = in_play.dealer, time.monotonic()
            in_play.play()
            in_play.finish_into(batch, last=deal + 1 == job.stop)
            batch.prints = player.prints
            check_cancelled()
            deliver(batch)
            seconds -= time.monotonic() - started
            if seconds <= 0:
                return


def play_plainly(
    job: MatchJob,
    programs: Sequence[Program],
    seconds: float,
    deliver: Callable[[Batch], None],
    supervisor: Supervisor,
) -> None:
    """Play an ordinary match until it is done, or up to the end of the batch in which `seconds` run out."""

    def take(batch: Batch | str) -> None:
        nonlocal seconds
        assert isinstance(batch, Batch)
        deliver(batch)
        seconds -= batch.seconds
        if seconds <= 0:
            raise _TurnIsOver

    with contextlib.suppress(_TurnIsOver):
        run_match(job, programs, take, supervisor)
