"""Find out which entry each of a config's extensions is for."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from referee.config.model import Config
from referee.course.directory import people_called
from referee.course.identity import recognise
from referee.course.roster import row_of
from referee.errors import BadInput
from referee.results.people import Directory, Person
from referee.results.rows import ClassRow, Register
from referee.text import did_you_mean, name_key


class Extended(msgspec.Struct):
    """An `Extended` is an entrant's later deadline in one round."""

    deadline: datetime
    # The entry that they hand in now.
    source: str
    # The entry that they had in the round. It differs if they have changed teams since.
    entry: str
    # Those of them who were not on the roster when the round finished.
    newcomers: list[ClassRow] = []


def extensions_of(
    config: Config, directory: Directory, played: Register | None = None, others: Iterable[str] = ()
) -> list[Extended]:
    """Return the extensions, earliest first, or raise for one that names nobody.

    `played` is the round's register, if it has finished. `others` are entries that the config does not list.
    """
    names = [*(source.name for source in config.sources), *config.refused, *others]
    names += [entry.name for entry in played.entries] if played else []
    entries = {name_key(name): name for name in names}
    found = []
    for extension in config.extensions:
        people = people_called(directory, extension.name)
        if len({person.entrant for person in people}) > 1:
            raise BadInput(
                f"{extension.where}: more than one person is called '{extension.name}'. "
                "Use the id or the email address of the one you mean."
            )
        if people:
            found.append(_for_people(extension.deadline, people, directory, played))
        elif entry := entries.get(name_key(extension.name)):
            found.append(Extended(extension.deadline, entry, entry))
        else:
            known = sorted({*entries.values(), *(person.name for person in directory.listed())})
            raise BadInput(
                f"{extension.where}: the extension is for '{extension.name}', which is no person, team or "
                f"entry. {did_you_mean(extension.name, known)}"
            )
    return sorted(found, key=lambda each: each.deadline)


def rows_in_round(people: list[Person], register: Register) -> dict[int, ClassRow]:
    """Return the row that each of the people had in a round, by their id, where they had one."""
    rows = register.class_rows()
    then = [Person(id=index, name="", cells=row.cells) for index, row in enumerate(rows)]
    found = recognise([row_of(person.cells) for person in people], then)
    return {people[index].id: rows[earlier.id] for index, earlier in found.items()}


def _for_people(
    deadline: datetime, people: list[Person], directory: Directory, played: Register | None
) -> Extended:
    entrant = directory.entrant_of(people[0])
    extended = Extended(deadline, entrant.entry, entrant.entry)
    if played:
        rows = rows_in_round(directory.listed(), played)
        extended.entry = next(
            (rows[person.id].entry for person in people if person.id in rows), entrant.entry
        )
        members = (each for each in directory.members()[entrant.id] if each.row is not None)
        extended.newcomers = [ClassRow(each.cells, extended.entry) for each in members if each.id not in rows]
    return extended
