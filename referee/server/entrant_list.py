"""List the entrants for the host, with one row for each person and for each entry that is nobody's."""

from datetime import datetime

import msgspec

from referee.config.model import Config
from referee.course.roster import email_and_id
from referee.results.accounts import Accounts
from referee.results.people import Directory, Person
from referee.server.entrant_view import problems
from referee.server.routing import WebRequest
from referee.text import name_key, shorten

# A bot forfeits often if it does so in this share of its games.
_OFTEN = 0.1


class EntrantRow(msgspec.Struct, kw_only=True):
    # The entry's.
    name: str
    person: str | None = None
    team: str | None = None
    email: str = ""
    id: str = ""
    status: str = ""
    has_account: bool = False
    has_entry: bool
    disqualified: bool
    problem: str | None
    last_upload: datetime | None = None
    last_state: str | None = None
    # Why the last upload was refused, in short.
    refusal: str | None = None
    # Both of the version that plays, in the results that the standings show.
    games: int = 0
    forfeits: int = 0
    on_roster: bool = False
    # The number by which the API knows the person.
    account: int | None = None


async def list_entrants(request: WebRequest, config: Config, directory: Directory) -> list[EntrantRow]:
    contest, page_cache = request.contest, request.server.page_cache
    latest = {upload.name: upload for upload in await contest.reading.do(Accounts.latest_uploads)}
    entered = {*config.refused, *(source.name for source in config.sources)}
    reasons, published = config.refused | problems(request), page_cache.of(page_cache.current)
    disqualified = set(map(name_key, config.disqualified))

    def row_of(name: str, person: Person | None) -> EntrantRow:
        row = EntrantRow(
            name=name,
            has_entry=name in entered,
            disqualified=name_key(name) in disqualified,
            problem=reasons.get(name),
        )
        if person:
            row.person, row.account, row.team = person.name, person.id, directory.entrant_of(person).team
            row.has_account, row.on_roster = bool(person.token_hash), person.row is not None
            if person.cells:
                row.email, row.id = email_and_id(person.cells)
        if name in latest:
            upload = contest.uploads.current(latest[name])
            row.last_upload, row.last_state = upload.received, upload.state
            if upload.state == "refused":
                failures = [line for line in upload.report if line.startswith("FAIL")] or upload.report[-1:]
                row.refusal = shorten("\n".join(failures), 1000)
        if published and (version := published.current.get(name)):
            row.games, row.forfeits = version.games, sum(version.forfeits.values())
        row.status = _status(row)
        return row

    rows = [
        row_of(directory.entrant_of(person).entry, person)
        for person in directory.people.values()
        if person.entrant is not None and (person.row is not None or person.token_hash)
    ]
    rows += [row_of(name, None) for name in entered - {row.name for row in rows}]
    return sorted(rows, key=lambda row: (name_key(row.name), name_key(row.person or "")))


def _status(row: EntrantRow) -> str:
    if row.disqualified:
        return "disqualified"
    if row.last_state in ("queued", "checking"):
        return "being checked"
    if row.last_state == "refused":
        return "upload failed"
    if not row.has_entry:
        return "not started"
    if row.problem:
        return "cannot start"
    if row.forfeits and row.forfeits >= _OFTEN * row.games:
        return "forfeits often"
    return "playing"
