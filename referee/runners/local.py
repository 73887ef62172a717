"""Build bots and play matches on this machine, in worker processes."""

from collections.abc import Callable, Sequence
from pathlib import Path

import trio

from referee.entries.snapshot import Snapshot
from referee.entries.workspace import Workspace
from referee.match.series import run_match
from referee.match.trial import prepare_and_try
from referee.protocol.limits import Limits
from referee.results.job import Batch, MatchJob
from referee.runners.pool import Pool
from referee.runners.runner import Admitted, Deliver


class LocalRunner:
    def __init__(self, pool: Pool, workspace: Workspace, jobs: int, note: Callable[[str], None]) -> None:
        self.slots = self.parallel = jobs
        self._pool, self._workspace, self._note = pool, workspace, note
        # Apart, so that a new bot need not wait for a long match to end.
        self._admitting, self._playing = trio.Semaphore(jobs), trio.Semaphore(jobs)

    async def admit(self, snapshot: Snapshot, limits: Limits) -> Admitted:
        async def note(text: str) -> None:
            self._note(text)

        async with self._admitting:
            program = await self._pool.run(prepare_and_try, lambda: (self._workspace, snapshot, limits), note)
        return Admitted(snapshot, program)

    async def play(self, job: MatchJob, bots: Sequence[Admitted], deliver: Deliver) -> None:
        async def take(item: Batch | str) -> None:
            nonlocal job
            if isinstance(item, str):
                self._note(item)
                return
            await deliver(item)
            # If the worker is lost, the next one starts from here.
            job = job.after(item)

        programs = [bot.program for bot in bots]
        async with self._playing:
            await self._pool.run(run_match, lambda: (job, programs), take, watched=True)

    def forget(self, folder: Path) -> None:
        """Do nothing, since nothing is kept of a bot between matches."""
