"""Give links to the people whom the host invites and to those who know the join code, and take them back."""

import collections
import hmac
import re
import secrets
import unicodedata
from collections.abc import Sequence

import msgspec

from referee.config.model import Config
from referee.config.submissions import entry_paths, is_stray_name, locked, set_aside
from referee.course.directory import enrol_in, people_called, roster_of
from referee.course.matching import names_somebody, plain
from referee.course.roster import email_and_id, row_of, team_of
from referee.entries.languages import language_of
from referee.entries.source import checked_name, sample_names
from referee.errors import BadInput
from referee.live.refusal import Refusal
from referee.results.accounts import Accounts, token_hash
from referee.results.people import Directory, Person
from referee.text import name_key, shorten

DEFAULT_ADDRESS = "http://127.0.0.1:8000"
# An entry's name is a file's name, for which file systems count bytes.
_MAX_NAME_BYTES = 200
# These letters and signs draw nothing.
_BLANKS = re.compile("[\u115f\u1160\u3164\uffa0\u2800\u17b4\u17b5]")


class Invite(msgspec.Struct):
    name: str
    token: str
    link: str
    # These three are for a mail merge, and are empty where the roster has none.
    team: str = ""
    email: str = ""
    id: str = ""


def new_token() -> str:
    # Not URL-safe base64, whose leading dash a command line would take for a flag.
    return secrets.token_hex(24)


def sign_in_link(address: str, token: str) -> str:
    return f"{address}/enter?token={token}"


def invite(config: Config, accounts: Accounts, names: Sequence[str], by: str) -> list[Invite]:
    """Give a link to each of `names`, or else to everyone on the roster. Their earlier links stop working."""
    if not (names or config.roster):
        raise BadInput(f'name whom to invite, or add a roster to {config.file}: roster = "class.csv"')
    with accounts.transaction():
        directory = _current_directory(config, accounts)
        people = [person for name in names for person in _invited(config, directory, name)]
        people = list({person.id: person for person in people}.values()) or _whole_roster(directory)
        return _issue(config, accounts, directory, people, by)


def invite_staff(config: Config, accounts: Accounts, names: Sequence[str], by: str) -> list[Invite]:
    """Give each of `names` a lasting link with the host's rights, in place of any earlier one."""
    with accounts.transaction():
        directory = accounts.directory()
        staff = {name_key(each.name): each for each in directory.people.values() if each.is_staff}
        wanted = {name_key(name): name for name in map(checked_name, names)}
        people = [staff.get(key) or directory.add_person(name) for key, name in wanted.items()]
        return _issue(config, accounts, directory, people, by)


def replace_link(config: Config, accounts: Accounts, person: int, by: str) -> Invite:
    with accounts.transaction():
        directory = accounts.directory()
        return _issue(config, accounts, directory, [_person(directory, person)], by)[0]


def remove_person(config: Config, accounts: Accounts, number: int, by: str) -> Person:
    """Remove an account that is not on the roster. An entry that was theirs alone is set aside."""
    with accounts.transaction():
        directory = accounts.directory()
        person = _person(directory, number)
        if person.row is not None:
            raise Refusal(
                "conflict",
                f"{person.name} is on the roster. Delete their row first, or replace their link instead.",
            )
        del directory.people[number]
        if person.entrant is not None and not directory.members()[person.entrant]:
            entrant = directory.entrants[person.entrant]
            entrant.removed = True
            if config.submissions and config.submissions.is_dir():
                with locked(config.submissions):
                    for path in entry_paths(config.submissions).get(name_key(entrant.entry), []):
                        set_aside(path)
        accounts.save_directory(directory)
        accounts.record_change(by, f"removed the account of {person.name}")
    return person


def is_join_code(config: Config, code: str) -> bool:
    if config.server.join_code is None:
        raise Refusal("forbidden", "this contest is by invitation only. Ask the host for a link.")
    return hmac.compare_digest(token_hash(code.strip()), token_hash(config.server.join_code.strip()))


def join(config: Config, accounts: Accounts, name: str) -> Invite:
    """Give an account to somebody who knows the join code."""
    name = _usable(name)
    with accounts.transaction():
        directory = _current_directory(config, accounts)
        count = sum(bool(each.token_hash) and not each.is_staff for each in directory.people.values())
        if count >= config.server.max_entrants:
            raise Refusal("too many", f"the contest is full, at {count:,} entrants. Ask the host for a link.")
        entrants = directory.entrants.values()
        taken = [
            *(text for each in entrants for text in (each.entry, each.team, each.public_name) if text),
            *(person.name for person in directory.people.values() if not person.is_staff),
            *sample_names(),
            *config.disqualified,
            *(source.name for source in config.sources),
            *(file.partition(".")[0] for file in config.refused),
        ]
        # Whatever would be matched to a person on the roster would take their grade.
        rows = [row_of(person.cells) for person in directory.listed()]
        if plain(name) in map(plain, taken) or names_somebody(name, rows):
            raise Refusal(
                "conflict", f"the name '{name}' is not free. Choose another, or ask the host for a link."
            )
        entrant = directory.add_entrant(name, settled=True)
        entrant.public_name = name
        return _issue(config, accounts, directory, [directory.add_person(name, entrant)], by=None)[0]


