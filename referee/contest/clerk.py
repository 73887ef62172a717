"""Plays a store's unplayed matches, and stores their games as they come."""

import contextlib
import functools
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Generic, TypeVar

import trio

from referee.cancelling import entered_in_thread, in_thread
from referee.contest.admission import Field
from referee.contest.audience import Audience
from referee.errors import only_first_error
from referee.protocol.limits import MIB
from referee.results.job import Batch
from referee.results.rows import Stage, Table
from referee.results.store import LOG_BYTES_PER_BOT, Store, open_store
from referee.runners.runner import Runner

S = TypeVar("S")
T = TypeVar("T")


class Clerk(Generic[S]):
    """Lets tasks use a store one at a time, off the event loop."""

    def __init__(self, store: S) -> None:
        self._store = store
        self._turn = trio.Lock()

    async def do(self, job: Callable[[S], T]) -> T:
        async with self._turn:
            return await in_thread(job, self._store)


@contextlib.asynccontextmanager
async def open_clerk(folder: Path) -> AsyncIterator[Clerk[Store]]:
    """The caller holds `lock_results`."""
    async with entered_in_thread(open_store(folder)) as store:
        yield Clerk(store)


async def play_missing(
    clerk: Clerk[Store],
    field: Field,
    runner: Runner,
    audience: Audience,
    stage: Stage = "main",
    trace: bool = False,
) -> None:
    stored, planned = await clerk.do(lambda store: store.progress(stage))
    jobs = await clerk.do(lambda store: store.missing(stage, trace))

    async def deliver(table: Table, batch: Batch) -> None:
        nonlocal stored
        first, capped = await clerk.do(lambda store: store.add(batch, table))
        stored += len(batch.records)
        for fault in batch.faults:
            name = table.bots[fault.position].name
            audience.forfeit(name, first + fault.deal - batch.start, fault.explanation)
        for bot in capped:
            audience.note(
                f"{bot.name} has logged {LOG_BYTES_PER_BOT // MIB} MiB; its later logs are not kept."
            )
        audience.progress(stored, planned)

    async def play_jobs() -> None:
        while missing := await clerk.do(lambda _: next(jobs, None)):
            job, table = missing
            await runner.play(job, await field.seated(job.bots), functools.partial(deliver, table))

    if stored < planned:
        audience.progress(stored, planned)
    with only_first_error():
        async with trio.open_nursery() as nursery:
            for _ in range(runner.slots):
                nursery.start_soon(play_jobs)
