"""Choose the names that visitors see. No id or email address is ever among them."""

import hashlib
import math
import re
from collections.abc import Collection, Mapping

from referee.course.downloads.records import Imported
from referee.course.entrants import free_name
from referee.course.matching import id_key, plain, words
from referee.course.roster import identifying_cells
from referee.results.people import Directory
from referee.text import name_key

_EMAIL = re.compile(r"\S@[^\s.]+\.\w")
# With no vowels and no digits, a neutral name spells no word and looks like no id.
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_SHORTEST_ID_IN_A_WORD = 4


def public_names(
    directory: Directory, entries: Collection[str], hosts: Collection[str], imported: Mapping[str, Imported]
) -> dict[str, str]:
    """Return a different public name for each of `entries`. `hosts` names the host's own bots."""
    ids = {
        key
        for person in directory.people.values()
        for value in identifying_cells(person.cells).values()
        if (key := id_key(value))
    }
    ids |= {id_key(record.id) for record in imported.values() if record.id and record.id not in record.person}
    entrants, members = {each.entry: each for each in directory.entrants.values()}, directory.members()

    def choices(entry: str) -> list[str | None]:
        entrant = entrants.get(entry)
        chosen = entrant.public_name if entrant else None
        if directory.hides_names:
            return [chosen]
        people = members[entrant.id] if entrant else []
        owner = people[0].name if len(people) == 1 else None
        sender = imported[entry].person if entry in imported else None
        return [chosen, entry, entrant.team if entrant else None, owner, sender]

    def is_private(name: str, entry: str) -> bool:
        if _EMAIL.search(name):
            return True
        numbers = [n for n in re.findall(r"\d+", name) if len(n) >= _SHORTEST_ID_IN_A_WORD]
        record = imported.get(entry)
        if record and record.id and record.id in words(name) and record.id not in record.person:
            return True
        # A login that is just somebody's first name gives away nothing that their name does not.
        coded = [word for word in words(name) if not word.isalpha() and len(word) >= _SHORTEST_ID_IN_A_WORD]
        whole = [] if plain(name) in real_names else [name]
        return any(id_key(text) in ids for text in (*whole, *coded, *numbers))

    real_names = {plain(person.name) for person in directory.people.values() if " " in person.name}
    shown = {entry: entry for entry in entries if entry in hosts and entry not in entrants}
    taken = set(map(name_key, shown))
    # A ladder seats a bot twice by calling its copy NAME/2, which no entrant's name can be.
    copies = {entry for entry in entries if entry.rpartition("/")[0] in entries}
    # The oldest entrant goes first, so that a newcomer with the same name changes nobody's.
    ages = {name: entrant.id for name, entrant in entrants.items()}
    for entry in sorted(
        set(entries) - shown.keys() - copies, key=lambda name: (ages.get(name, math.inf), name)
    ):
        safe = (name for name in choices(entry) if name and not is_private(name, entry))
        shown[entry] = free_name(next(safe, None) or _neutral_name(directory.salt, entry), taken)
    for copy in sorted(copies - shown.keys()):
        original, _, number = copy.rpartition("/")
        shown[copy] = f"{shown.get(original, 'Entry')}/{number}"
    return shown


def _neutral_name(salt: str, entry: str) -> str:
    digest = hashlib.sha256(f"{salt} {entry}".encode(errors="replace")).digest()
    return "Entry " + "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:4])
