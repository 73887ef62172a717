"""Define the stored records of who takes part: people, and the entrants that they make up."""

import msgspec


class Person(msgspec.Struct, kw_only=True):
    """A `Person` is somebody on the roster, somebody with a link, or both."""

    id: int
    name: str
    # Their latest row of the roster, by column. It is empty if they have never been on it.
    cells: dict[str, str] = {}
    # Their place on the roster, or None if they are not on it now.
    row: int | None = None
    # The id of their entrant. Staff have none.
    entrant: int | None = None
    # The entrants that have been theirs alone, to which they return on leaving a team.
    own: list[int] = []
    token_hash: str | None = None

    @property
    def is_staff(self) -> bool:
        return self.entrant is None and not self.cells


class Entrant(msgspec.Struct, kw_only=True):
    """An `Entrant` is one person or a team, with one entry."""

    id: int
    # The entry's name. It never changes once the entrant has uploaded, since deals and logs go by it.
    entry: str
    # False while that name is only kept for them, and no entry is known to be theirs.
    settled: bool = False
    # The person's name when the entry was named after them.
    named_after: str | None = None
    team: str | None = None
    # From the roster's `public_name`, or the name that they joined under.
    public_name: str | None = None
    # The host has removed its last member, so its uploads no longer play.
    removed: bool = False


class Directory(msgspec.Struct, kw_only=True):
    """A `Directory` holds every person and entrant of a contest, by id."""

    people: dict[int, Person] = {}
    entrants: dict[int, Entrant] = {}
    roster_columns: list[str] = []
    # The roster has had a column `public_name`. This stays set, so that a damaged roster shows no real name.
    hides_names: bool = False
    # Neutral names come from it, so that they say nothing about the roster's order.
    salt: str = ""
    last_id: int = 0

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def add_entrant(self, entry: str, settled: bool = False) -> Entrant:
        entrant = Entrant(id=self.new_id(), entry=entry, settled=settled)
        self.entrants[entrant.id] = entrant
        return entrant

    def add_person(self, name: str, entrant: Entrant | None = None) -> Person:
        person = Person(id=self.new_id(), name=name)
        if entrant:
            person.entrant, person.own = entrant.id, [entrant.id]
        self.people[person.id] = person
        return person

    def listed(self) -> list[Person]:
        """Return the people who are on the roster now, in its order."""
        return sorted(
            (each for each in self.people.values() if each.row is not None), key=lambda p: p.row or 0
        )

    def members(self) -> dict[int, list[Person]]:
        """Return each entrant's people, by the entrant's id."""
        members: dict[int, list[Person]] = {number: [] for number in self.entrants}
        for person in (*self.listed(), *(each for each in self.people.values() if each.row is None)):
            if person.entrant is not None:
                members[person.entrant].append(person)
        return members

    def entrant_of(self, person: Person) -> Entrant:
        assert person.entrant is not None
        return self.entrants[person.entrant]
