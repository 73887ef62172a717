"""Rate a version that came within an extension against the finished field, whose own results stay."""

import hashlib
from pathlib import Path

from msgspec.structs import replace

from referee.analysis.elo import place_newcomer
from referee.analysis.standings import Standings
from referee.cancelling import entered_in_thread, in_thread
from referee.config.model import Config
from referee.config.schedule import Schedule
from referee.entries.source import Source
from referee.entries.submission import unpacked_upload
from referee.entries.workspace import Workspace
from referee.results.accounts import open_accounts
from referee.results.location import lock_results
from referee.results.marking import LateResult, late_folder
from referee.results.reader import open_results, results_if_any
from referee.results.rows import Setup
from referee.results.store import Store
from referee.runners.runner import Admitted
from referee.tournament.admission import Field, keep_revisions
from referee.tournament.async_store import open_async_store
from referee.tournament.closing import set_aside_unless_like
from referee.tournament.context import RunContext
from referee.tournament.extensions import LateVersion
from referee.tournament.frozen import stored_source
from referee.tournament.playing import play_missing
from referee.tournament.reporter import Reporter
from referee.tournament.schedule import choose_tables

# Enough for a gauntlet to have every table, as each bot of a round-robin had.
_EVERY_MEETING = 10**12


def source_of(config: Config, version: LateVersion, name: str, workspace: Workspace) -> Source:
    if version.source:
        return replace(version.source, name=name)
    assert config.ladder and version.upload
    with open_accounts(config.ladder) as accounts:
        data = accounts.content(version.upload)
    return Source(name, unpacked_upload(workspace, version.upload.file_name, data, name), submitted=True)


def stored_late_source(config: Config, name: str, late: LateResult, workspace: Workspace) -> Source | None:
    with results_if_any(late_folder(config.results) / late.folder) as stored:
        bots = (
            [bot for bot in stored.bots.values() if (bot.name, bot.digest) == (name, late.digest)]
            if stored
            else []
        )
        return stored_source(stored, bots[0], workspace) if stored and bots else None


def folder_for(name: str) -> str:
    """Return a folder's name that any system can store, and that says nothing about whose it is."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


async def rate_late(
    config: Config,
    main: Setup,
    field: Field,
    late: tuple[Source, Admitted],
    result: LateResult,
    context: RunContext,
    reporter: Reporter,
) -> LateResult:
    """Play the late version at as many tables as the others had, and complete `result` with its figures."""
    source, bot = late
    name, folder = source.name, late_folder(config.results) / result.folder
    field = replace(field, bots=field.bots | {name: bot})
    field.postponed = {other: each for other, each in field.postponed.items() if other != name}
    meetings = _EVERY_MEETING if main.schedule == "round-robin" else main.meetings
    schedule, digests = Schedule("gauntlet", meetings, name), field.digests
    setup = Setup(main.name, f"{main.seed} late", main.table_size, main.rules, main.limits, main.show_names)
    setup = replace(setup, schedule="gauntlet", deals=main.deals, apart=main.apart)

    def plan(store: Store) -> None:
        with store.transaction():
            before = store.read_if_any()
            tables = choose_tables(schedule, digests, setup, before, reporter.note)
            population = schedule.sampled_from(len(digests), setup.table_size, len(tables))
            planned = replace(setup, plan=schedule.fingerprint(digests, setup), population=population)
            store.plan(planned, digests, tables)
            keep_revisions(store, Field({name: bot}, {}, {name: source}), before)

    async with entered_in_thread(lock_results(folder)):
        await in_thread(set_aside_unless_like, folder, setup)
        async with open_async_store(folder) as async_store:
            await async_store.do(plan)
            await play_missing(async_store, field, context.runner, _Quiet(reporter))
    return await in_thread(_with_figures, config.results, folder, name, result)


class _Quiet(Reporter):
    """A `_Quiet` reporter shows progress as an activity, since these games are not the tournament's."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def progress(self, stored: int, planned: int) -> None:
        self._reporter.doing(f"Rating a late version: game {stored:,} of {planned:,}")


def _with_figures(main: Path, folder: Path, name: str, result: LateResult) -> LateResult:
    with open_results(main) as finished:
        others = {row.name: row.elo for row in Standings(finished, "main").rows if row.name != name}
    with open_results(folder) as results:
        standings = Standings(results)
        row = next(row for row in standings.rows if row.name == name)
        known = [others.get(bot.name) for bot in results.entrants]
        elo = round(place_newcomer(standings.summary.outcomes, known), 1)
    margin = (row.elo_high - row.elo_low) / 2
    return replace(
        result,
        rank=1 + sum(other > elo for other in others.values()),
        elo=elo,
        elo_low=round(elo - margin, 1),
        elo_high=round(elo + margin, 1),
        games=row.games,
        wins=row.wins,
        fouls=row.tally.fouls,
        forfeits=row.tally.forfeits(),
    )
