"""Run a live contest from its opening to its result. It follows its config, and can be killed at any time."""

import collections
import contextlib
import functools
import itertools
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypeAlias

import trio
from msgspec.structs import replace

from referee.cancelling import entered_in_thread, in_thread
from referee.config.file import with_current_submissions
from referee.config.model import DEFAULT_TABLE_SIZE, Config
from referee.config.rounds import round_named
from referee.course.directory import enrol_in, roster_of
from referee.course.roster import Roster
from referee.errors import BadInput, RefereeError, only_first_error
from referee.live import host_changes
from referee.live.ladder import CHALLENGE_LANES, NEWCOMER_LANES, PRACTICE_LANES, Ladder
from referee.live.ladder_setup import table_size
from referee.live.readiness import notice_problems, obstacles
from referee.live.refusal import Refusal
from referee.live.seats import HumanSeats
from referee.live.served_config import ConfigWatch, load_servable
from referee.live.signal import Signal
from referee.live.term import Term, is_up_to_date, read_term
from referee.live.tokens import budget_warnings
from referee.live.tries import Tries
from referee.live.troubles import Troubles
from referee.live.try_turns import Turns
from referee.live.uploads import UploadQueue
from referee.results.accounts import Accounts, open_accounts
from referee.results.location import lock_results
from referee.results.people import Directory
from referee.results.reader import results_if_any
from referee.runners.local import LocalRunner
from referee.runners.pool import open_pool
from referee.runtime.cores import cores
from referee.tournament.async_store import AsyncStore
from referee.tournament.context import RunContext, open_context
from referee.tournament.reporter import Reporter
from referee.tournament.run import Options, run_tournament

# Uploads are taken; those made in time are being checked; the tournament is being played; it is over.
Phase: TypeAlias = Literal["open", "closing", "tournament", "finished"]

_LONGEST_SLEEP = 30
_LOOK_SECONDS = 1
_LOOKS_BETWEEN_WARNINGS = 10


class _TournamentReporter(Reporter):
    """A `_TournamentReporter` passes a tournament's notes on, and tells the contest of its games."""

    def __init__(self, reporter: Reporter, stored: Callable[[], None]) -> None:
        self._reporter, self._stored = reporter, stored

    def note(self, text: str) -> None:
        self._reporter.note(text)

    def progress(self, stored: int, planned: int) -> None:
        self._stored()


def results_key(config: Config) -> str:
    """Return the name that a round's results go by on the server."""
    return "tournament" if config.round is None else f"round-{config.round}"


