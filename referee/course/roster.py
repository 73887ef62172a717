"""Read a class list, as a spreadsheet, Moodle or Canvas saves it."""

import collections
import csv
import functools
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from referee.errors import BadInput
from referee.text import LEGACY_ENCODING, decode_text, printable, shorten

MAX_BYTES = 8 * 1024 * 1024
MAX_PEOPLE = 10_000
MAX_COLUMNS = 1000
# How far down the header may be.
_TITLE_ROWS = 30
_SEPARATORS = "\t;,|"

# Headers, in lower case and with only their letters. The best comes first.
_FULL_NAME = ("name", "fullname", "studentname", "student")
_FIRST_NAME = ("firstname", "givenname", "givennames", "forename", "first")
_LAST_NAME = ("lastname", "surname", "familyname", "last")
_IDS = (
    "id", "idnumber", "studentid", "studentnumber", "userid", "sisuserid", "sisloginid", "identifier",
    "username", "login", "email", "emailaddress",
)  # fmt: skip
_EMAILS = ("email", "emailaddress")
# Canvas's import wants these too, before the first column of marks.
_CANVAS_LEADING = ("integrationid", "rootaccount", "section")
_SUMMARIES = ("total", "totals", "sum", "average", "overallaverage")
# What Canvas lists among its students.
_NOT_PEOPLE = ("points possible", "student, test", "test student")


class BadRoster(BadInput):
    """A `BadRoster` error may quote the class list, so only the host may see its message."""


class RosterRow(msgspec.Struct, frozen=True):
    """A `RosterRow` is one row of the class list."""

    name: str
    # The whole row, by column.
    cells: dict[str, str]
    ids: list[str]
    public_name: str | None
    # The entry that the host says is this person's.
    entry: str | None


class Roster(msgspec.Struct, frozen=True):
    columns: list[str] = []
    people: list[RosterRow] = []
    notes: list[str] = []


def read_roster(file: Path) -> Roster:
    text, encoding = _read_text(file)
    try:
        (_, header), *rows = _table(file, text)
    except csv.Error as error:
        raise BadRoster(f"{file}: this is not readable CSV ({error}). Look for an unclosed quote.") from None
    width = max(len(cells) for cells in (header, *(cells for _, cells in rows)))
    if len(rows) > MAX_PEOPLE or width > MAX_COLUMNS:
        raise BadRoster(
            f"{file}: the roster is over the limit of {MAX_PEOPLE:,} rows or {MAX_COLUMNS:,} columns. "
            "Shorten it."
        )
    used = [
        index
        for index, title in enumerate(header)
        if title or any(any(c[index : index + 1]) for _, c in rows)
    ]
    roster = Roster(_distinct([header[index] or f"column {index + 1}" for index in used]), [], [])
    if encoding == LEGACY_ENCODING and not text.isascii():
        roster.notes.append(
            f"{file} is not saved as UTF-8, so referee assumed that it is Western European (Windows-1252). "
            'If any name looks wrong, save the file as "CSV UTF-8".'
        )
    for line, cells in rows:
        if len(cells) > len(header):
            raise BadRoster(
                f"{file}, line {line}: there are more cells than the header has columns. Give each column a "
                "header, and put quotes round a cell that holds the separator."
            )
        padded = cells + [""] * (len(header) - len(cells))
        person = row_of(dict(zip(roster.columns, (padded[index] for index in used), strict=True)))
        if not re.search(r"\w", person.name) or _letters(person.name) in _SUMMARIES:
            roster.notes.append(f"{file}, line {line}: skipped, because it names no person.")
        elif cells != header and person.name.lower() not in _NOT_PEOPLE:
            roster.people.append(person)
    return roster


def _read_text(file: Path) -> tuple[str, str]:
    """Return the file's text, and the encoding that was assumed."""
    try:
        if file.exists() and not file.is_file():
            raise BadRoster(f"{file}: this is not a file. Name a CSV file as the roster.")
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadRoster(f"{file}: the roster cannot be read ({error.strerror}). Check its path.") from None
    if len(data) > MAX_BYTES:
        raise BadRoster(
            f"{file}: the roster is over the limit of 8 MiB. Leave out the columns that you do not need."
        )
    unreadable = BadRoster(
        f'{file}: this is not CSV in an encoding that referee reads. Save it as "CSV UTF-8".'
    )
    try:
        text, encoding = decode_text(data)
    except UnicodeError:
        raise unreadable from None
    if "\0" in text:
        raise unreadable
    return text, encoding


