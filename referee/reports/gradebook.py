"""Build the table of marks for a gradebook: a row for each person, and a column for each round."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from referee.analysis.standings import Standings
from referee.config.file import load_config, results_to_read
from referee.config.model import Config
from referee.course.directory import enrol
from referee.course.marks import Marks, entries_then, marked_entries
from referee.course.roster import identifying_columns
from referee.errors import BadInput
from referee.reports.formats import Grid, as_csv, as_markdown, as_table, escape_markdown
from referee.results.location import names_config
from referee.results.people import Person
from referee.results.reader import StoredResults, open_results, results_if_any
from referee.text import printable
from referee.tournament.viewing import show_as_configured

_NO_POINTS = "there are no marks, because the config has no [marks] section. Add one, and run the tournament."


class Gradebook(msgspec.Struct):
    name: str
    identifying: list[str]
    # The people of the roster. With no roster, each entry stands for a person of its name.
    people: list[Person]
    # By a person's id: the entry that they have today.
    entries: dict[int, str] = {}
    # By the column's name: a mark or None for each person.
    columns: dict[str, list[float | None]] = {}
    notes: list[str] = []


def read_gradebook(path: Path, round: str | None) -> Gradebook:
    """Return the marks of a results folder, of a config's named round, or of all its rounds."""
    if not names_config(path):
        return gradebook_of_folder(results_to_read(path, round)[0])
    config = load_config(path, submissions_may_be_missing=True, round=round)
    return gradebook_of_term(config, None if round is None else config.round)


def gradebook_of_term(config: Config, only: str | None = None) -> Gradebook:
    """Return the marks of each round that has points, or only of the round called `only`."""
    rounds = [each for each in config.each_round() if each.marks and only in (None, each.round)]
    if not rounds:
        raise BadInput(_NO_POINTS)
    with contextlib.ExitStack() as stack:
        stored = [stack.enter_context(results_if_any(each.results)) for each in rounds]
        played = [(each, results) for each, results in zip(rounds, stored, strict=True) if results]
        directory = enrol(config, earlier=played[-1][1].register if played else None).directory
        for each, results in played:
            show_as_configured(each, results)
        if directory.roster_columns:
            book = Gradebook(config.name, identifying_columns(directory.roster_columns), directory.listed())
            book.entries = {person.id: directory.entrant_of(person).entry for person in book.people}
        else:
            names = {name for _, results in played for name in _entrants(results)}
            book = _of_entries(
                config.name, names | {source.name for source in config.sources if source.submitted}
            )
        for each, found in zip(rounds, stored, strict=True):
            is_over = found is not None and not (each.deadline and each.is_trial(found.setup))
            _add_column(book, each.round, found if is_over else None)
    return book


def gradebook_of_folder(folder: Path) -> Gradebook:
    with open_results(folder) as results:
        if results.marking.points is None:
            raise BadInput(_NO_POINTS)
        register = results.register
        if register.roster_columns:
            rows = [
                *register.class_rows(),
                *(row for late in results.marking.late.values() for row in late.newcomers),
            ]
            people = [Person(id=number, name="", cells=row.cells) for number, row in enumerate(rows)]
            book = Gradebook(results.setup.name, identifying_columns(register.roster_columns), people)
            book.entries = {number: row.entry for number, row in enumerate(rows)}
        else:
            book = _of_entries(results.setup.name, set(_entrants(results)))
        _add_column(book, results.setup.round, None if results.marking.is_trial else results)
    return book


def gradebook_records(book: Gradebook) -> list[dict[str, object]]:
    return [
        {column: person.cells.get(column, "") for column in book.identifying}
        | {column: _tidy(marks[index]) for column, marks in book.columns.items()}
        for index, person in enumerate(book.people)
    ]


def render_gradebook(book: Gradebook, style: str) -> str:
    records, headers = gradebook_records(book), [*book.identifying, *book.columns]
    if style == "json":
        return msgspec.json.encode({"name": book.name, "marks": records}).decode()
    if style == "csv":
        return as_csv(headers, [list(record.values()) for record in records])
    rows = [["" if cell is None else printable(str(cell)) for cell in record.values()] for record in records]
    grid = Grid(headers, rows, range(len(book.identifying)))
    if style == "table":
        return "\n\n".join([f"{book.name}: marks", as_table(grid), "\n".join(book.notes)]).rstrip()
    return "\n\n".join(
        [f"**{escape_markdown(book.name)}: marks**", as_markdown(grid), *map(escape_markdown, book.notes)]
    )


def _add_column(book: Gradebook, round_name: str | None, results: StoredResults | None) -> None:
    column, prefix = round_name or "mark", f"{round_name}: " if round_name else ""
    if column in book.identifying:
        raise BadInput(f"the round '{column}' has the name of a column of the roster. Rename that column.")
    if results is None or not results.finished:
        book.columns[column] = [None for _ in book.people]
        what = f"The round '{round_name}'" if round_name else "The tournament"
        book.notes.append(f"{what} is not over, so its cells are empty.")
        return
    marks, entries = Marks(Standings(results)), entries_then(book.people, book.entries, results)
    found = [marks.of(entries[person.id]) for person in book.people]
    book.columns[column] = [mark.total if mark else None for mark in found]
    book.notes += [prefix + text for text in marks.notes()]
    doubts = (entry for entry in results.register.entries if entry.doubt and entry.status == "missing")
    book.notes += [
        f"{prefix}{printable(entry.name)} has 0, but {printable(entry.doubt)}." for entry in doubts
    ]


def _entrants(results: StoredResults) -> Iterator[str]:
    yield from marked_entries(results)
    yield from (entry.name for entry in results.register.entries if entry.status != "playing")
    yield from results.marking.late


def _of_entries(title: str, names: set[str]) -> Gradebook:
    people = [Person(id=number, name=name, cells={"name": name}) for number, name in enumerate(sorted(names))]
    return Gradebook(title, ["name"], people, {person.id: person.name for person in people})


def _tidy(mark: float | None) -> float | None:
    return int(mark) if mark is not None and mark == int(mark) else mark
