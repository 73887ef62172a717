"""Build bots and play matches on this machine: in workers, or in threads if they wait for a model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import trio

from referee.entries.model_bot import Provider
from referee.entries.snapshot import Snapshot
from referee.entries.workspace import Workspace
from referee.errors import ProviderTrouble
from referee.match.series import run_match
from referee.match.trial import prepare_and_try
from referee.platform.base import Launch
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import Limits
from referee.results.job import Batch, MatchJob
from referee.runners.pool import Pool
from referee.runners.runner import Admitted, Deliver
from referee.runtime.program import Program


class LocalRunner:
    def __init__(self, pool: Pool, workspace: Workspace, jobs: int, note: Callable[[str], None]) -> None:
        self.slots = self.parallel = jobs
        self._pool, self._workspace, self._note = pool, workspace, note
        # Apart, so that a new bot need not wait for a long match to end.
        self._admitting, self._playing = trio.Semaphore(jobs), trio.Semaphore(jobs)
        # Held by each table whose programs are running. One that waits for a provider gives it up.
        self._cores = trio.CapacityLimiter(jobs)
        # By provider: held by each table that may ask it, so that few programs sit idle in memory.
        self._waiting: dict[str, trio.CapacityLimiter] = {}

    async def admit(self, snapshot: Snapshot, limits: Limits) -> Admitted:
        async def note(text: str) -> None:
            self._note(text)

        if billing := snapshot.billing:
            self._tables_at(billing.provider)
        if snapshot.model:
            ran = f"the model {snapshot.model.model}"
            return Admitted(snapshot, Program(snapshot.name, Launch([], {}, ""), False, "", "", ran))
        if billing and snapshot.access and (unset := set(snapshot.access.env) - billing.env.keys()):
            raise ProviderTrouble(
                f"{snapshot.name} needs the variable {min(unset)}. Set it, and run this again."
            )
        async with self._admitting:
            try:
                program = await self._pool.run(
                    prepare_and_try, lambda: (self._workspace, snapshot, limits), note
                )
            except BrokenBot as error:
                raise BrokenBot(billing.hide(str(error)) if billing else str(error)) from None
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

        if providers := [bot.snapshot.billing.provider for bot in bots if bot.snapshot.billing]:
            from referee.models.table import play_waiting_match

            seats = [(bot.snapshot, bot.program) for bot in bots]
            async with self._tables_at(min(providers, key=lambda each: (each.at_once, each.name))):
                await play_waiting_match(job, seats, deliver, self._pool.reaper, self._cores, self._note)
            return
        programs = [bot.program for bot in bots]
        async with self._playing, self._cores:
            await self._pool.run(run_match, lambda: (job, programs), take, watched=True)

    def _tables_at(self, provider: Provider) -> trio.CapacityLimiter:
        tables = self._waiting.setdefault(provider.name, trio.CapacityLimiter(1))
        # Some tables are busy with their programs, and the provider should not wait for those.
        tables.total_tokens = provider.at_once + self.parallel
        self.slots = self.parallel + sum(int(each.total_tokens) for each in self._waiting.values())
        return tables

    def forget(self, folder: Path) -> None:
        """Do nothing, since nothing is kept of a bot between matches."""