def _current_directory(config: Config, accounts: Accounts) -> Directory:
    return enrol_in(accounts, config, None if config.is_served else roster_of(config)).directory


def _person(directory: Directory, number: int) -> Person:
    if number not in directory.people:
        raise Refusal("absent", "there is no such account. It may just have been removed.")
    return directory.people[number]


def _invited(config: Config, directory: Directory, name: str) -> list[Person]:
    """Return the person or the team that the host means, or else a new person."""
    name = checked_name(name)
    people = people_called(directory, name)
    namesakes = [each for each in directory.listed() if plain(each.name) == plain(name)]
    if len(namesakes) > 1 or len({person.entrant for person in people}) > 1:
        raise Refusal(
            "conflict",
            f"more than one person is called {name}. Give the id or the email address of the one you mean.",
        )
    if people:
        return [person for person in people if person.cells] or people
    known = {name_key(entrant.entry): entrant for entrant in directory.entrants.values()}
    entered = {name_key(source.name): source.name for source in config.sources}
    key = name_key(name)
    entrant = known.get(key) or directory.add_entrant(entered.get(key) or _usable(name), settled=True)
    entrant.removed = False
    return [directory.add_person(entrant.entry, entrant)]


def _whole_roster(directory: Directory) -> list[Person]:
    people = directory.listed()
    namesakes = collections.Counter(plain(person.name) for person in people)
    for person in people:
        row = row_of(person.cells)
        if namesakes[plain(person.name)] > 1 and not (row.ids or row.entry):
            raise BadInput(
                f"two people on the roster are called {person.name}. Give the roster a column 'id', with a "
                "different value for each of them."
            )
    return people


def _issue(
    config: Config, accounts: Accounts, directory: Directory, people: Sequence[Person], by: str | None
) -> list[Invite]:
    address = config.server.public_url or accounts.address() or DEFAULT_ADDRESS
    hosts = {name_key(source.name) for source in config.sources if not source.submitted}
    members, invites = directory.members(), []
    for person in people:
        token = new_token()
        person.token_hash = token_hash(token)
        issued = Invite(person.name, token, sign_in_link(address, token))
        invites.append(issued)
        if person.is_staff:
            continue
        entrant = directory.entrant_of(person)
        if name_key(entrant.entry) in hosts:
            raise Refusal(
                "conflict",
                f"'{entrant.entry}' is one of the config's own bots. Invite them under another name.",
            )
        teammates = [each for each in members[entrant.id] if each.cells]
        if person.cells:
            issued.email, issued.id = email_and_id(person.cells)
            issued.team = team_of(row_of(person.cells), config.teams)
            # A link that a team once shared would let in those who have left it.
            for shared in (each for each in members[entrant.id] if not each.cells):
                directory.people.pop(shared.id, None)
        if len(teammates) > 1:
            issued.team = issued.team or entrant.entry
        elif not issued.team and entrant.named_after in (None, person.name):
            issued.name = entrant.entry
    accounts.save_directory(directory)
    if by and people:
        who = shorten(", ".join(person.name for person in people), 200)
        accounts.record_change(by, f"made new {'staff ' if people[0].is_staff else ''}links for {who}")
    return invites


def _usable(name: str) -> str:
    """Return the name, if it can be seen and can be a file's name in the submissions folder."""
    name = checked_name(name)
    if _BLANKS.search(name) or not any(unicodedata.category(char)[0] in "LNPS" for char in name):
        raise BadInput("that name has characters that cannot be seen. Type it again with plain letters.")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise BadInput(
            "that name is too long to be stored, because emoji and some scripts take more room than other "
            "letters. Choose a shorter one."
        )
    if re.search(r"[/\\]", name) or is_stray_name(name) or name.startswith("sample:"):
        raise BadInput(
            f"'{name}' cannot be an entrant's name. Choose one with no slash, and no dot or # in front."
        )
    # Its folder would be in the way of the single file of an entrant with the rest of that name.
    if language_of(name):
        raise BadInput(
            f"'{name}' cannot be an entrant's name. Choose one that does not end as a source file's does."
        )
    return name
