"""Bring the directory of people and entrants up to date with the roster and the entries."""

import collections
import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from referee.config.submissions import is_stray_name
from referee.course.identity import is_cut_short, recognise
from referee.course.matching import Claim, match_entries, plain
from referee.course.roster import Roster, RosterRow, has_public_names, row_of, team_of
from referee.entries.languages import language_of
from referee.entries.source import MAX_NAME
from referee.results.people import Directory, Entrant, Person
from referee.text import name_key

_MAX_NAME_BYTES = 190


def read_in_roster(directory: Directory, roster: Roster) -> None:
    """Give each row to its person, or to a new one. Those whose row has gone keep all that they had."""
    known = recognise(roster.people, list(directory.people.values()))
    for person in directory.people.values():
        person.row = None
    for index, row in enumerate(roster.people):
        person = known.get(index) or directory.add_person(row.name)
        person.row = index
        if not (index == len(roster.people) - 1 and is_cut_short(row, person)):
            person.name, person.cells = row.name, row.cells
    directory.roster_columns = roster.columns
    directory.hides_names |= has_public_names(roster.columns)


def assign_entrants(
    directory: Directory,
    teams: str | None,
    claims: Sequence[Claim],
    uploaded: Collection[str],
    reserved: Iterable[str],
) -> dict[str, list[Person]]:
    """Put each person of the roster in their entrant, and find each entrant's entry.

    `teams` is the roster's column of teams, `claims` are the entries that exist, and `uploaded` names the
    entries that have uploads. No entry is given a name in `reserved`. Return the entries whose owner is in
    doubt, each with the people whose it may be.
    """
    assigner = _Assigner(directory, teams, claims, uploaded)
    assigner.adopt_accounts()
    assigner.place_people()
    doubts = assigner.match_entries()
    assigner.drop_unused()
    assigner.name_entries(reserved)
    assigner.choose_public_names()
    return doubts


class TeamIndex:
    """A `TeamIndex` finds the team that a name means, however a download spells it."""

    def __init__(self, directory: Directory, column: str | None) -> None:
        self._exact: dict[str, set[int]] = collections.defaultdict(set)
        self._plain: dict[str, set[int]] = collections.defaultdict(set)
        self._entrants, members = directory.entrants, directory.members()
        for person in directory.listed():
            entrant, team = directory.entrant_of(person), team_of(row_of(person.cells), column)
            if team or len(members[entrant.id]) > 1:
                for name in filter(None, (team, entrant.entry)):
                    self._exact[name_key(name)].add(entrant.id)
                    self._plain[plain(name)].add(entrant.id)

    def find(self, name: str) -> Entrant | None:
        found = self._exact.get(name_key(name)) or self._plain.get(plain(name), set())
        return self._entrants[min(found)] if len(found) == 1 else None


