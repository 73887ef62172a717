"""Find out which of a config's bots can play."""

import functools
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import trio

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.config.providers import connected
from referee.entries.packages.terms import PackageTerms
from referee.entries.samples import is_sample
from referee.entries.snapshot import Snapshot
from referee.entries.source import Source
from referee.entries.stamp import stamp
from referee.errors import BadInput, only_first_error
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import Limits
from referee.results.history import known_revisions
from referee.results.reader import StoredResults
from referee.results.rows import Entry, Provenance
from referee.results.store import Store
from referee.runners.runner import Admitted, Runner
from referee.tournament.context import RunContext
from referee.tournament.frozen import StoredEntries

# By a revision's name and digest: the versions of its packages.
Pins = dict[tuple[str, str], list[str]]


class NoLongerStarts(Exception):
    """A postponed bot has failed, so the field is not what it was taken to be."""


class Postponed:
    """A `Postponed` revision has played before, so it is built and tried only when it is first needed."""

    def __init__(self, snapshot: Snapshot, runner: Runner, limits: Limits) -> None:
        self.digest = snapshot.digest
        self._admit = functools.partial(runner.admit, snapshot, limits)
        self._admitted: Admitted | None = None
        self._turn = trio.Lock()

    async def admitted(self) -> Admitted:
        async with self._turn:
            try:
                self._admitted = self._admitted or await self._admit()
            except BrokenBot:
                raise NoLongerStarts from None
            return self._admitted


class Field(msgspec.Struct):
    # All by name. Every bot has an entry, and so has each one that cannot play.
    bots: dict[str, Admitted] = {}
    entries: dict[str, Entry] = {}
    sources: dict[str, Source] = {}
    frozen: bool = False
    postponed: dict[str, Postponed] = {}

    @property
    def digests(self) -> dict[str, str]:
        digests = {name: bot.snapshot.digest for name, bot in self.bots.items()}
        return dict(sorted((digests | {name: bot.digest for name, bot in self.postponed.items()}).items()))

    async def seated(self, names: Iterable[str]) -> list[Admitted]:
        return [self.bots.get(name) or await self.postponed[name].admitted() for name in names]

    def problems(self) -> list[str]:
        broken = (entry for _, entry in sorted(self.entries.items()) if entry.status == "broken")
        return [f"{entry.name} cannot start: {entry.reason}" for entry in broken]

    def require_all(self) -> None:
        if problems := self.problems():
            remedy = "Mend what is broken, or leave it out with {}."
            raise BadInput("\n".join([*problems, "No game was played."]), {"skip_broken": remedy})


def stored_pins(results: StoredResults | None) -> Pins:
    return {
        (bot.name, bot.digest): provenance.pins
        for bot in (results.bots.values() if results else ())
        if results and (provenance := results.provenance(bot))
    }


async def admit(
    config: Config,
    context: RunContext,
    pins: Pins | None = None,
    stored_entries: StoredEntries | None = None,
    trusted: Collection[tuple[str, str]] = (),
    doing: Callable[[str], None] = lambda text: None,
) -> Field:
    """Snapshot, build and try every bot: those of `stored_entries` if it is given, or else the config's.

    Those whose name and digest are `trusted` are postponed.
    """
    sources = stored_entries.sources if stored_entries else config.sources
    field = Field(sources={source.name: source for source in sources}, frozen=stored_entries is not None)
    if not stored_entries:
        field.entries = {name: Entry(name, "broken", reason) for name, reason in config.refused.items()}
    private = await in_thread(config.private_paths)
    wanted = [source for source in sources if not config.is_disqualified(source.name)]
    waiting = enumerate(wanted, start=1)

    async def try_each() -> None:
        for number, source in waiting:
            name = source.name
            doing(f"Getting bot {number:,} of {len(wanted):,} ready ({name})")
            digest = stored_entries.digests[name] if stored_entries else None
            entry, snapshot = await in_thread(_take, source, config, private, context, pins or {}, digest)
            if snapshot and not snapshot.billing and (name, snapshot.digest) in trusted:
                field.postponed[name] = Postponed(snapshot, context.runner, config.limits)
            elif snapshot:
                entry, bot = await _try(entry, snapshot, config, context)
                if bot:
                    field.bots[name] = bot
            field.entries[name] = entry

    with only_first_error():
        async with trio.open_nursery() as nursery:
            for _ in range(context.runner.slots):
                nursery.start_soon(try_each)
    doing("Working")
    return field


async def admit_one(
    source: Source,
    config: Config,
    private: Collection[Path],
    context: RunContext,
    pins: Pins,
    digest: str | None = None,
) -> tuple[Entry, Admitted | None]:
    """Build and try one bot. `digest` is given for files that come from the store."""
    entry, snapshot = await in_thread(_take, source, config, private, context, pins, digest)
    return await _try(entry, snapshot, config, context) if snapshot else (entry, None)


def _take(
    source: Source,
    config: Config,
    private: Collection[Path],
    context: RunContext,
    pins: Pins,
    digest: str | None,
) -> tuple[Entry, Snapshot | None]:
    """Snapshot one bot. `digest` is given for files that come from the store."""
    name, stamped = source.name, stamp(source)
    try:
        snapshot = connected(context.workspace.snapshot(source, private), source, config)
    except BrokenBot as error:
        return Entry(name, "broken", str(error), digest, stamp=stamped), None
    digest = digest or snapshot.digest
    terms = PackageTerms(config.packages, pins.get((name, digest)))
    snapshot = msgspec.structs.replace(snapshot, digest=digest, packages=terms)
    return Entry(name, "playing", digest=digest, stamp=stamped), snapshot


async def _try(
    entry: Entry, snapshot: Snapshot, config: Config, context: RunContext
) -> tuple[Entry, Admitted | None]:
    try:
        return entry, await context.runner.admit(snapshot, config.limits)
    except BrokenBot as error:
        return msgspec.structs.replace(entry, status="broken", reason=str(error)), None


def keep_revisions(store: Store, field: Field, before: StoredResults | None) -> None:
    """Store the files of each enrolled bot that lacks them. `before` was read before they were enrolled."""
    results, now = store.read(), datetime.now(UTC).replace(microsecond=0)
    digests = {name: bot.snapshot.digest for name, bot in field.bots.items()}
    for name, bot in known_revisions(results, digests).items():
        source, admitted, earlier = field.sources[name], field.bots[name], results.provenance(bot)
        unpacked = source.path is None or not Path(admitted.snapshot.folder, source.path.name).is_file()
        single = source.path if source.path and source.path.is_file() and not unpacked else None
        if earlier:
            first_seen = earlier.first_seen
        else:
            # Format 1 did not note when a revision was first seen.
            first_seen = None if before and bot.id in before.bots else now
        provenance = Provenance(
            first_seen=first_seen,
            ran=admitted.program.ran,
            pins=admitted.program.pins,
            command=source.command,
            single_file=PLATFORM.true_name(single.name) if single else None,
            submitted=source.submitted,
            sample=earlier.sample if earlier and field.frozen else is_sample(source),
            model=admitted.snapshot.model,
            prices=admitted.snapshot.billing.provider.prices if admitted.snapshot.billing else None,
        )
        if provenance != earlier:
            store.keep_revision(bot, provenance, Path(admitted.snapshot.folder))