def _table(file: Path, text: str) -> list[tuple[int, list[str]]]:
    """Return the header and the rows below it, each with its line number.

    The separator is the one that gives the widest header.
    """
    headers = [
        (len(cells), -index, -line, separator)
        for index, separator in enumerate(_SEPARATORS)
        for line, cells in itertools.islice(_rows(text, separator), _TITLE_ROWS)
        if _name_columns(cells)
    ]
    if not headers:
        first = shorten(printable(text.strip().partition("\n")[0].strip()), 100)
        raise BadRoster(
            f"{file}: no header row has a column 'name', or 'first name' and 'last name'. Add or rename one. "
            f"The first line is: {first}"
        )
    *_, line, separator = max(headers)
    if text.count('"') % 2 and re.search(rf'(^|[\r\n{separator}]) *"[^"]*\Z', text):
        raise csv.Error("a quoted cell runs to the end of the file")
    return list(itertools.islice((row for row in _rows(text, separator) if row[0] >= -line), MAX_PEOPLE + 2))


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [printable(unicodedata.normalize("NFC", " ".join(cell.split()))) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _find(columns: Iterable[str], wanted: Sequence[str]) -> list[str]:
    known = {_letters(column): column for column in reversed(list(columns))}
    return [known[name] for name in wanted if name in known]


@functools.cache
def _letters(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _name_columns(columns: Collection[str]) -> list[str]:
    first, last = _find(columns, _FIRST_NAME), _find(columns, _LAST_NAME)
    return [first[0], last[0]] if first and last else _find(columns, _FULL_NAME)[:1]


def row_of(cells: dict[str, str]) -> RosterRow:
    def values(*wanted: str) -> list[str]:
        return [cells[column] for column in _find(cells, wanted) if cells[column]]

    ids = values(*_IDS)
    ids += [address.partition("@")[0] for address in ids if "@" in address]
    parts = [cells[column] for column in _name_columns(cells) if cells[column]]
    name = " ".join(parts) or next(iter(ids), "")
    return RosterRow(
        name, cells, ids, next(iter(values("publicname")), None), next(iter(values("entry")), None)
    )


def identifying_cells(cells: dict[str, str]) -> dict[str, str]:
    """Return a row's ids and email address, by the kind of column, with the best first."""
    # Moodle's `Identifier` is new for each assignment, so it does not say who somebody is.
    columns = _find(cells, [kind for kind in _IDS if kind != "identifier"])
    return {_letters(column): cells[column] for column in columns if cells[column]}


def participant_number(row: RosterRow) -> str:
    """Return the number in the `Identifier` of Moodle's grading worksheet, which is empty in other lists."""
    return "".join(re.sub(r"\D", "", row.cells[column]) for column in _find(row.cells, ["identifier"]))


def identifying_columns(columns: Sequence[str]) -> list[str]:
    """Return the columns that say who a person is, in the roster's order."""
    wanted = {*_name_columns(columns), *_find(columns, (*_IDS, *_CANVAS_LEADING))}
    return [column for column in columns if column in wanted]


def email_and_id(cells: dict[str, str]) -> tuple[str, str]:
    """Return a row's email address and its best id. Either may be empty."""
    values = identifying_cells(cells)
    email = next((value for kind, value in reversed(values.items()) if kind in _EMAILS or "@" in value), "")
    return email, next((value for kind, value in values.items() if kind not in _EMAILS), "")


def column_named(columns: Sequence[str], name: str) -> str | None:
    return name if name in columns else next(iter(_find(columns, [_letters(name)])), None)


def team_of(row: RosterRow, column: str | None) -> str:
    """Return the name of the row's team, which is empty for a person alone."""
    found = column and column_named(list(row.cells), column)
    return row.cells[found] if found and row.cells[found] != "-" else ""


def has_public_names(columns: Sequence[str]) -> bool:
    return bool(_find(columns, ["publicname"]))


def _distinct(columns: list[str]) -> list[str]:
    seen: collections.Counter[str] = collections.Counter()
    named = []
    for column in columns:
        seen[column] += 1
        named.append(column if seen[column] == 1 else f"{column} ({seen[column]})")
    return named
