"""Finds out which of a config's bots can play."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import trio

from referee.cancelling import in_thread
from referee.contest.config import Config
from referee.contest.fillers import is_sample
from referee.contest.frozen import Thawed
from referee.contest.venue import Venue
from referee.entries.packages.terms import PackageTerms
from referee.entries.source import Source
from referee.entries.stamp import stamp
from referee.errors import BadInput, only_first_error
from referee.protocol.faults import BrokenBot
from referee.results.history import known_revisions
from referee.results.reader import Results
from referee.results.rows import Entry, Provenance
from referee.results.store import Store
from referee.runners.runner import Admitted

# By a revision's name and digest: the versions of its packages.
Pins = dict[tuple[str, str], list[str]]


class Field(msgspec.Struct):
    # Both by name. Every bot has an entry, and so has each one that cannot play.
    bots: dict[str, Admitted] = {}
    entries: dict[str, Entry] = {}
    sources: dict[str, Source] = {}
    frozen: bool = False

    @property
    def digests(self) -> dict[str, str]:
        return {name: self.bots[name].snapshot.digest for name in sorted(self.bots)}

    def problems(self) -> list[str]:
        broken = (entry for _, entry in sorted(self.entries.items()) if entry.status == "broken")
        return [f"{entry.name} cannot start: {entry.reason}" for entry in broken]

    def require_all(self) -> None:
        if problems := self.problems():
            remedy = "Mend what is broken, or leave it out with {}."
            raise BadInput("\n".join([*problems, "No game was played."]), {"skip_broken": remedy})


def stored_pins(results: Results | None) -> Pins:
    return {
        (bot.name, bot.digest): provenance.pins
        for bot in (results.bots.values() if results else ())
        if results and (provenance := results.provenance(bot))
    }


async def admit(
    config: Config, venue: Venue, pins: Pins | None = None, thawed: Thawed | None = None
) -> Field:
    """Snapshot, build and try every bot: the config's, or else those that were `thawed`."""
    sources = thawed.sources if thawed else config.sources
    field = Field(sources={source.name: source for source in sources}, frozen=thawed is not None)
    if not thawed:
        field.entries = {name: Entry(name, "broken", reason) for name, reason in config.refused.items()}
    private = await in_thread(config.private_paths)
    waiting = (source for source in sources if not config.is_disqualified(source.name))

    async def try_each() -> None:
        for source in waiting:
            digest = thawed.digests[source.name] if thawed else None
            field.entries[source.name], bot = await admit_one(
                source, config, private, venue, pins or {}, digest
            )
            if bot:
                field.bots[source.name] = bot

    with only_first_error():
        async with trio.open_nursery() as nursery:
            for _ in range(venue.runner.slots):
                nursery.start_soon(try_each)
    return field


async def admit_one(
    source: Source,
    config: Config,
    private: Collection[Path],
    venue: Venue,
    pins: Pins,
    digest: str | None = None,
) -> tuple[Entry, Admitted | None]:
    """`digest` is given for files that come from the store."""
    name, stamped = source.name, await in_thread(stamp, source)
    try:
        snapshot = await in_thread(venue.workshop.snapshot, source, private)
        digest = digest or snapshot.digest
        terms = PackageTerms(config.packages, pins.get((name, digest)))
        snapshot = msgspec.structs.replace(snapshot, digest=digest, packages=terms)
        bot = await venue.runner.admit(snapshot, config.limits)
    except BrokenBot as error:
        return Entry(name, "broken", str(error), digest, stamp=stamped), None
    return Entry(name, "playing", digest=digest, stamp=stamped), bot


def keep_revisions(store: Store, field: Field, before: Results | None) -> None:
    """Store the files of each enrolled bot that lacks them. `before` was read before they were enrolled."""
    results, now = store.read(), datetime.now(UTC).replace(microsecond=0)
    for name, bot in known_revisions(results, field.digests).items():
        source, admitted, earlier = field.sources[name], field.bots[name], results.provenance(bot)
        unpacked = source.path is None or not Path(admitted.snapshot.folder, source.path.name).is_file()
        provenance = Provenance(
            first_seen=earlier.first_seen if earlier else None if before and bot.id in before.bots else now,
            ran=admitted.program.ran,
            pins=admitted.program.pins,
            command=source.command,
            single_file=source.path.name if source.path and source.path.is_file() and not unpacked else None,
            submitted=source.submitted,
            sample=earlier.sample if earlier and field.frozen else is_sample(source),
        )
        if provenance != earlier:
            store.keep_revision(bot, provenance, Path(admitted.snapshot.folder))
