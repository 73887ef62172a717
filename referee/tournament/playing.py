"""Play a store's unplayed matches, and stores their games as they come."""

import functools

import trio

from referee.errors import only_first_error
from referee.protocol.limits import MIB
from referee.results.job import Batch
from referee.results.rows import Stage, Table
from referee.results.store import LOG_BYTES_PER_BOT, Store
from referee.runners.runner import Runner
from referee.tournament.admission import Field
from referee.tournament.async_store import AsyncStore
from referee.tournament.reporter import Reporter


async def play_missing(
    async_store: AsyncStore[Store],
    field: Field,
    runner: Runner,
    reporter: Reporter,
    stage: Stage = "main",
    trace: bool = False,
    by_shift: bool = False,
) -> None:
    """Play in order of game number, or `by_shift`, so that every table has some games early."""
    stored, planned = await async_store.do(lambda store: store.progress(stage))
    jobs = await async_store.do(lambda store: store.missing(stage, trace))
    if by_shift:
        jobs = iter(await async_store.do(lambda _: sorted(jobs, key=lambda each: each[0].shift)))

    async def deliver(table: Table, batch: Batch) -> None:
        nonlocal stored
        first, capped = await async_store.do(lambda store: store.add(batch, table))
        stored += len(batch.records)
        for fault in batch.faults:
            name = table.bots[fault.position].name
            reporter.forfeit(name, first + fault.deal - batch.start, fault.explanation)
        for bot in capped:
            reporter.note(
                f"{bot.name} has logged {LOG_BYTES_PER_BOT // MIB} MiB; its later logs are not kept."
            )
        reporter.progress(stored, planned)

    async def play_jobs() -> None:
        while missing := await async_store.do(lambda _: next(jobs, None)):
            job, table = missing
            await runner.play(job, await field.seated(job.bots), functools.partial(deliver, table))

    if stored < planned:
        reporter.progress(stored, planned)
    with only_first_error():
        async with trio.open_nursery() as nursery:
            for _ in range(runner.slots):
                nursery.start_soon(play_jobs)
