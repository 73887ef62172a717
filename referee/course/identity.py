"""Recognise the people of a roster that has been edited since it was last read."""

import collections
from collections.abc import Callable, Hashable, Sequence

from referee.course.matching import id_key, words
from referee.course.roster import RosterRow, identifying_cells, row_of
from referee.results.people import Person


def recognise(rows: Sequence[RosterRow], people: Sequence[Person]) -> dict[int, Person]:
    """Return the known person of each row that has one, by the row's index.

    An id or an email address decides. A name counts only where no id says that they are two people.
    """
    matcher = _Matcher(rows, people)
    matcher.match(lambda row: tuple(row.cells.items()))
    matcher.match_cut_row()
    for column in dict.fromkeys(column for row in rows for column in _ids(row)):
        matcher.match_by_id(column)
    matcher.match(lambda row: (_name(row), row.entry))
    matcher.match(_name)
    return matcher.found


class _Matcher:
    def __init__(self, rows: Sequence[RosterRow], people: Sequence[Person]) -> None:
        self.found: dict[int, Person] = {}
        self._rows = rows
        self._left = {person.id: (person, row_of(person.cells)) for person in people if person.cells}

    def match(self, key: Callable[[RosterRow], Hashable]) -> None:
        """Pair off rows and people that have the same key, unless their ids differ."""
        waiting = collections.defaultdict(list)
        for person, old in self._left.values():
            waiting[key(old)].append((person, old))
        for index, row in self._open_rows():
            alike = waiting[key(row)]
            if pair := next((pair for pair in alike if not _differing_ids(pair[1], row)), None):
                alike.remove(pair)
                self._settle(index, pair[0])

    def match_by_id(self, column: str) -> None:
        rows = self._open_rows()
        counts = collections.Counter(_ids(row).get(column) for row in self._rows)
        known = {_ids(old).get(column): (person, old) for person, old in self._left.values()}
        for index, row in rows:
            value = _ids(row).get(column)
            if value and counts[value] == 1 and value in known:
                person, old = known[value]
                # With the same name, a better id that differs is one that has been corrected.
                better = list(_ids(row))[: list(_ids(row)).index(column)]
                if _name(old) == _name(row) or not _differing_ids(old, row).intersection(better):
                    self._settle(index, person)

    def match_cut_row(self) -> None:
        """Recognise a last row that is only half written, whose id might now be somebody else's."""
        last = len(self._rows) - 1
        if last < 0 or last in self.found:
            return
        start = "\0".join(self._rows[last].cells.values()).rstrip("\0")
        for person, _ in self._left.values():
            if person.row == last and "\0".join(person.cells.values()).startswith(start):
                self._settle(last, person)
                return

    def _open_rows(self) -> list[tuple[int, RosterRow]]:
        return [(index, row) for index, row in enumerate(self._rows) if index not in self.found]

    def _settle(self, index: int, person: Person) -> None:
        self.found[index] = person
        del self._left[person.id]


def is_cut_short(row: RosterRow, person: Person) -> bool:
    """Tell whether the row is the person's known one, with an id of theirs broken off."""
    start, whole = "\0".join(row.cells.values()).rstrip("\0"), "\0".join(person.cells.values())
    return whole.startswith(start) and _ids(row) != _ids(row_of(person.cells))


def _ids(row: RosterRow) -> dict[str, str]:
    return {kind: key for kind, value in identifying_cells(row.cells).items() if (key := id_key(value))}


def _differing_ids(old: RosterRow, new: RosterRow) -> set[str]:
    before, after = _ids(old), _ids(new)
    return {kind for kind in before.keys() & after.keys() if before[kind] != after[kind]}


def _name(row: RosterRow) -> tuple[str, ...]:
    return tuple(sorted(words(row.name)))
