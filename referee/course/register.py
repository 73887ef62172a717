"""List everybody: each entry, each person who sent nothing usable, and each person on the roster."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from referee.config.model import Config
from referee.course.directory import Enrolment
from referee.course.downloads.records import Imported, read_imported, read_records
from referee.course.extensions import rows_in_round
from referee.course.public_names import public_names
from referee.course.roster import row_of
from referee.entries.source import Source, sample_names
from referee.results.accounts import Upload
from referee.results.rows import ClassRow, Entry, Register
from referee.text import name_key, shorten

NO_ENTRY = "no entry was found for this person."


class Listing(msgspec.Struct):
    register: Register
    # What the host should look into.
    notes: list[str]


def as_received(
    config: Config, entries: Iterable[Entry], earlier: Register, enrolment: Enrolment
) -> list[Entry]:
    """Return the entries with their times, and one for each entrant who sent only what cannot play."""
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
    removed = {entrant.entry for entrant in enrolment.directory.entrants.values() if entrant.removed}
    for name, upload in enrolment.latest_uploads.items():
        if name_key(name) not in listed and name not in removed and upload.state == "refused":
            dated.append(_dated(_refused_entry(upload), upload.received.replace(microsecond=0), config))
            listed.add(name_key(name))
    return dated + [
        Entry(name, "missing", record.problem, received=record.received, late=record.late)
        for name, record in imported.items()
        if record.problem and name_key(name) not in listed
    ]


def with_people(config: Config, enrolment: Enrolment, entries: Iterable[Entry]) -> Listing:
    """List the entries with their people, in the roster's order, and add one for each entrant that has none.

    `entries` may come from an earlier listing.
    """
    directory, doubts = enrolment.directory, enrolment.doubts
    found = {
        entry.name: replace(entry, person=None, doubt="") for entry in entries if entry.reason != NO_ENTRY
    }
    listed: dict[str, Entry] = {}
    rows = []
    for person in directory.listed():
        name = directory.entrant_of(person).entry
        rows.append(ClassRow(person.cells, name))
        if name in found:
            listed.setdefault(name, replace(found[name], person=person.cells))
        elif name not in listed:
            theirs = [entry for entry, people in doubts.items() if person in people and entry in found]
            doubt = f"their entry may be {_either(theirs)}" if theirs else ""
            listed[name] = Entry(name, "missing", NO_ENTRY, person=person.cells, doubt=doubt)
    hosts = {source.name for source in config.sources if not source.submitted}
    notes, strangers = list(enrolment.notes), []
    for name in sorted(found.keys() - listed.keys()):
        listed[name] = found[name]
        if name in doubts:
            doubt = f"it may belong to {_either([person.name for person in doubts[name]])}"
            listed[name] = replace(found[name], doubt=doubt)
            notes.append(
                f"{name} was not matched to the roster: {doubt}. To settle it, put {name} in its owner's "
                "row, in a column called 'entry'."
            )
        elif name not in hosts:
            strangers.append(name)
    if strangers and config.roster:
        notes.append(f"Not on the roster: {shorten(', '.join(strangers), 400)}.")
    register = Register(list(listed.values()), directory.roster_columns, rows)
    return Listing(with_public_names(config, enrolment, register), notes)


def as_played(
    config: Config, enrolment: Enrolment, played: Register, entries: Iterable[Entry] = ()
) -> Register:
    """Return a finished round's register with the new statuses of `entries`, and today's public names.

    Its people and teams stay as they were, but the roster may still settle an entry that was in doubt.
    """
    now = {entry.name: entry for entry in entries}
    listed = {
        entry.name: replace(entry, status=now[entry.name].status, reason=now[entry.name].reason)
        if entry.name in now
        else entry
        for entry in played.entries
    }
    rows = played.class_rows()
    doubtful = {name_key(name): name for name, entry in listed.items() if entry.doubt and not entry.person}
    people = enrolment.directory.listed()
    for number, row in rows_in_round(people, played).items() if doubtful else ():
        claimed = doubtful.get(name_key(row_of(enrolment.directory.people[number].cells).entry or ""))
        if claimed and row.entry in listed and listed[row.entry].reason == NO_ENTRY:
            del listed[row.entry]
            listed[claimed] = replace(listed[claimed], person=row.cells, doubt="")
            rows = [replace(each, entry=claimed) if each.entry == row.entry else each for each in rows]
    return with_public_names(config, enrolment, replace(played, entries=list(listed.values()), people=rows))


def with_public_names(
    config: Config, enrolment: Enrolment, register: Register, samples: Collection[str] = ()
) -> Register:
    """Return the register with a public name for each entry that must not be shown under its own."""
    hosts = {source.name for source in config.sources if not source.submitted} | {*sample_names(), *samples}
    hosts -= {source.name for source in config.sources if source.submitted}
    shown = public_names(
        enrolment.directory, {entry.name for entry in register.entries}, hosts, enrolment.imported
    )
    entries = [
        replace(entry, public_name=None if shown[entry.name] == entry.name else shown[entry.name])
        for entry in register.entries
    ]
    return replace(register, entries=entries)


def _refused_entry(upload: Upload) -> Entry:
    failures = [line.removeprefix("FAIL").strip() for line in upload.report if line.startswith("FAIL")]
    reason = shorten("\n".join(failures or upload.report), 4000)
    return Entry(
        upload.name, "broken", f"its upload {upload.file_name} was refused: {reason}", only_uploaded=True
    )


def _dated(entry: Entry, received: datetime | None, config: Config) -> Entry:
    """Give an entry its time, and mark it late if that is past the deadline.

    An imported entry does not come here, because a download's times may be those of its making.
    """
    return replace(entry, received=received, late=bool(received and config.is_past_deadline(received)))


def imported_names(config: Config) -> list[str]:
    """Return the names of those whom an import found to have sent no code."""
    records = read_records(config.submissions) if config.submissions else {}
    return [name for name, record in records.items() if record.problem]


def _imported(config: Config) -> Mapping[str, Imported]:
    return read_imported(config.submissions) if config.submissions and config.submissions.is_dir() else {}


def _either(names: Sequence[str]) -> str:
    return shorten(" or ".join(names), 200)


def _modified(source: Source) -> datetime | None:
    if not (source.submitted and source.path):
        return None
    try:
        return datetime.fromtimestamp(int(source.path.lstat().st_mtime), UTC)
    except (OSError, ValueError, OverflowError):
        return None
