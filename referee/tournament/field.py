"""Work out who plays in a run, and what became of everybody else."""

import itertools
from collections.abc import Mapping
from datetime import datetime

import msgspec
from msgspec.structs import replace

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.course.directory import enrol, roster_of
from referee.course.extensions import extensions_of
from referee.course.register import NO_ENTRY, as_played, as_received, imported_names, with_people
from referee.errors import BadInput
from referee.results.reader import results_if_any
from referee.results.rows import Entry, Register
from referee.text import did_you_mean, name_key
from referee.tournament.admission import Field, Pins, admit, stored_pins
from referee.tournament.context import RunContext
from referee.tournament.drift import describe_drift
from referee.tournament.frozen import StoredEntries, unpack_stored_entries
from referee.tournament.reporter import Reporter

_DISQUALIFIED = "the host has disqualified it."
# A smaller field is tried whole before any game, which takes only a moment.
MOST_TRIED_AGAIN = 24


class _Past(msgspec.Struct):
    register: Register = Register()
    pins: Pins = {}
    stored_entries: StoredEntries | None = None
    # The name and digest of each bot of the latest run, if its files are stored.
    played: set[tuple[str, str]] = set()


async def gather(
    config: Config,
    context: RunContext,
    reporter: Reporter,
    fresh: bool,
    skip_broken: bool,
    postpone: bool,
    save: bool = True,
) -> tuple[Field, Register]:
    """Admit the bots, and list everybody.

    With `postpone`, a large field's unchanged bots are tried only when their turn comes.
    """
    if not config.is_served:
        # A bad roster is refused before any bot is built.
        await in_thread(roster_of, config)
    past = await in_thread(_read_past, config, context, reporter, fresh)
    check_names(config, past.register)
    if config.extensions:
        await in_thread(_check_extensions, config, past.register)
    is_known = config.closed or len(past.played) > MOST_TRIED_AGAIN
    trusted = past.played if postpone and is_known and not fresh else ()
    field = await admit(config, context, past.pins, past.stored_entries, trusted, reporter.doing)
    for name in filter(config.is_disqualified, config.refused):
        field.entries.pop(name, None)
    if not skip_broken:
        field.require_all()
    for problem in field.problems():
        reporter.note(f"Skipped, because {problem}")
    return field, await in_thread(_register, config, field, past, reporter, save)


def _read_past(config: Config, context: RunContext, reporter: Reporter, fresh: bool) -> _Past:
    # Frozen bots come from the old results even if those are then set aside.
    if fresh and not config.frozen:
        return _Past()
    with results_if_any(config.results) as stored:
        if stored is None:
            if config.frozen:
                reporter.note("Nothing is stored yet, so the entries are frozen as they are now.")
            return _Past()
        past = _Past(stored.register, stored_pins(stored))
        past.played = {(bot.name, bot.digest) for bot in stored.entrants} & past.pins.keys()
        if config.frozen:
            past.stored_entries = unpack_stored_entries(config, stored, context.workspace)
            if not config.closed and (drift := describe_drift(config, stored)):
                reporter.note(
                    f"The contest is frozen, so the stored revisions play. The entries differ ({drift})."
                )
        return past


def _check_extensions(config: Config, earlier: Register) -> None:
    extensions_of(config, enrol(config, imported_names(config), earlier).directory, earlier)


def check_names(config: Config, earlier: Register) -> None:
    """Refuse a misspelt name, which would leave its bot in the standings or beside its friend."""
    names = {source.name for source in config.sources} | {*config.refused, *(e.name for e in earlier.entries)}
    known = set(map(name_key, names))
    for key, listed in (("disqualified", config.disqualified), ("apart", itertools.chain(*config.apart))):
        for name in listed:
            if name_key(name) not in known:
                advice = did_you_mean(name, sorted(names))
                raise BadInput(f"{config.file}: '{key}' names '{name}', which is no entry. {advice}")


def _register(config: Config, field: Field, past: _Past, reporter: Reporter, save: bool) -> Register:
    before = {entry.name: entry for entry in past.register.entries}
    entries = dict(field.entries)
    candidates = {*before} if config.closed else {*field.sources, *config.refused, *before}
    for name in filter(config.is_disqualified, candidates):
        entries[name] = replace(
            before.get(name, Entry(name, "broken")), status="disqualified", reason=_DISQUALIFIED
        )
    kept = (
        [entry.name for entry in past.stored_entries.left_out if entry.reason != NO_ENTRY]
        if past.stored_entries
        else []
    )
    names = [*entries, *kept, *imported_names(config)]
    enrolment = enrol(config, names, past.register, save=save)
    if past.stored_entries:
        # Nothing that has happened in the submissions folder since then counts.
        found = [_as_before(entry, before[name]) for name, entry in entries.items() if name in before]
        found += [_still_out(entry) for entry in past.stored_entries.left_out if entry.name not in entries]
    else:
        found = as_received(config, entries.values(), past.register, enrolment)
    extended = {
        each.source: each.deadline for each in extensions_of(config, enrolment.directory, others=before)
    }
    if config.closed and config.round:
        return as_played(config, enrolment, past.register, found)
    found = [replace(each, late=False) if _is_excused(each, extended) else each for each in found]
    listing = with_people(config, enrolment, found)
    for text in listing.notes:
        reporter.note(text)
    return listing.register


def _is_excused(entry: Entry, extended: Mapping[str, datetime]) -> bool:
    return entry.name in extended and entry.received is not None and entry.received <= extended[entry.name]


def _as_before(entry: Entry, before: Entry) -> Entry:
    return replace(entry, received=before.received, late=before.late, stamp=before.stamp)


def _still_out(entry: Entry) -> Entry:
    if entry.status != "disqualified":
        return entry
    return replace(entry, status="broken", reason="it had never played when the contest was frozen.")
