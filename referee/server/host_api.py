"""The JSON API behind the host's page."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from starlette.responses import Response

from referee.contest.club.invitations import invite
from referee.contest.club.refusal import Refusal
from referee.results.accounts import Accounts
from referee.server.call import Call, Doors, as_json
from referee.text import name_key

doors = Doors()


class _Inviting(msgspec.Struct, forbid_unknown_fields=True):
    # Required, because an empty list replaces the token of everyone on the roster.
    names: list[str]


class _Disqualifying(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    disqualified: bool = True


class _Deadline(msgspec.Struct, forbid_unknown_fields=True):
    deadline: Annotated[datetime, msgspec.Meta(tz=True)] | None


async def describe_club(call: Call) -> dict[str, Any]:
    club, board = call.club, call.contest.board
    config = await club.current_config()
    accounts = set(await club.reading.do(Accounts.names))
    latest = {upload.name: upload for upload in await club.reading.do(Accounts.latest_uploads)}
    entered = {*config.refused, *(source.name for source in config.sources)}
    tournament = board.of("tournament")
    problems = config.refused | (
        tournament.reasons if tournament else club.ladder.members.broken if club.ladder else {}
    )
    return {
        "phase": board.phase,
        "deadline": config.deadline,
        "warnings": [*club.troubles.values(), *club.warnings],
        "ladder_resting": bool(club.ladder and club.ladder.is_resting),
        "queue": [
            {
                field: getattr(upload, field)
                for field in ("id", "name", "state", "file_name", "size", "received")
            }
            for upload in club.desk.queue
        ],
        "entrants": [
            {
                "name": name,
                "has_account": name in accounts,
                "has_entry": name in entered,
                "disqualified": config.is_disqualified(name),
                "problem": problems.get(name),
                "last_upload": latest[name].received if name in latest else None,
                "last_state": club.desk.current(latest[name]).state if name in latest else None,
            }
            for name in sorted({*accounts, *entered}, key=name_key)
        ],
        "audited": call.contest.auditor.latest(),
        "has_roster": config.roster is not None,
        "has_grades": tournament is not None,
    }


@doors.add("GET", "/api/host", "host")
async def overview(call: Call) -> Response:
    return as_json(await describe_club(call))


@doors.add("POST", "/api/host/invites", "host")
async def invites(call: Call) -> Response:
    names, config = (await call.body(_Inviting)).names, await call.club.current_config()
    return as_json(
        {"invites": await call.club.accounts.do(lambda accounts: invite(config, accounts, names))}, 201
    )


@doors.add("POST", "/api/host/disqualify", "host")
async def disqualify(call: Call) -> Response:
    asked = await call.body(_Disqualifying)
    await call.club.set_disqualified(asked.name, asked.disqualified)
    return as_json({"disqualified": call.club.config.disqualified})


@doors.add("POST", "/api/host/deadline", "host")
async def deadline(call: Call) -> Response:
    await call.club.set_deadline((await call.body(_Deadline)).deadline)
    return as_json({"deadline": call.club.config.deadline})


@doors.add("GET", "/api/host/grades", "host")
async def grades(call: Call) -> Response:
    if not (tournament := call.contest.board.of("tournament")):
        raise Refusal("absent", "there are no grades before the tournament, which starts at the deadline.")
    name = "grades" if call.contest.board.phase == "finished" else "grades-unfinished"
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(tournament.grades_csv, headers=headers, media_type="text/csv")
