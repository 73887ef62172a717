"""Match entries to the people on a roster.

It never guesses. A match that is not certain is listed for the host to settle.
"""

import collections
import difflib
import re
import unicodedata
from collections.abc import Sequence

import msgspec

from referee.course.roster import RosterRow, participant_number
from referee.text import name_key

# Letters that Unicode does not take apart into a letter and an accent.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_MOST_WORDS = 8
# A shorter number in a file's name is more likely a version than an id.
_SHORTEST_ID_IN_A_NAME = 4
# Looking for near misses compares every unmatched pair.
_MOST_COMPARISONS = 250_000


class Claim(msgspec.Struct, frozen=True):
    """A `Claim` holds what is known about the owner of an entry."""

    entry: str
    names: list[str]
    id: str | None = None
    # Moodle's number, which is new for each assignment, and which only its grading worksheet lists.
    participant: str | None = None


class Matching(msgspec.Struct):
    """A `Matching` says whose each entry is. People go by their index in the roster."""

    owners: dict[str, int] = {}
    # By entry: the people whose it may be.
    doubts: dict[str, list[int]] = {}


def imported_claim(entry: str, person: str, user_id: str | None, key: str) -> Claim:
    """Return the claim of somebody in a download, whom it knows by `key`."""
    site, _, number = key.partition(" ")
    return Claim(entry, [person], user_id, number if site == "Moodle" and number.isdigit() else None)


def match_entries(claims: Sequence[Claim], people: Sequence[RosterRow]) -> Matching:
    index, matching = RosterIndex(people), Matching()
    for claim in claims:
        if len(named := index.by_entry[name_key(claim.entry)]) == 1:
            matching.owners[claim.entry] = min(named)
    settled = {number for number, person in enumerate(people) if person.entry}
    candidates = {c.entry: index.candidates(c) - settled for c in claims if c.entry not in matching.owners}
    claimed = collections.Counter(min(found) for found in candidates.values() if len(found) == 1)
    for entry, found in candidates.items():
        if len(found) == 1 and claimed[min(found)] == 1:
            matching.owners[entry] = min(found)
        elif found := found or index.by_entry[name_key(entry)]:
            matching.doubts[entry] = sorted(found)
    free = sorted(set(range(len(people))) - settled - set(matching.owners.values()))
    strangers = [c for c in claims if c.entry not in matching.owners and c.entry not in matching.doubts]
    for claim in strangers[: _MOST_COMPARISONS // max(1, len(free))]:
        names = [words(name) for name in claim.names]
        if near := [n for n in free if any(_is_near(name, index.words[n]) for name in names)]:
            matching.doubts[claim.entry] = near
    return matching


def names_somebody(name: str, people: Sequence[RosterRow]) -> bool:
    """Tell whether an entry called `name` would be taken for a person's."""
    return bool(RosterIndex(people).candidates(Claim(name, [name])))


def words(name: str) -> list[str]:
    """Return the words of a name, with no case, accents or punctuation."""
    # Only the accents of alphabets: in other scripts a mark makes another sound, and so another name.
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name_key(name))).translate(_PLAIN)
    return "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in plain).split()


def plain(name: str) -> str:
    """Return a name's letters and digits alone, which are equal for names that a person would mix up."""
    return "".join(words(name)) or name_key(name)


class RosterIndex:
    """A `RosterIndex` finds the rows that a name or an id may mean."""

    def __init__(self, people: Sequence[RosterRow]) -> None:
        self.words = [words(person.name) for person in people]
        self.by_entry: dict[str, set[int]] = collections.defaultdict(set)
        self._by_id: dict[str, set[int]] = collections.defaultdict(set)
        self._by_participant: dict[str | None, set[int]] = collections.defaultdict(set)
        self._by_letters: dict[str, set[int]] = collections.defaultdict(set)
        for number, person in enumerate(people):
            self._by_letters[_letters(self.words[number])].add(number)
            if participant := participant_number(person):
                self._by_participant[participant].add(number)
            if person.entry:
                self.by_entry[name_key(person.entry)].add(number)
            for key in filter(None, map(id_key, person.ids)):
                self._by_id[key].add(number)

    def candidates(self, claim: Claim) -> set[int]:
        """Return the people whose entry this may be.

        An id tells namesakes apart. If it and the name point to different people, both are returned.
        """
        named = {
            number
            for given in map(words, claim.names)
            for number in self._by_letters[_letters(given)]
            if given and _spells("".join(given), self.words[number])
        }
        given = [word for name in claim.names for word in words(name)]
        numbers = {word for word in given if len(word) >= _SHORTEST_ID_IN_A_NAME and word.isdigit()}
        ids = [*claim.names, *(numbers - {claim.participant}), *([claim.id] if claim.id else [])]
        identified = set().union(*(self._by_id[id_key(text)] for text in ids))
        if claim.participant:
            # Under blind marking, the name and the number together are the worksheet's `Identifier`.
            identified |= self._by_id[id_key(f"{claim.names[0]} {claim.participant}")]
            # Beside any other name, the number might be a group's, so it only tells namesakes apart.
            listed = self._by_participant[claim.participant]
            identified |= listed if claim.participant in given else listed & named
        return identified & named or identified | named


def id_key(text: str) -> str:
    """Return an id without the zeros in front, which spreadsheets drop, or the decimal that some add."""
    return "".join(words(text.removesuffix(".0"))).lstrip("0")


def _letters(parts: list[str]) -> str:
    return "".join(sorted("".join(parts)))


def _spells(text: str, parts: list[str]) -> bool:
    """Tell whether `text` is all of `parts`, in any order."""
    if len(parts) > _MOST_WORDS or not parts:
        return text == "".join(parts)
    return any(
        text.startswith(part)
        and _spells(text[len(part) :], [*parts[: parts.index(part)], *parts[parts.index(part) + 1 :]])
        for part in set(parts)
    )


def _is_near(given: list[str], name: list[str]) -> bool:
    if set(given) & {word for word in name if len(word) > 2}:
        return True
    text = "".join(given)
    orders = ("".join(name), "".join(reversed(name)))
    return bool(difflib.get_close_matches(text, orders, 1, 0.75))
