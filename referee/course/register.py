"""List everybody: each entry, each person who sent nothing usable, and each person on the roster."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from referee.config.model import Config
from referee.course.downloads.records import Imported, read_imported, read_records
from referee.course.matching import Claim, match_entries
from referee.course.roster import Person, Roster, read_roster
from referee.entries.archive import archive_stem, is_archive
from referee.entries.samples import is_sample
from referee.entries.source import MAX_NAME, Source
from referee.results.rows import Entry, Register
from referee.text import name_key, shorten

NO_ENTRY = "no entry was found for this person."


class Listing(msgspec.Struct):
    register: Register
    # What the host should look into.
    notes: list[str]


def roster_of(config: Config) -> Roster:
    return read_roster(config.roster) if config.roster else Roster()


def as_received(config: Config, entries: Iterable[Entry], earlier: Register) -> list[Entry]:
    """Return the entries with their times, and the people whom an import found to have sent no code."""
    imported, before = _imported(config), {entry.name: entry for entry in earlier.entries}
    sources = {source.name: source for source in config.sources}
    dated = []
    for entry in entries:
        old, source = before.get(entry.name), sources.get(entry.name)
        if record := imported.get(entry.name):
            dated.append(replace(entry, received=record.received, late=record.late))
        elif old and old.received and old.digest and old.digest == entry.digest:
            # Copying a folder changes its files' times.
            dated.append(_dated(entry, old.received, config))
        else:
            dated.append(_dated(entry, _modified(source) if source else None, config))
    listed = {name_key(entry.name) for entry in dated}
    return dated + [
        Entry(name, "missing", record.problem, received=record.received, late=record.late)
        for name, record in imported.items()
        if record.problem and name_key(name) not in listed
    ]


def with_roster(config: Config, roster: Roster, entries: Iterable[Entry]) -> Listing:
    """Match the entries to the roster, and list them in its order.

    `entries` may come from an earlier listing, and are then matched afresh.
    """
    found = [
        replace(entry, person=None, public_name=None, doubt="")
        for entry in entries
        if entry.reason != NO_ENTRY
    ]
    samples = {source.name for source in config.sources if is_sample(source)}
    hosts = {source.name for source in config.sources if not source.submitted}
    # Even a record whose entry has since been replaced still says whose the name is.
    imported = read_records(config.submissions) if roster.people and config.submissions else {}
    claims = [_claim(entry.name, imported, config.refused) for entry in found if entry.name not in samples]
    matching = match_entries(claims, roster.people)
    listed, notes = [], list(roster.notes)
    for entry in found:
        if entry.name in matching.owners:
            listed.append(_owned(entry, roster.people[matching.owners[entry.name]]))
        elif entry.name in matching.doubts:
            doubt = (
                f"it may belong to {_either([roster.people[n].name for n in matching.doubts[entry.name]])}"
            )
            listed.append(replace(entry, doubt=doubt))
            notes.append(
                f"{entry.name} was not matched to the roster: {doubt}. To settle it, give the roster a "
                f"column 'entry', with {entry.name} in its owner's row."
            )
        else:
            listed.append(entry)
    if (
        strangers := [e.name for e in listed if not (e.person or e.doubt or e.name in hosts)]
        if config.roster
        else []
    ):
        notes.append(f"Not on the roster: {shorten(', '.join(sorted(strangers)), 400)}.")
    taken, owners = {name_key(entry.name) for entry in listed}, set(matching.owners.values())
    for number, person in enumerate(roster.people):
        if number not in owners:
            theirs = [name for name, people in matching.doubts.items() if number in people]
            doubt = f"their entry may be {_either(theirs)}" if theirs else ""
            listed.append(
                _owned(Entry(_free_name(person.name, taken), "missing", NO_ENTRY, doubt=doubt), person)
            )
    order = {id(person.cells): number for number, person in enumerate(roster.people)}
    listed.sort(key=lambda entry: (order.get(id(entry.person), len(order)), entry.name))
    return Listing(Register(listed, roster.columns), notes)


def _dated(entry: Entry, received: datetime | None, config: Config) -> Entry:
    """Give an entry its time, and mark it late if that is past the deadline.

    An imported entry does not come here, because a download's times may be those of its making.
    """
    return replace(entry, received=received, late=bool(received and config.is_past_deadline(received)))


def _imported(config: Config) -> Mapping[str, Imported]:
    return read_imported(config.submissions) if config.submissions and config.submissions.is_dir() else {}


def _claim(name: str, imported: Mapping[str, Imported], file_names: Mapping[str, str]) -> Claim:
    if record := imported.get(name):
        return Claim(name, [record.person], record.id)
    if name not in file_names:
        return Claim(name, [name])
    return Claim(name, [archive_stem(name) if is_archive(Path(name)) else Path(name).stem])


def _owned(entry: Entry, person: Person) -> Entry:
    return replace(entry, person=person.cells, public_name=person.public_name)


def _either(names: Sequence[str]) -> str:
    return shorten(" or ".join(names), 200)


def _free_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name[: MAX_NAME - 8]} ({number})" for number in itertools.count(2))
    free = next(each for each in itertools.chain([name[:MAX_NAME]], numbered) if name_key(each) not in taken)
    taken.add(name_key(free))
    return free


def _modified(source: Source) -> datetime | None:
    if not (source.submitted and source.path):
        return None
    try:
        return datetime.fromtimestamp(int(source.path.lstat().st_mtime), UTC)
    except (OSError, ValueError, OverflowError):
        return None
