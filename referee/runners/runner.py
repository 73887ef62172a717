"""Define the interface of a place where matches are played."""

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
    """An `Admitted` bot has been seen to start. On a cluster, `program` is as one of the workers made it."""

    snapshot: Snapshot
    program: Program


class Runner(Protocol):
    """A `Runner` builds bots and plays matches.

    Its methods may be called by many tasks at once, and cancelled at any time.
    """

    # How many matches it takes to keep it busy, and how many of those really run side by side.
    slots: int
    parallel: int

    async def admit(self, snapshot: Snapshot, limits: Limits) -> Admitted:
        """Build the bot and see it start. Raises `BrokenBot`."""

    async def play(self, job: MatchJob, bots: Sequence[Admitted], deliver: Deliver) -> None:
        """Play the match, and deliver each game once, in order of deal. `bots` go by table position."""

    def forget(self, folder: Path) -> None:
        """Drop what is kept of the bots whose snapshots lie in `folder`, since they will not play again."""
