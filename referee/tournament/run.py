"""Run a tournament: enrol the bots, plan the tables, and play whatever is not yet stored."""

import contextlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from referee.cancelling import entered_in_thread, in_thread
from referee.config.model import Config
from referee.results.location import lock_results, set_aside
from referee.results.marking import Marking
from referee.results.reader import StoredResults, results_if_any
from referee.results.rows import Final, Register, Setup
from referee.results.store import Store
from referee.text import counted
from referee.tournament.admission import Field, NoLongerStarts, keep_revisions
from referee.tournament.async_store import open_async_store
from referee.tournament.closing import for_this_run
from referee.tournament.context import RunContext, open_context
from referee.tournament.field import gather
from referee.tournament.playing import play_missing
from referee.tournament.reporter import Reporter
from referee.tournament.schedule import check_scale, choose_tables
from referee.tournament.setup import is_guessable, setup_for


class Options(msgspec.Struct, frozen=True, kw_only=True):
    jobs: int = 1
    # The address of a Dask scheduler.
    cluster: str | None = None
    fresh: bool = False
    skip_broken: bool = False
    # The user has agreed to a very large round-robin.
    confirmed: bool = False
    # Every line to and from a bot becomes a note.
    trace: bool = False


async def run_tournament(config: Config, options: Options, reporter: Reporter) -> None:
    """Play the missing games into `config.results`. It can be cancelled at any time, and called again."""
    config, options = await in_thread(settled, config, options, reporter)
    await in_thread(_look_before_starting, config, options)
    async with open_context(config, reporter.note, options.jobs, options.cluster) as context:
        try:
            await _run(config, options, context, reporter, postpone=True)
        except NoLongerStarts:
            reporter.note("A bot no longer starts, so the run begins again. Finished games are stored.")
            await _run(config, options, context, reporter, postpone=False)


async def _run(
    config: Config, options: Options, context: RunContext, reporter: Reporter, postpone: bool
) -> None:
    began = datetime.now(UTC)
    earlier = await in_thread(_earlier_marking, config)
    field, register = await gather(config, context, reporter, options.fresh, options.skip_broken, postpone)
    async with entered_in_thread(lock_results(config.results)):
        reporter.doing("Choosing the tables")
        setup, tables = await in_thread(_choose, config, options, field, reporter)
        setup = replace(setup, trial=not config.is_past_deadline(began))
        async with open_async_store(config.results) as async_store:
            reporter.doing("Storing the plan")
            await async_store.do(lambda store: _plan(store, setup, field, register, tables, reporter))
            reporter.doing("Playing")
            await play_missing(async_store, field, context.runner, reporter, trace=options.trace)
            if config.final:
                # Only now, so that numpy does not delay the first game.
                from referee.tournament.final import play_final

                await play_final(async_store, config.final, field, context.runner, reporter)
            has_marking = await async_store.do(_has_marking)
            if config.marks or config.extensions or has_marking:
                from referee.tournament.marking import mark

                await mark(config, async_store, field, earlier, context, reporter)
            if not setup.trial:
                await async_store.do(lambda store: _close(store, began))


def settled(config: Config, options: Options, reporter: Reporter) -> tuple[Config, Options]:
    """Return the config and options that hold, given a stored trial or a finished tournament."""
    config, fresh = for_this_run(config, options.fresh, reporter.note)
    # A bot that has played must not drop out of a finished result because it fails to start today.
    skip_broken = options.skip_broken and not (config.closed and not fresh)
    return config, replace(
        options, fresh=fresh, skip_broken=skip_broken, confirmed=options.confirmed or bool(config.closed)
    )


def _earlier_marking(config: Config) -> Marking:
    """Return the marking of the finished tournament that this run repeats, which `fresh` would set aside."""
    if not config.closed:
        return Marking()
    with results_if_any(config.results) as stored:
        return stored.marking if stored else Marking()