class LiveContest:
    """A `LiveContest` runs one round after another. `config` is that of the current one."""

    def __init__(
        self,
        config: Config,
        options: Options,
        contexts: tuple[RunContext, RunContext, RunContext],
        stores: tuple[AsyncStore[Accounts], AsyncStore[Accounts]],
        nursery: trio.Nursery,
        reporter: Reporter,
    ) -> None:
        self.config = config
        self.table_size = DEFAULT_TABLE_SIZE
        self.phase: Phase = "closing" if config.is_past_deadline() else "open"
        # Bots are checked and played by hand on this machine. Ladder games may go to a cluster.
        self.context, self._ladder_context, try_context = contexts
        # Reading has a connection of its own, so that signing in does not wait for a large upload.
        self.accounts, self.reading = stores
        self.term = Term()
        self.uploads = UploadQueue(
            lambda: self.config,
            lambda name, now: self.term.open_round(self.config, name, now),
            self.accounts,
            self.context,
            reporter,
            self._entries_changed,
        )
        self.seats = HumanSeats(self.context, nursery, reporter)
        turns = Turns(min(options.jobs, cores()), self.uploads.slots)
        self.tries = Tries(try_context, turns, nursery, reporter.note)
        self.ladder: Ladder | None = None
        # How often each set of results has changed, for those who show them.
        self.changes = collections.Counter[str]()
        self.changed = Signal()
        # Whether the results folder holds the current round's tournament, whole or in part.
        self.has_tournament = False
        # For the host: what has gone wrong, and what will.
        self.troubles = Troubles(reporter.note)
        self.warnings: list[str] = []
        self._options, self._reporter = options, reporter
        self._under_this_config = trio.CancelScope()
        self._reloading = trio.Lock()
        self._watch = ConfigWatch()
        self._playing = trio.Lock()
        self._landed = trio.Event()
        self._running_extensions = 0

    def count_change(self, results: str) -> None:
        self.changes[results] += 1
        self.changed.send()

    def shown_rounds(self) -> dict[str, Config]:
        """Return each round that has results to show, in order, by its `results_key`."""
        current = [self.config.round] if self.has_tournament else []
        is_open = not self.config.is_past_deadline()
        finished = [each for each in self.term.finished if not (is_open and each == self.config.round)]
        return {
            results_key(each): each
            for each in self.config.each_round()
            if each.round in (*finished, *current)
        }

    async def current_config(self) -> Config:
        """Return the config with the entries as they are at this moment."""
        await self._reload()
        return await in_thread(with_current_submissions, self.config)

    def refuse_if_moved(self) -> None:
        if self.config.ladder and not self.config.ladder.is_dir():
            raise Refusal(
                "busy",
                "the contest's folder was moved or renamed while the server was running. The host must put "
                "it back, or start the server again from its new place.",
            )

    async def set_deadline(self, deadline: datetime | None, by: str, round: str | None = None) -> None:
        await self._edit(by, functools.partial(host_changes.set_deadline, self.round(round), deadline))

    async def set_disqualified(self, name: str, out: bool, by: str, round: str | None = None) -> None:
        round = round and self.round(round).round
        await self._edit(by, functools.partial(host_changes.set_disqualified, self.config, name, out, round))

    async def set_extension(
        self, name: str, deadline: datetime | None, by: str, round: str | None = None
    ) -> None:
        config = await in_thread(with_current_submissions, self.round(round))
        directory = await self.reading.do(Accounts.directory)
        await self._edit(by, functools.partial(host_changes.set_extension, config, directory, name, deadline))

    async def people_changed(self) -> None:
        """Match the people to the entries again, and bring the ladder and the pages up to date."""
        await self._enrol(await in_thread(with_current_submissions, self.config), None)
        self._entries_changed()
        self._count_all_changed()

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with trio.open_nursery() as nursery:
            await self._reload()
            await nursery.start(self.uploads.run)
            nursery.start_soon(self._follow_config)
            if not self.config.is_past_deadline():
                nursery.start_soon(self.tries.prepare_samples, self.config)
            task_status.started()
            while True:
                with trio.CancelScope() as self._under_this_config:
                    await self._hold_contest(self.config)

    async def _hold_contest(self, config: Config) -> None:
        """Hold the current round, and return when the next one is to open."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(
                self.troubles.keep_trying, "update of a finished round", self._update_finished_rounds
            )
            await self._hold_round(config)
            if following := [each for each in config.rounds if each.round not in self.term.finished]:
                self._change_round(config.in_round(following[0].round))
                self.table_size = await in_thread(table_size, self.config)
                nursery.cancel_scope.cancel()
            else:
                await self.troubles.keep_trying("ladder", lambda: self._run_ladder(config))

    async def _hold_round(self, config: Config) -> None:
        if not config.is_past_deadline():
            self.phase, self.has_tournament = "open", False
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self.troubles.keep_trying, "ladder", lambda: self._run_ladder(config))
                await _wait_for_deadline(config)
                nursery.cancel_scope.cancel()
        self.phase = "closing"
        await self.uploads.wait_until_idle()
        self.phase = "tournament"
        await self.troubles.keep_trying("tournament", lambda: self._run_tournament(config))
        if config.round not in self.term.finished:
            self.term.finished.append(config.round)
        self.phase, self.has_tournament = "finished", True
        self.count_change(results_key(config))
        what = f"The round '{config.round}'" if config.round else "The tournament"
        self._reporter.note(f"{what} is over. Its games are in {config.results}.")

    async def _update_finished_rounds(self) -> None:
        """Play what a disqualification, a change of marks or a late version asks of the finished rounds."""
        while True:
            self._landed = trio.Event()
            for config in self.config.each_round():
                if config.round in self.term.finished and config.is_past_deadline():
                    await self._run_tournament(config)
            await self._landed.wait()

    def _change_round(self, config: Config) -> None:
        if config.round != self.config.round:
            self.has_tournament = False
        self.config = config
        if not config.is_past_deadline():
            self.phase = "open"
        elif self.phase == "finished":
            self.phase = "tournament"
        self._count_all_changed()

    def _count_all_changed(self) -> None:
        for results in ("ladder", *map(results_key, self.config.each_round())):
            self.count_change(results)

    def round(self, name: str | None) -> Config:
        """Return the config of the named round, or else of the current one."""
        return self.config if name is None else self.config.in_round(round_named(self.config, name))

    async def _run_ladder(self, config: Config) -> None:
        # Practice leaves a core to the pages, to uploads and to newcomers.
        here = min(self._options.jobs, max(1, cores() - 1))
        jobs = self._ladder_context.runner.parallel if self._options.cluster else here
        self.ladder = Ladder(
            config,
            (self.context, self._ladder_context),
            jobs,
            self.accounts,
            self._reporter,
            lambda: self.count_change("ladder"),
            trio.lowlevel.checkpoint if self._options.cluster else self.tries.turns.make_way,
        )
        try:
            await self.ladder.run()
        finally:
            self.ladder = None

    async def _run_tournament(self, config: Config) -> None:
        def stored() -> None:
            self.has_tournament |= config.round == self.config.round
            self.count_change(results_key(config))

        async with self._playing:
            await self.uploads.put_back_missing()
            config = await in_thread(with_current_submissions, config)
            if not await in_thread(is_up_to_date, config):
                options = replace(self._options, skip_broken=True)
                # A late version or a disqualification in a finished round should not stop a whole class.
                with contextlib.nullcontext() if config.round in self.term.finished else self.tries.paused():
                    await run_tournament(config, options, _TournamentReporter(self._reporter, stored))
                stored()

    async def _edit(self, by: str, edit: Callable[[], str | None]) -> None:
        async with self._reloading:
            what = await in_thread(edit)
        if what:
            await self.accounts.do(lambda accounts: accounts.record_change(by, what))
        await self._reload()

    async def _enrol(self, config: Config, roster: Roster | None) -> Directory:
        def enrol(accounts: Accounts) -> Directory:
            with results_if_any(config.results) as stored:
                earlier = stored.register if stored else None
            with accounts.transaction():
                directory = enrol_in(accounts, config, roster, (), earlier).directory
                accounts.save_directory(directory)
            return directory

        return await self.accounts.do(enrol)

    async def _follow_config(self) -> None:
        for look in itertools.count():
            if await self._reload() or look % _LOOKS_BETWEEN_WARNINGS == 0:
                with contextlib.suppress(RefereeError, OSError):
                    self.refuse_if_moved()
                    await self.uploads.put_back_missing()
                    await self._warn()
            await trio.sleep(_LOOK_SECONDS)

    async def _reload(self) -> bool:
        """Read the config and its roster again, and tell whether they have changed.

        A config with a fault leaves the last one in force.
        """
        assert self.config.file
        async with self._reloading:
            is_first = not self._watch.has_looked
            if not await self._watch.has_changed(self.config):
                return False
            try:
                self.refuse_if_moved()
                config = await in_thread(load_servable, self.config.file)
                directory = await self._enrol(config, await in_thread(roster_of, config))
                term = await in_thread(read_term, config, directory)
                self.table_size = await in_thread(table_size, config)
            except (RefereeError, OSError) as error:
                if is_first:
                    raise
                self.troubles.current["config"] = (
                    f"The changed config cannot be used, so the last one stays in force: {error}"
                )
                self._reporter.note(self.troubles.current["config"])
                return False
            self.troubles.current.pop("config", None)
            if config.roster != self.config.roster:
                self._watch.forget()
            self.term = term
            self._change_round(config)
        self._under_this_config.cancel()
        return True

    async def _warn(self) -> None:
        warnings = []
        config = await in_thread(with_current_submissions, self.config)
        directory = await self._enrol(config, None)
        try:
            self.term.extensions = (await in_thread(read_term, config, directory)).extensions
        except BadInput as error:
            warnings.append(str(error))
        warnings += await in_thread(notice_problems, config)
        if (running := self.term.running_extensions()) != self._running_extensions:
            # A mark that was waiting for an extension is 0 once that has run out.
            self._running_extensions = running
            self._count_all_changed()
        if any(self.term.extensions.get(each) for each in self.term.finished):
            # A late version may have been imported, or put in the folder by hand.
            self._landed.set()
        invited = (each for each in directory.people.values() if each.token_hash and not each.is_staff)
        names = {directory.entrant_of(person).entry for person in invited}
        if self.phase == "open" and self.config.deadline:
            broken = list(self.ladder.members.broken) if self.ladder else []
            warnings += await in_thread(obstacles, config, names, broken)
        elif self.phase == "open":
            warnings.append("There is no deadline, so no tournament will be played. Set one in the config.")
        if self.phase == "open" and config.has_models:
            warnings += await in_thread(budget_warnings, config, names, self.table_size)
        warnings += self.uploads.lost.values()
        for warning in warnings:
            if warning not in self.warnings:
                self._reporter.note(f"Warning: {warning}")
        self.warnings = warnings

    def _entries_changed(self) -> None:
        self._landed.set()
        if self.ladder:
            self.ladder.members.look_again()


async def _wait_for_deadline(config: Config) -> None:
    if config.deadline is None:
        await trio.sleep_forever()
    while config.deadline and not config.is_past_deadline():
        # The wall clock may be set, or the machine suspended, so a long wait is taken in parts.
        await trio.sleep(max(0, min(_LONGEST_SLEEP, (config.deadline - datetime.now(UTC)).total_seconds())))


@contextlib.asynccontextmanager
async def open_contest(file: Path, options: Options, reporter: Reporter) -> AsyncIterator[LiveContest]:
    """Run the contest for as long as the caller is inside."""
    config = await in_thread(load_servable, file)
    assert config.ladder
    lanes = options.jobs + NEWCOMER_LANES + CHALLENGE_LANES + PRACTICE_LANES
    with only_first_error():
        async with contextlib.AsyncExitStack() as stack:
            enter = stack.enter_async_context
            context = await enter(open_context(config, reporter.note, lanes))
            await enter(entered_in_thread(lock_results(config.ladder)))
            ladder_context = (
                await enter(open_context(config, reporter.note, cluster=options.cluster))
                if options.cluster
                else context
            )
            pool = await enter(open_pool(options.jobs, str(config.file), context.reaper, reporter.note))
            runner = LocalRunner(pool, context.workspace, options.jobs, reporter.note)
            contexts = context, ladder_context, replace(context, pool=pool, runner=runner)
            writing, reading = [
                AsyncStore(await enter(entered_in_thread(open_accounts(config.ladder)))) for _ in range(2)
            ]
            nursery = await enter(trio.open_nursery())
            contest = LiveContest(config, options, contexts, (writing, reading), nursery, reporter)
            await nursery.start(contest.run)
            yield contest
            nursery.cancel_scope.cancel()
