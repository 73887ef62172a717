"""Keep the bots that are ready to play on a ladder in step with the config's entries."""

import contextlib
from collections.abc import Callable, Iterator

import trio

from referee.cancelling import in_thread
from referee.config.file import with_current_submissions
from referee.config.model import Config
from referee.entries.samples import is_sample, with_samples
from referee.entries.source import Source, from_sample, python_sample_names
from referee.entries.stamp import stamp
from referee.live.signal import Signal
from referee.results.accounts import Accounts, Effort
from referee.runners.runner import Admitted
from referee.text import name_key
from referee.tournament.admission import Pins, admit_one
from referee.tournament.async_store import AsyncStore
from referee.tournament.context import RunContext
from referee.tournament.reporter import Reporter

# How often the submissions folder is looked at for changes that did not come through the server.
_LOOK_SECONDS = 10
# The ladder starts without a bot that takes longer to build.
_START_SECONDS = 15


class LadderBot:
    """A `LadderBot` is one version of a bot."""

    def __init__(self, source: Source, admitted: Admitted, effort: Effort) -> None:
        self.source, self.admitted, self.effort = source, admitted, effort
        self.name, self.digest, self.is_sample = source.name, admitted.snapshot.digest, is_sample(source)
        # Whether it is a model or an agent, whose games wait for a provider and cost tokens.
        self.is_paid = admitted.snapshot.billing is not None
        # Set once it has left and is not held, so that its files can go.
        self.gone = trio.Event()
        self._tables: set[trio.CancelScope] = set()
        self._has_left, self._holds = False, 0

    @contextlib.contextmanager
    def seated(self) -> Iterator[None]:
        """Cancel what runs inside when this version leaves."""
        with trio.CancelScope() as scope:
            if self._has_left:
                scope.cancel()
            self._tables.add(scope)
            try:
                yield
            finally:
                self._tables.remove(scope)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keep this version's files while inside, even if it leaves."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            if self._has_left:
                self.leave()

    def leave(self) -> None:
        self._has_left = True
        for scope in self._tables:
            scope.cancel()
        if not self._holds:
            self.gone.set()


class LadderBots:
    def __init__(
        self,
        config: Config,
        context: RunContext,
        accounts: AsyncStore[Accounts],
        reporter: Reporter,
        changed: Callable[[], None],
    ) -> None:
        self._config, self._context, self._accounts = config, context, accounts
        self._reporter, self._changed = reporter, changed
        # All three by name. Samples fill empty seats, and can be challenged.
        self.entered: dict[str, LadderBot] = {}
        self.samples: dict[str, LadderBot] = {}
        self.broken: dict[str, str] = {}
        self._ladder = ""
        self._stamps: dict[str, str] = {}
        self._admitting: set[str] = set()
        self._wanted, self._is_looking = trio.Event(), False
        # Sent when a look has ended, or a bot has been admitted.
        self.settled = Signal()

    def look_again(self) -> None:
        self._wanted.set()

    def may_be_changing(self, name: str) -> bool:
        return self._wanted.is_set() or self._is_looking or name in self._admitting

    async def run(
        self,
        pins: Pins,
        size: int,
        ladder: str,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Follow the entries. It has started once the samples and all quick builds are ready."""
        self._ladder = ladder
        async with trio.open_nursery() as nursery:
            entered = await self._look(nursery, pins)
            # Enough to seat a table with no entrant at all, under names that are free.
            filled = with_samples(entered, len(entered) + size)[len(entered) :]
            taken = {name_key(source.name) for source in (*entered, *filled)}
            # And the rest, so that each can be challenged.
            for source in [
                *filled,
                *(from_sample(name) for name in python_sample_names() if name not in taken),
            ]:
                await nursery.start(self._keep, source, self.samples, pins)
            with trio.move_on_after(_START_SECONDS):
                await self.settled.until(lambda: not self._admitting)
            task_status.started()
            while True:
                with trio.move_on_after(_LOOK_SECONDS):
                    await self._wanted.wait()
                self._wanted, self._is_looking = trio.Event(), True
                await self._look(nursery, pins)
                self._is_looking = False
                self.settled.send()

    async def _look(self, nursery: trio.Nursery, pins: Pins) -> list[Source]:
        def scan() -> dict[str, tuple[Source, str]]:
            self._config = config = with_current_submissions(self._config)
            sources = [source for source in config.sources if not config.is_disqualified(source.name)]
            return {source.name: (source, stamp(source) or _last_change(source)) for source in sources}

        found = await in_thread(scan)
        for name in self._stamps.keys() - found.keys() - self._admitting:
            del self._stamps[name]
            self.broken.pop(name, None)
            self._replace(self.entered, name, None)
        for name, (source, stamped) in found.items():
            if self._stamps.get(name) != stamped and name not in self._admitting:
                self._stamps[name] = stamped
                self._admitting.add(name)
                nursery.start_soon(self._keep, source, self.entered, pins)
        return [source for source, _ in found.values()]

    async def _keep(
        self,
        source: Source,
        group: dict[str, LadderBot],
        pins: Pins,
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Admit the bot, and hold its files until it leaves."""
        name, config = source.name, self._config
        async with self._context.with_own_folder() as context:
            entry, admitted = await admit_one(
                source, config, await in_thread(config.private_paths), context, pins
            )
            member, self.broken = None, {key: why for key, why in self.broken.items() if key != name}
            if admitted is None:
                self.broken[name] = entry.reason
                self._reporter.note(f"{name} is left off the ladder, because it cannot start: {entry.reason}")
            else:
                digest = admitted.snapshot.digest
                efforts = await self._accounts.do(lambda accounts: accounts.efforts(self._ladder, name))
                member = LadderBot(source, admitted, efforts.get(digest, Effort()))
                if name in group and group[name].digest == digest:
                    member.effort = group[name].effort
            self._replace(group, name, member)
            if group is self.entered:
                self._admitting.discard(name)
                # It may have changed again meanwhile.
                self.look_again()
                self.settled.send()
            task_status.started()
            if member:
                await member.gone.wait()

    def _replace(self, group: dict[str, LadderBot], name: str, member: LadderBot | None) -> None:
        if old := group.pop(name, None):
            old.leave()
        if member:
            group[name] = member
        self._changed()


def _last_change(source: Source) -> str:
    """Return a stand-in for the stamp of an entry that has too many files to stamp."""
    return str([path.lstat().st_mtime_ns for path in source.own_paths() if path.exists()])
