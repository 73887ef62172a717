"""Keep a record of whose each imported entry is, in the submissions folder."""

import hashlib
import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from referee.cancelling import check_cancelled
from referee.config.submissions import IMPORTED, entry_paths
from referee.entries.archive import is_clutter
from referee.errors import BadInput
from referee.platform import PLATFORM
from referee.text import name_key


class Imported(msgspec.Struct, frozen=True):
    # The full name, as the download gives it.
    person: str
    # Canvas's user id. Moodle's number is not a student's id.
    id: str | None
    late: bool
    received: Annotated[datetime, msgspec.Meta(tz=True)]
    # Why the person has no entry, or empty.
    problem: str = ""
    # What the download knows the person by, whatever their name.
    key: str = ""
    # Of the files that were imported; empty if there were none.
    digest: str = ""
    # The round that it was imported for.
    round: str | None = None


def read_imported(folder: Path) -> dict[str, Imported]:
    """Return the records by entry name, apart from those whose entry has since changed by other means."""
    records = read_records(folder)
    paths = entry_paths(folder) if records else {}

    def still_applies(name: str, record: Imported) -> bool:
        digests = [digest_of(path) for path in paths.get(name_key(name), [])]
        return not digests if record.problem else digests == [record.digest]

    return {name: record for name, record in records.items() if still_applies(name, record)}


def read_records(folder: Path) -> dict[str, Imported]:
    """Return all records. Those that no longer apply still say whose a name is."""
    file = folder / IMPORTED
    try:
        return msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=dict[str, Imported])
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise BadInput(f"{file} is damaged ({error}). Remove it, and import the download again.") from None


def write_records(folder: Path, records: dict[str, Imported]) -> None:
    draft = folder / f"{IMPORTED}.new"
    draft.write_bytes(msgspec.json.format(msgspec.json.encode(records, order="sorted")) + b"\n")
    PLATFORM.move(draft, folder / IMPORTED)


def digest_of(entry: Path) -> str:
    """Return a digest of the names and contents of a folder's files, or '?' if they cannot be read."""
    found = []
    try:
        for parent, folders, files in os.walk(entry):
            folders[:] = [name for name in folders if not is_clutter(name)]
            paths = (Path(parent, name) for name in (*folders, *files) if not is_clutter(name))
            found += [
                (PLATFORM.true_name(path.relative_to(entry).as_posix()), _content(path)) for path in paths
            ]
    except OSError:
        return "?"
    return hashlib.sha256(ascii(sorted(found)).encode()).hexdigest()[:32]


def _content(path: Path) -> str:
    check_cancelled()
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