class _Assigner:
    def __init__(
        self, directory: Directory, teams: str | None, claims: Sequence[Claim], uploaded: Collection[str]
    ) -> None:
        self._directory, self._teams, self._claims, self._uploaded = directory, teams, claims, uploaded
        self._present = {name_key(claim.entry): claim.entry for claim in claims}
        self._people = directory.listed()
        self._rows = [row_of(person.cells) for person in self._people]

    def adopt_accounts(self) -> None:
        """Join each account that was made under a bare name to the person on the roster whom it names."""
        directory = self._directory
        accounts = {directory.entrant_of(account).entry: account for account in self._bare_accounts()}
        # An account that has sent something goes before a second one that was made by mistake.
        in_use = {name for name in accounts if self._is_taken(directory.entrant_of(accounts[name]))}
        for names in filter(None, (in_use, accounts.keys() - in_use)):
            owners = match_entries([Claim(name, [name]) for name in sorted(names)], self._rows).owners
            for name, index in owners.items():
                person, account = self._people[index], accounts[name]
                if person.token_hash or any(self._is_taken(directory.entrants[own]) for own in person.own):
                    continue
                person.token_hash, person.own = account.token_hash, account.own
                del directory.people[account.id]

    def place_people(self) -> None:
        """Put each person in the entrant that their `entry` or their team names, or else in their own."""
        teams = collections.defaultdict(list)
        for person, row in zip(self._people, self._rows, strict=True):
            teams[name_key(team_of(row, self._teams))].append((person, row))
        alone = teams.pop("", [])
        named = self._named_entrants()
        by_team = {name_key(each.team): each for each in self._directory.entrants.values() if each.team}
        by_team = self._former_entrants(teams) | by_team
        for key, team in teams.items():
            entry = next((row.entry for _, row in team if row.entry), None)
            if entry:
                entrant = named[name_key(entry)]
            else:
                entrant = by_team.get(key) or self._directory.add_entrant("")
                entrant.team = team_of(team[0][1], self._teams)
            for person, row in team:
                person.entrant = (named[name_key(row.entry)] if row.entry else entrant).id
        claimed = {entrant.id for entrant in named.values()}
        sharing = collections.Counter(name_key(row.entry) for row in self._rows if row.entry)
        owned = {own for person in self._directory.people.values() for own in person.own}
        for person, row in alone:
            if row.entry:
                person.entrant = named[name_key(row.entry)].id
                is_shared = sharing[name_key(row.entry)] > 1 or named[name_key(row.entry)].team
                if person.entrant not in owned and not is_shared:
                    person.own.insert(0, person.entrant)
            else:
                if claimed.issuperset(person.own):
                    person.own.append(self._directory.add_entrant("").id)
                person.entrant = next(own for own in person.own if own not in claimed)

    def match_entries(self) -> dict[str, list[Person]]:
        """Give each entry that has no owner yet to the entrant that it names, where that is certain."""
        directory = self._directory
        members = directory.members()
        known = {name_key(each.entry) for each in directory.entrants.values() if self._is_taken(each)}
        teams = TeamIndex(directory, self._teams)
        claims = [claim for claim in self._claims if name_key(claim.entry) not in known]
        wanted: dict[int, list[str]] = collections.defaultdict(list)
        for claim in claims:
            if team := next(filter(None, map(teams.find, [claim.entry, *claim.names])), None):
                wanted[team.id].append(claim.entry)
        named_for_teams = set(itertools.chain(*wanted.values()))
        matching = match_entries(
            [claim for claim in claims if claim.entry not in named_for_teams], self._rows
        )
        doubts = {entry: [self._people[n] for n in found] for entry, found in matching.doubts.items()}
        for entry, index in matching.owners.items():
            wanted[directory.entrant_of(self._people[index]).id].append(entry)
        for number, entries in wanted.items():
            entrant = directory.entrants[number]
            if len(entries) == 1 and not self._is_taken(entrant):
                entrant.entry, entrant.settled, entrant.named_after = entries[0], True, None
            else:
                doubts |= dict.fromkeys(entries, members[number])
        return doubts

    def drop_unused(self) -> None:
        """Forget the people and entrants of which nothing is left, such as those of a half-written roster."""
        directory = self._directory
        for person in list(directory.people.values()):
            if person.row is None and person.cells and not person.token_hash:
                theirs = [*person.own, *filter(None, [person.entrant])]
                if not any(self._is_taken(directory.entrants[number]) for number in theirs):
                    del directory.people[person.id]
        members = directory.members()
        owned = {own for person in directory.people.values() for own in person.own}
        for entrant in list(directory.entrants.values()):
            if not (members[entrant.id] or entrant.id in owned or self._is_taken(entrant)):
                del directory.entrants[entrant.id]

    def name_entries(self, reserved: Iterable[str]) -> None:
        """Keep a name for each entrant that has no entry yet, or whose name another's entry has taken."""
        entrants, members = self._directory.entrants.values(), self._directory.members()
        fixed = {name_key(each.entry) for each in entrants if each.settled or each.entry in self._uploaded}
        taken = {*fixed, *self._present, *map(name_key, reserved)}
        unnamed = []
        for entrant in entrants:
            if entrant.settled or entrant.entry in self._uploaded:
                continue
            if entrant.entry and name_key(entrant.entry) not in taken:
                taken.add(name_key(entrant.entry))
            else:
                unnamed.append(entrant)
        for entrant in unnamed:
            person = members[entrant.id][0].name if members[entrant.id] else "entry"
            entrant.entry = free_name(_as_file_name(entrant.team or person), taken)
            entrant.named_after = None if entrant.team else person

    def choose_public_names(self) -> None:
        if not has_public_names(self._directory.roster_columns):
            return
        chosen: dict[int, str | None] = {}
        for person, row in zip(self._people, self._rows, strict=True):
            number = self._directory.entrant_of(person).id
            chosen[number] = chosen.get(number) or row.public_name
        # A member whose row has gone may be the one who gave the team its name.
        has_absent = {each.entrant for each in self._directory.people.values() if each.row is None}
        for number, name in chosen.items():
            if name or number not in has_absent:
                self._directory.entrants[number].public_name = name

    def _is_taken(self, entrant: Entrant) -> bool:
        """Tell whether the entrant has an entry or an upload, which ties it to its entry's name."""
        return entrant.entry in self._uploaded or (
            entrant.settled and name_key(entrant.entry) in self._present
        )

    def _named_entrants(self) -> dict[str, Entrant]:
        """Return the entrants that the roster's `entry` column names, by `name_key`."""
        by_entry = {name_key(each.entry): each for each in self._directory.entrants.values()}
        named = {}
        for entry in (row.entry for row in self._rows if row.entry):
            key = name_key(entry)
            if key not in by_entry:
                by_entry[key] = self._directory.add_entrant(entry)
            named[key] = entrant = by_entry[key]
            if entrant.entry not in self._uploaded:
                entrant.entry = self._present.get(key, entrant.entry)
            entrant.settled = True
        return named

    def _former_entrants(self, teams: Mapping[str, list[tuple[Person, RosterRow]]]) -> dict[str, Entrant]:
        """Return the entrants that teams had before they had their present names, by the keys of `teams`."""
        directory = self._directory
        sizes = collections.Counter(person.entrant for person in self._people)
        # The host may have invited a team by its name before there were teams.
        invited = {plain(account.name): directory.entrant_of(account) for account in self._bare_accounts()}
        former = {}
        for key, team in teams.items():
            before = {person.entrant for person, _ in team}
            number = before.pop() if len(before) == 1 else None
            is_whole = sizes[number] == len(team) > 1
            if number and is_whole and name_key(directory.entrants[number].team or "") not in teams:
                former[key] = directory.entrants[number]
            elif plain(key) in invited:
                former[key] = invited.pop(plain(key))
        return former

    def _bare_accounts(self) -> list[Person]:
        return [each for each in self._directory.people.values() if not each.cells and not each.is_staff]


def free_name(name: str, taken: set[str]) -> str:
    """Return `name`, with a number if it needs one, and add its `name_key` to `taken`."""
    numbered = (f"{name[: MAX_NAME - 8]} ({number})" for number in itertools.count(2))
    free = next(each for each in itertools.chain([name[:MAX_NAME]], numbered) if name_key(each) not in taken)
    taken.add(name_key(free))
    return free


def _as_file_name(name: str) -> str:
    name = re.sub(r"[/\\]|(?<=^sample):", " ", name).lstrip(".# ")
    name = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")[:MAX_NAME].strip() or "entry"
    return f"{name[: MAX_NAME - 1]}_" if is_stray_name(name) or language_of(name) else name
