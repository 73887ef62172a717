"""Open a contest's directory of people and entrants, up to date with its roster and its entries."""

import collections
import contextlib
import secrets
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from referee.config.model import Config
from referee.course.downloads.records import Imported, read_records
from referee.course.entrants import assign_entrants, read_in_roster
from referee.course.matching import Claim, id_key, imported_claim, plain
from referee.course.roster import BadRoster, Roster, column_named, read_roster, row_of, team_of
from referee.entries.archive import archive_stem, is_archive
from referee.entries.samples import is_sample
from referee.results.accounts import ACCOUNTS_FILE, Accounts, Upload, open_accounts
from referee.results.people import Directory, Person
from referee.results.rows import Register
from referee.text import did_you_mean, name_key


class Enrolment(msgspec.Struct):
    """An `Enrolment` is a directory that is up to date, with what was found on the way."""

    directory: Directory
    # By entry: the people whose it may be.
    doubts: dict[str, list[Person]]
    imported: dict[str, Imported]
    # By entry.
    latest_uploads: dict[str, Upload]
    notes: list[str]


def roster_of(config: Config) -> Roster:
    if config.roster is None:
        return Roster()
    roster = read_roster(config.roster)
    if config.teams and not column_named(roster.columns, config.teams):
        raise BadRoster(
            f"{config.roster}: there is no column '{config.teams}', which the config names for the teams. "
            + did_you_mean(config.teams, roster.columns)
        )
    spellings: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for team in (team_of(row, config.teams) for row in roster.people):
        spellings[plain(team)].setdefault(name_key(team), team)
    for first, *others in (alike.values() for alike in spellings.values()):
        if others:
            roster.notes.append(
                f"{config.roster}: '{first}' and '{others[0]}' are different teams. If they should be one "
                "team, spell them the same."
            )
    return roster


def enrol(
    config: Config,
    entries: Iterable[str] = (),
    earlier: Register | None = None,
    salt: str = "",
    save: bool = False,
) -> Enrolment:
    """Match the roster, the config's entries and these further `entries`.

    A config with no roster and no server gets no file. `earlier` and `salt` stand in for a stored directory.
    """
    # A server stores each whole roster that it reads, so that nothing else meets a half-written one.
    roster = None if config.is_served else roster_of(config)
    with _accounts_if_any(config, create=save and config.roster is not None) as accounts:
        if accounts and save:
            with accounts.transaction():
                enrolment = enrol_in(accounts, config, roster, entries, earlier)
                accounts.save_directory(enrolment.directory)
            return enrolment
        return enrol_in(accounts, config, roster, entries, earlier, salt)


def enrol_in(
    accounts: Accounts | None,
    config: Config,
    roster: Roster | None,
    entries: Iterable[str] = (),
    earlier: Register | None = None,
    salt: str = "",
) -> Enrolment:
    """Do as `enrol` does with accounts that are open, and save nothing.

    With no `roster`, the stored one stands.
    """
    directory = accounts.directory() if accounts else Directory()
    directory.salt = directory.salt or salt or secrets.token_hex(16)
    latest = {upload.name: upload for upload in accounts.latest_uploads()} if accounts else {}
    if earlier and not directory.roster_columns and config.roster:
        _take_over(directory, earlier)
    if roster is not None:
        read_in_roster(directory, roster)
    # Even a record whose entry has since been replaced still says whose the name is.
    imported = read_records(config.submissions) if config.submissions else {}
    samples = {source.name for source in config.sources if is_sample(source)}
    names = dict.fromkeys([*entries, *(source.name for source in config.sources), *config.refused])
    claims = [_claim(name, imported, config.refused) for name in names if name not in samples]
    doubts = assign_entrants(directory, config.teams, claims, latest, samples)
    return Enrolment(directory, doubts, imported, latest, list(roster.notes) if roster else [])


def people_called(directory: Directory, name: str) -> list[Person]:
    """Return whom a host means by `name`: an entry's or a team's members, or those with that id or name."""
    members, people = directory.members(), [each for each in directory.people.values() if not each.is_staff]
    if with_id := [each for each in people if each.cells and id_key(name) in _id_keys(each)]:
        return with_id
    for entrant in directory.entrants.values():
        if name_key(name) in (name_key(entrant.entry), name_key(entrant.team or "")) and members[entrant.id]:
            return members[entrant.id]
    if exactly := [each for each in people if name_key(each.name) == name_key(name)]:
        return exactly
    spelt = sorted(plain(word) for word in name.replace(",", " ").split())
    return [each for each in people if sorted(map(plain, each.name.replace(",", " ").split())) == spelt]


def _id_keys(person: Person) -> set[str]:
    return {key for value in row_of(person.cells).ids if (key := id_key(value))}


@contextlib.contextmanager
def _accounts_if_any(config: Config, create: bool) -> Iterator[Accounts | None]:
    if config.ladder and (create or (config.ladder / ACCOUNTS_FILE).exists()):
        with open_accounts(config.ladder) as accounts:
            yield accounts
    else:
        yield None


def _take_over(directory: Directory, earlier: Register) -> None:
    """Start from the matches that stored results hold, which may be all that an older release kept."""
    entrants = {entrant.entry: entrant for entrant in directory.entrants.values()}
    members = directory.members()
    for entry in earlier.entries:
        if entry.person and entry.status != "missing":
            entrant = entrants.get(entry.name) or directory.add_entrant(entry.name, settled=True)
            accounts = members.get(entrant.id)
            person = accounts[0] if accounts else directory.add_person("", entrant)
            row = row_of(entry.person)
            person.name, person.cells, entrant.public_name = row.name, row.cells, row.public_name
            directory.hides_names |= row.public_name is not None


def _claim(name: str, imported: Mapping[str, Imported], file_names: Mapping[str, str]) -> Claim:
    if record := imported.get(name):
        return imported_claim(name, record.person, record.id, record.key)
    if name not in file_names:
        return Claim(name, [name])
    return Claim(name, [archive_stem(name) if is_archive(Path(name)) else Path(name).stem])
