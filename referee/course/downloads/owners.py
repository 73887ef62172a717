"""Find the entrant of each sender in a download, and so the entry in which their work belongs."""

import msgspec

from referee.config.model import Config
from referee.course.directory import Enrolment
from referee.course.downloads.formats import Sender
from referee.course.downloads.naming import is_entry_name, known_names
from referee.course.entrants import TeamIndex
from referee.course.matching import Claim, RosterIndex, imported_claim, match_entries
from referee.course.roster import row_of
from referee.results.people import Entrant


class Owners:
    """`Owners` knows a contest's people and teams, as they were before an import."""

    def __init__(self, config: Config, enrolment: Enrolment) -> None:
        self._directory = directory = enrolment.directory
        self._records, self._uploaded = enrolment.imported, enrolment.latest_uploads
        self._members = directory.members()
        self._teams = TeamIndex(directory, config.teams)
        # A name that somebody chose with the join code says nothing about who they are.
        invited = [
            each
            for each in directory.people.values()
            if not (each.cells or each.is_staff or directory.entrant_of(each).public_name)
        ]
        self._people = [*directory.listed(), *invited]
        self._rows = [
            msgspec.structs.replace(row_of(person.cells or {"name": person.name}), entry=None)
            for person in self._people
        ]
        self._index = RosterIndex(self._rows)
        self._elsewhere = {source.name for source in config.sources if not source.submitted} | {
            *config.refused
        }

    def is_team(self, name: str) -> bool:
        return self._teams.find(name) is not None

    def is_person(self, name: str) -> bool:
        return bool(self._index.candidates(Claim(name, [name])))

    def entry_names(self, senders: list[Sender]) -> dict[str, str]:
        """Return the entries' names by sender's key, apart from those that are still to be chosen.

        Only the members of a team ever get the same name.
        """
        directory = self._directory
        earlier = known_names(senders, self._records)
        by_entry = {entrant.entry: entrant for entrant in directory.entrants.values()}
        holders = {own: person for person in directory.listed() for own in person.own}
        claims = [imported_claim(each.key, each.person, each.user_id, each.key) for each in senders]
        matched = match_entries(claims, self._rows).owners
        names = {}
        for sender in senders:
            before = by_entry.get(earlier.get(sender.key, ""))
            if team := self._team_of(sender):
                entrant = team
            elif before and before.id in holders:
                # The download's own number outlasts a change of name, and tells namesakes apart.
                entrant = directory.entrant_of(holders[before.id])
            elif sender.key in matched:
                entrant = directory.entrant_of(self._people[matched[sender.key]])
                if not self._is_shared(entrant) and self._is_a_namesakes(entrant, sender, earlier):
                    continue
                if before and before.team:
                    # They may have left that team, and its entry stays behind.
                    del earlier[sender.key]
            else:
                continue
            if self._has_name(entrant):
                names[sender.key] = entrant.entry
        return earlier | names

    def _team_of(self, sender: Sender) -> Entrant | None:
        # Older Moodle gives each member a copy of the work, as "Team A-Ada Example".
        splits = [at for at, char in enumerate(sender.person) if char == "-" and sender.site == "Moodle"]
        starts = [sender.person[:at] for at in splits if self.is_person(sender.person[at + 1 :])]
        return next(filter(None, map(self._teams.find, [sender.person, *starts])), None)

    def _is_a_namesakes(self, entrant: Entrant, sender: Sender, earlier: dict[str, str]) -> bool:
        """Tell whether the entrant's entry came from somebody whom the download knows to be another."""
        record = self._records.get(entrant.entry)
        if record is None or earlier.get(sender.key) == entrant.entry:
            return False
        return record.key in earlier or bool(record.id and sender.user_id not in (None, record.id))

    def _is_shared(self, entrant: Entrant) -> bool:
        return bool(entrant.team) or len(self._members[entrant.id]) > 1

    def _has_name(self, entrant: Entrant) -> bool:
        """Tell whether the entry's name is fixed. A person's first entry is called as the download says."""
        is_fixed = entrant.settled or entrant.entry in self._uploaded or self._is_shared(entrant)
        return is_fixed and entrant.entry not in self._elsewhere and is_entry_name(entrant.entry)