def _has_marking(store: Store) -> bool:
    return store.read().marking != Marking()


def _close(store: Store, began: datetime) -> None:
    setup = store.read().setup
    store.save_setup(replace(setup, closed=setup.closed or began))


def stored_results(
    config: Config, options: Options
) -> contextlib.AbstractContextManager[StoredResults | None]:
    return contextlib.nullcontext() if options.fresh else results_if_any(config.results)


def _look_before_starting(config: Config, options: Options) -> None:
    """Refuse at once what can be refused without running a bot."""
    lock = lock_results(config.results) if os.path.lexists(config.results) else contextlib.nullcontext()
    with stored_results(config, options) as stored, lock:
        names = [source.name for source in config.sources if not config.is_disqualified(source.name)]
        # If bots may be skipped, the field, and with it the default table size, is not known yet.
        if not (config.refused or config.frozen) and not (options.skip_broken and stored):
            size = setup_for(config, names, stored).table_size
            check_scale(config.schedule, len(names), size, config.deals, options.confirmed)


def _choose(
    config: Config, options: Options, field: Field, reporter: Reporter
) -> tuple[Setup, list[Sequence[str]] | None]:
    """Return the setup and the tables to plan. There are no tables if the stored plan stands as it is."""
    digests, schedule = field.digests, config.schedule
    with stored_results(config, options) as stored:
        setup = setup_for(config, list(digests), stored)
        size = setup.table_size
        check_scale(schedule, len(digests), size, config.deals, options.confirmed)
        plan = schedule.fingerprint(digests, setup)
        if stored and (stored.setup.plan, stored.setup.deals) == (plan, setup.deals):
            tables, population = None, stored.setup.population
        else:
            tables = choose_tables(schedule, digests, setup, stored, reporter.note)
            population = schedule.sampled_from(len(digests), size, len(tables))
        setup = replace(setup, schedule=schedule.kind, plan=plan, population=population)
        setup = replace(setup, final=_final_so_far(config, setup, stored))
    if options.fresh and (aside := set_aside(config.results)):
        reporter.note(f"The old results are now in {aside}.")
    if config.file and config.seed and is_guessable(config.seed):
        reporter.note(
            "Note: this seed is guessable, and a bot that guesses it knows every hand. For a contest, "
            "leave the seed out or use 20 or more random characters."
        )
    return setup, tables


def _final_so_far(config: Config, setup: Setup, stored: StoredResults | None) -> Final | None:
    """Return the stored final while the main stage is unchanged, or else one with no finalists yet."""
    if config.final is None:
        return None
    same = stored and (stored.setup.plan, stored.setup.deals) == (setup.plan, setup.deals)
    final = stored.setup.final if stored and same else None
    return final if final and final.terms == config.final else Final(config.final)


def _plan(
    store: Store,
    setup: Setup,
    field: Field,
    register: Register,
    tables: list[Sequence[str]] | None,
    reporter: Reporter,
) -> None:
    with store.transaction():
        before = store.read_if_any()
        store.plan(setup, field.digests, tables, register=register)
        keep_revisions(store, field, before)
    if before:
        _note_revisions(before, store.read(), reporter)
    stored, planned = store.progress()
    reporter.note(
        f"{setup.name}: {counted(len(field.digests), 'bot')}, {counted(store.table_count(), 'table')}, "
        f"{counted(planned, 'game')}" + (f", {stored:,} already stored." if stored else ".")
    )


def _note_revisions(before: StoredResults, after: StoredResults, reporter: Reporter) -> None:
    playing = {bot.name: bot for bot in before.entrants}
    for bot in after.entrants:
        if bot.id not in before.bots and bot.revision > 1:
            reporter.note(
                f"{bot.name} has changed and is now revision {bot.revision}; its old games stop counting."
            )
        elif bot.name in playing and playing[bot.name].id != bot.id:
            reporter.note(f"{bot.name} is revision {bot.revision} again, whose games count once more.")
