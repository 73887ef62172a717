"""Share the machine among tries in short turns, after the checks of uploads and before the ladder."""

import itertools
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

import trio
from msgspec.structs import replace

from referee.entries.snapshot import Snapshot
from referee.errors import only_first_error
from referee.live.check_slots import CheckSlots
from referee.live.try_games import play_plainly
from referee.protocol.limits import Limits
from referee.results.job import Batch, MatchJob
from referee.runners.local import LocalRunner
from referee.runners.runner import Admitted, Deliver
from referee.tournament.context import RunContext

T = TypeVar("T")

# A turn that takes longer than this goes on in a slow slot, and no longer holds up the others.
_QUICK_SECONDS = 4
# Each turn starts its bots afresh, so short ones are wasteful. But everyone should soon see a first game.
_FIRST_TURN_SECONDS, _TURN_SECONDS = 0.05, 1.5
# The ladder plays a match after this long even so, or a busy class would never see a rating.
LADDER_WAIT_SECONDS = 20


class OutOfTime(Exception):
    """`OutOfTime` says that a try has used all the time that it may have."""


class Turns:
    """`Turns` go to whoever has waited longest, but first to those who have not yet seen a game."""

    def __init__(self, lanes: int, uploads: CheckSlots) -> None:
        self._lanes, self._uploads = lanes, uploads
        self._changed = uploads.changed
        self._slots = CheckSlots(lanes, _QUICK_SECONDS, self._changed)
        self._waiting: set[tuple[bool, int]] = set()
        self._tickets = itertools.count()

    @property
    def has_queue(self) -> bool:
        return bool(self._waiting)

    async def take(self, has_played: bool, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work` in a turn. Slow work may be started twice."""
        self._waiting.add(ticket := (has_played, next(self._tickets)))
        try:
            await self._changed.until(lambda: self._has_free_lane() and ticket == min(self._waiting))
        finally:
            self._waiting.remove(ticket)
            self._changed.send()
        with only_first_error():
            return await self._slots.run(work, lambda: None)

    async def make_way(self) -> None:
        """Wait until no try wants the machine."""
        with trio.move_on_after(LADDER_WAIT_SECONDS):
            await self._changed.until(lambda: not (self._waiting or self._slots.quick_in_use))

    def _has_free_lane(self) -> bool:
        # An upload's check never waits for a lane, and it has a core to itself once a turn has ended.
        return self._uploads.quick_in_use + self._slots.quick_in_use < self._lanes


class TurnRunner:
    """A `TurnRunner` is the `Runner` of one try. It takes one turn at a time, for `seconds` in all."""

    slots = parallel = 1

    def __init__(
        self,
        turns: Turns,
        context: RunContext,
        seconds: float,
        on_turn: Callable[[], None] = lambda: None,
    ) -> None:
        self._turns, self._pool, self._on_turn = turns, context.pool, on_turn
        # A class makes thousands of drafts, whose builds would fill the disk.
        workspace = replace(context.workspace, keeps_builds=False)
        self._builder = LocalRunner(context.pool, workspace, 1, lambda note: None)
        self._seconds = seconds
        self._shared = context.runner
        self._one_at_a_time = trio.Lock()
        self._has_played = False

    async def admit(self, snapshot: Snapshot, limits: Limits) -> Admitted:
        return await self._in_turn(lambda: self._builder.admit(snapshot, limits))

    async def play(
        self,
        job: MatchJob,
        bots: Sequence[Admitted],
        deliver: Deliver,
        task: Callable[..., None] = play_plainly,
    ) -> None:
        if any(bot.snapshot.billing for bot in bots):
            # It mostly waits for a provider, so it takes no turn. The entry's allowance of tokens limits it.
            await self._shared.play(job, bots, deliver)
            return
        programs = [bot.program for bot in bots]

        async def take(batch: Batch) -> None:
            nonlocal job
            # A turn that is cut short must not deliver a game twice.
            with trio.CancelScope(shield=True):
                await deliver(batch)
            job, self._has_played = job.after(batch), True

        async def play_some() -> None:
            is_short = self._turns.has_queue and not self._has_played
            seconds = _FIRST_TURN_SECONDS if is_short else _TURN_SECONDS
            await self._pool.run(task, lambda: (job, programs, seconds), take, watched=True)

        while job.start < job.stop:
            await self._in_turn(play_some)

    def forget(self, folder: Path) -> None:
        """Do nothing, since nothing is kept of a bot between turns."""

    async def _in_turn(self, work: Callable[[], Awaitable[T]]) -> T:
        async def timed() -> T:
            self._on_turn()
            started = trio.current_time()
            try:
                with trio.move_on_after(max(0, self._seconds)):
                    return await work()
                raise OutOfTime
            finally:
                self._seconds -= trio.current_time() - started

        async with self._one_at_a_time:
            return await self._turns.take(self._has_played, timed)
