"""Runs a tournament: enrols the bots, plans the tables, and plays whatever is not yet stored."""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Protocol

import msgspec
import trio

from referee.bots.faults import Explanation
from referee.bots.limits import MIB
from referee.bots.workshop import Workshop
from referee.errors import only_first_error
from referee.match.job import Batch
from referee.text import counted
from referee.tournament.config import Config
from referee.tournament.entry import admit, is_guessable, settings_for
from referee.tournament.results import Results, Table, results_if_any
from referee.tournament.schedule import check_scale, choose_tables
from referee.tournament.store import LOG_BYTES_PER_BOT, Store, lock_results, open_store, set_aside
from referee.tournament.workers import Runner


class Options(msgspec.Struct, frozen=True):
    fresh: bool = False
    skip_broken: bool = False
    # The user has agreed to a very large round-robin.
    confirmed: bool = False
    trace: bool = False


class Audience(Protocol):
    """Whoever is told how a run is going."""

    def note(self, text: str) -> None: ...

    def progress(self, stored: int, planned: int) -> None: ...

    def forfeit(self, bot: str, game: int, explanation: Explanation) -> None: ...


def check_before_starting(config: Config, options: Options) -> None:
    """Refuse at once what can be refused without running a bot."""
    with _lock_if_present(config), stored_results(config, options) as stored:
        names = [source.name for source in config.sources]
        # With --skip-broken the field, and with it the default table size, is not known yet.
        if not config.refused and not (options.skip_broken and stored):
            size = settings_for(config, names, stored).table_size
            check_scale(config.schedule, len(names), size, config.deals, options.confirmed)


async def run_tournament(
    config: Config, options: Options, workshop: Workshop, runner: Runner, audience: Audience
) -> None:
    digests = await admit(config, workshop, runner, options.skip_broken, audience.note)
    with lock_results(config.results):
        with stored_results(config, options) as stored:
            settings = settings_for(config, list(digests), stored)
            size = settings.table_size
            check_scale(config.schedule, len(digests), size, config.deals, options.confirmed)
            tables = choose_tables(config.schedule, digests, settings, stored, audience.note)
        if options.fresh and (aside := set_aside(config.results)):
            audience.note(f"The old results are now in {aside}.")
        if config.file and config.seed and is_guessable(config.seed):
            audience.note(
                "Note: this seed is guessable, and a bot that guesses it knows every hand. For a contest, "
                "leave the seed out or use 20 or more random characters."
            )
        settings = msgspec.structs.replace(
            settings,
            schedule=config.schedule.kind,
            plan=config.schedule.fingerprint(digests, size),
            population=config.schedule.population(len(digests), size),
        )
        with open_store(config.results) as store:
            with store.transaction():
                store.save_settings(settings)
                revisions = store.enrol(digests)
                store.plan_tables(tables)
                store.plan_matches(size, config.deals)
            for name, revision in revisions.items():
                audience.note(
                    f"{name} has changed and is now revision {revision}; its old games stop counting."
                )
            stored_games, planned = store.progress(config.deals)
            audience.note(
                f"{config.name}: {counted(len(digests), 'bot')}, {counted(len(tables), 'table')}, "
                f"{counted(planned, 'game')}"
                + (f", {stored_games:,} already stored." if stored_games else ".")
            )
            await play_missing(store, config.deals, runner, audience, options.trace)


async def play_missing(
    store: Store, deals: int, runner: Runner, audience: Audience, trace: bool = False
) -> None:
    stored, planned = store.progress(deals)
    jobs = store.missing(deals, trace)
    capped_before = set(store.bots_over_log_cap)

    def deliver(table: Table, batch: Batch) -> None:
        nonlocal stored
        first = store.add(batch, table)
        stored += len(batch.records)
        for fault in batch.faults:
            audience.forfeit(
                table.bots[fault.position].name, first + fault.deal - batch.start, fault.explanation
            )
        audience.progress(stored, planned)

    async def play_jobs() -> None:
        for job, table in jobs:
            await runner.play(job, functools.partial(deliver, table))

    if stored < planned:
        audience.progress(stored, planned)
    with only_first_error():
        async with trio.open_nursery() as nursery:
            for _ in range(runner.slots):
                nursery.start_soon(play_jobs)
    for bot in sorted(store.bots_over_log_cap - capped_before):
        name = store.read().bots[bot].name
        audience.note(f"{name} has logged {LOG_BYTES_PER_BOT // MIB} MiB; its later logs are not kept.")


def stored_results(config: Config, options: Options) -> contextlib.AbstractContextManager[Results | None]:
    return contextlib.nullcontext() if options.fresh else results_if_any(config.results)


@contextlib.contextmanager
def _lock_if_present(config: Config) -> Iterator[None]:
    with lock_results(config.results) if os.path.lexists(config.results) else contextlib.nullcontext():
        yield
