"""What the use cases need of a place to play."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias

import msgspec

from referee.entries.snapshot import Snapshot
from referee.protocol.limits import Limits
from referee.results.job import Batch, MatchJob
from referee.runtime.program import Program

Deliver: TypeAlias = Callable[[Batch], Awaitable[None]]


class Admitted(msgspec.Struct, frozen=True):
    """A bot that has been seen to start. On a cluster, `program` is as one of the workers made it."""

    snapshot: Snapshot
    program: Program


class Runner(Protocol):
    """Its methods may be called by many tasks at once, and cancelled at any time."""

    # How many matches it takes to keep it busy, and how many of those really run side by side.
    slots: int
    parallel: int

    async def admit(self, snapshot: Snapshot, limits: Limits) -> Admitted:
        """Build the bot and see it start. Raises `BrokenBot`."""

    async def play(self, job: MatchJob, bots: Sequence[Admitted], deliver: Deliver) -> None:
        """`bots` go by table position. Each game is delivered once, in order of deal."""

    def forget(self, folder: Path) -> None:
        """No bot whose snapshot lies in `folder` will play again."""
