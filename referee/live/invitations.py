"""Let in the people whom the host invites, and those who know the join code."""

import collections
import hmac
import re
import secrets
from collections.abc import Sequence

import msgspec

from referee.config.model import Config
from referee.config.submissions import is_stray_name
from referee.course.matching import names_somebody, words
from referee.course.register import roster_of, with_roster
from referee.course.roster import Person
from referee.entries.languages import language_of
from referee.entries.source import MAX_NAME, checked_name, sample_names
from referee.errors import BadInput
from referee.live.refusal import Refusal
from referee.results.accounts import Accounts, token_hash
from referee.results.rows import Entry
from referee.text import name_key

DEFAULT_ADDRESS = "http://127.0.0.1:8000"


class Invite(msgspec.Struct):
    name: str
    token: str
    link: str


def new_token() -> str:
    # Not URL-safe base64, whose leading dash a command line would take for a flag.
    return secrets.token_hex(24)


def sign_in_link(address: str, token: str) -> str:
    return f"{address}/enter?token={token}"


def invite(config: Config, accounts: Accounts, names: Sequence[str]) -> list[Invite]:
    """Give a link to each of `names`, or else to everyone on the roster. Earlier links stop working."""
    if not (names or config.roster):
        raise BadInput(f'name whom to invite, or add a roster to {config.file}: roster = "class.csv"')
    hosts = {name_key(source.name) for source in config.sources if not source.submitted}
    entered = {name_key(source.name): source.name for source in config.sources}
    wanted = {name_key(name): name for name in map(_usable, names or _roster_names(config, accounts))}
    if clash := next((name for key, name in wanted.items() if key in hosts), None):
        raise Refusal(
            "conflict", f"'{clash}' is one of the config's own bots. Invite them under another name."
        )
    with accounts.transaction():
        return [_issue(config, accounts, entered.get(key, name)) for key, name in wanted.items()]


def is_join_code(config: Config, code: str) -> bool:
    if config.server.join_code is None:
        raise Refusal("forbidden", "this contest is by invitation only. Ask the host for a link.")
    return hmac.compare_digest(token_hash(code.strip()), token_hash(config.server.join_code.strip()))


def join(config: Config, accounts: Accounts, name: str) -> Invite:
    """Give an account to somebody who knows the join code."""
    name, people = _usable(name), roster_of(config).people
    with accounts.transaction():
        entrants = accounts.names()
        if len(entrants) >= config.server.max_entrants:
            raise Refusal(
                "too many", f"the contest is full, at {len(entrants):,} entrants. Ask the host for a link."
            )
        taken = [
            *entrants,
            *sample_names(),
            *config.disqualified,
            *(source.name for source in config.sources),
            *(file.partition(".")[0] for file in config.refused),
            *(text for person in people for text in (person.name, person.public_name, person.entry) if text),
        ]
        # Whatever would be matched to a person on the roster would take their grade.
        if _plain(name) in map(_plain, taken) or names_somebody(name, people):
            raise Refusal(
                "conflict", f"the name '{name}' is not free. Choose another, or ask the host for a link."
            )
        return _issue(config, accounts, name)


def _issue(config: Config, accounts: Accounts, name: str) -> Invite:
    token = new_token()
    address = config.server.public_url or accounts.address() or DEFAULT_ADDRESS
    return Invite(accounts.set_token(name, token), token, sign_in_link(address, token))


def _plain(name: str) -> str:
    return "".join(words(name)) or name_key(name)


def _usable(name: str) -> str:
    """Return the name, if it can be a file's name in the submissions folder."""
    name = checked_name(name)
    if (
        re.search(r"[/\\]", name)
        or is_stray_name(name)
        or len(name.encode()) > 200
        or name.startswith("sample:")
    ):
        raise BadInput(
            f"'{name}' cannot be an entrant's name. Choose one with no slash, and no dot or # in front."
        )
    # Its folder would be in the way of the single file of an entrant with the rest of that name.
    if language_of(name):
        raise BadInput(
            f"'{name}' cannot be an entrant's name. Choose one that does not end as a source file's does."
        )
    return name


def _roster_names(config: Config, accounts: Accounts) -> list[str]:
    """Name each person by the entry or the account that is already theirs, or else by their own name."""
    roster = roster_of(config)
    known = {*accounts.names(), *(source.name for source in config.sources if source.submitted)}
    listed = with_roster(config, roster, [Entry(name, "playing") for name in sorted(known)]).register.entries
    namesakes = collections.Counter(_plain(person.name) for person in roster.people)
    # The register lists the roster's people first, in its order.
    return [
        entry.name if entry.status == "playing" else _new_name(person, namesakes[_plain(person.name)] > 1)
        for person, entry in zip(roster.people, listed, strict=False)
    ]


def _new_name(person: Person, has_namesake: bool) -> str:
    if person.entry:
        return person.entry
    if has_namesake and not person.ids:
        raise BadInput(
            f"two people on the roster are called {person.name}. Give the roster a column 'entry', with a "
            "different name for each of them."
        )
    name = person.ids[0] if has_namesake else person.name
    return re.sub(r"[/\\]", " ", name)[:MAX_NAME]
