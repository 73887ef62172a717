"""Bring a submissions folder up to date with a download."""

import collections
import errno
import os
import tempfile
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from referee.config.model import Config
from referee.config.submissions import INCOMING, entry_paths, locked, set_aside
from referee.course.directory import Enrolment, enrol
from referee.course.downloads.formats import Sender, open_download
from referee.course.downloads.naming import name_choices
from referee.course.downloads.owners import Owners
from referee.course.downloads.records import Imported, digest_of, read_records, write_records
from referee.course.downloads.restoring import restore
from referee.course.extensions import extensions_of
from referee.errors import BadInput
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.results.reader import results_if_any
from referee.text import name_key, printable

# Archivers that know no time write 1970 or 1980.
_EARLIEST = datetime(1981, 1, 1, tzinfo=UTC).timestamp()


class Line(msgspec.Struct):
    """A `Line` says what became of one person.

    "kept" means that the entry that they had stays, in spite of this download.
    """

    name: str
    outcome: Literal["new", "replaced", "unchanged", "kept", "no entry", "skipped"]
    record: Imported
    remarks: list[str] = []


def import_download(download: Path, config: Config, note: Callable[[str], None]) -> list[Line]:
    """Enter each person's work, without building or running it.

    People who are not in the download are left as they are.
    """
    config.refuse_if_frozen()
    folder = config.require_submissions()
    real, inbox = Path(os.path.realpath(download)), folder.resolve()
    if real.is_relative_to(inbox) or inbox.is_relative_to(real):
        raise BadInput(
            f"{download} and the submissions folder {folder} overlap. Keep the download elsewhere."
        )
    enrolment = enrol(config, save=True)
    owners = Owners(config, enrolment)
    extended = _entries_with_extensions(config, enrolment)
    with open_download(download, owners) as found:
        if not found.senders:
            raise BadInput(
                f"{download} holds nobody's work. Name a bulk download from Moodle, Canvas or Blackboard, "
                "or a folder or a zip that holds a folder for each person."
            )
        for text in found.notes:
            note(text)
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            names = owners.entry_names(found.senders)
            lines = _import_all(found.senders, names, enrolment.latest_uploads, extended, folder, config)
    # Each new entry is tied to its owner now, before the roster can change.
    enrol(config, [line.name for line in lines if line.outcome != "skipped"], save=True)
    return sorted(lines, key=lambda line: name_key(line.name))


def _entries_with_extensions(config: Config, enrolment: Enrolment) -> set[str] | None:
    """Return the `name_key` of each entry that a finished round still takes, or None if it takes them all."""
    if not config.keeps_result:
        return None
    with results_if_any(config.results) as stored:
        played = stored.register if stored and config.is_finished(stored) else None
    extensions = extensions_of(config, enrolment.directory, played) if played else None
    return None if extensions is None else {name_key(each.source) for each in extensions}


def _import_all(
    senders: list[Sender],
    names: dict[str, str],
    uploaded: Collection[str],
    extended: Collection[str] | None,
    folder: Path,
    config: Config,
) -> list[Line]:
    """Enter the senders' work. `names` has the entry's name by sender's key, where that is settled.

    If `extended` is given, only the entries that it names are taken.
    """
    records, paths = read_records(folder), entry_paths(folder)
    hosts = {name_key(source.name) for source in config.sources if not source.submitted}
    hosts |= {name_key(path.name) for path in config.host_paths() if path.parent == folder.resolve()}
    choices = name_choices([sender for sender in senders if sender.key not in names])
    taken = hosts | set(map(name_key, (*records, *uploaded, *names.values())))
    teams = collections.defaultdict(list)
    for sender in senders:
        teams[names.get(sender.key) or f"/{sender.key}"].append(sender)

    def is_free(name: str, digest: str) -> bool:
        # Should the records be lost, people still find the entries that they have.
        key = name_key(name)
        return key not in taken and all(digest_of(entry) == digest for entry in paths.get(key, []))

    lines = []
    try:
        for team in teams.values():
            with tempfile.TemporaryDirectory(prefix=INCOMING, dir=folder) as scratch:
                line, files = _latest_work(team, Path(scratch))
                line.name = names.get(line.record.key) or next(
                    name for name in choices[line.record.key] if is_free(name, line.record.digest)
                )
                if extended is not None and name_key(line.name) not in extended:
                    why = "The games have been played, and this entry has no extension."
                    lines.append(Line(line.name, "skipped", line.record, [why]))
                    continue
                entries = paths.get(name_key(line.name), [])
                line.record = msgspec.structs.replace(line.record, round=config.round)
                _enter(line, files, records.get(line.name), entries, folder)
            taken.add(name_key(line.name))
            records[line.name] = line.record
            lines.append(line)
    finally:
        write_records(folder, records)
    return lines


def _latest_work(team: list[Sender], scratch: Path) -> tuple[Line, Path | None]:
    """Do as `_unpacked` does for the last of these senders who sent any code."""
    for sender in sorted(team, key=lambda each: (each.order, each.modified), reverse=True):
        line, files = _unpacked(sender, Path(tempfile.mkdtemp(dir=scratch)))
        if files:
            break
    if files and len(team) > 1:
        others = ", ".join(each.person for each in team if each is not sender)
        line.remarks.append(f"This is the team's latest code, so the work from {others} is left out.")
    return line, files


def _unpacked(sender: Sender, scratch: Path) -> tuple[Line, Path | None]:
    """Return a line that has no name yet, and the folder to enter, if there is one."""
    remarks: list[str] = []
    files, problem = None, ""
    try:
        files = restore(sender, scratch, remarks)
    except BrokenBot as error:
        problem = str(error)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        name = printable(os.path.basename(error.filename or "a file"))
        problem = f"{name} cannot be copied ({error.strerror}). Check their files in the download."
    now = datetime.now(UTC).timestamp()
    received = datetime.fromtimestamp(int(sender.modified if _EARLIEST < sender.modified < now else now), UTC)
    digest = digest_of(files) if files else ""
    record = Imported(sender.person, sender.user_id, sender.late, received, problem, sender.key, digest)
    return Line("", "no entry", record, remarks), files


def _enter(
    line: Line, files: Path | None, earlier: Imported | None, entries: list[Path], folder: Path
) -> None:
    """Put the files in place unless nothing has changed, and complete the line."""
    now, present = line.record, list(map(digest_of, entries))
    if files is None:
        line.remarks.append(now.problem)
        if entries:
            line.outcome, line.record = "kept", msgspec.structs.replace(earlier or now, key=now.key)
        return
    is_as_before = earlier is not None and earlier.digest == now.digest
    if earlier and is_as_before:
        # Canvas stamps each file with the time of the download.
        line.record = msgspec.structs.replace(now, received=earlier.received)
    if present == [now.digest]:
        line.outcome = "unchanged"
    elif entries and is_as_before:
        line.outcome = "kept"
        line.remarks.append("The entry was changed here, and the download has nothing newer.")
    else:
        line.outcome = "replaced" if entries else "new"
        line.remarks += [f"The old version is in {printable(str(set_aside(entry)))}." for entry in entries]
        PLATFORM.move(files, folder / PLATFORM.disk_name(line.name))
