"""Serve  the JSON API behind the host's page."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from starlette.responses import Response

from referee.live.invitations import invite
from referee.live.refusal import Refusal
from referee.results.accounts import Accounts
from referee.server.routing import Routes, WebRequest, as_json
from referee.text import name_key

routes = Routes()


class _Inviting(msgspec.Struct, forbid_unknown_fields=True):
    # Required, because an empty list replaces the token of everyone on the roster.
    names: list[str]


class _Disqualifying(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    disqualified: bool = True


class _Deadline(msgspec.Struct, forbid_unknown_fields=True):
    deadline: Annotated[datetime, msgspec.Meta(tz=True)] | None


async def describe_for_host(request: WebRequest) -> dict[str, Any]:
    contest, page_cache = request.contest, request.server.page_cache
    config = await contest.current_config()
    directory = await contest.reading.do(Accounts.directory)
    invited = (each for each in directory.people.values() if each.token_hash and not each.is_staff)
    accounts = {directory.entrant_of(person).entry for person in invited}
    latest = {upload.name: upload for upload in await contest.reading.do(Accounts.latest_uploads)}
    entered = {*config.refused, *(source.name for source in config.sources)}
    tournament = page_cache.of("tournament")
    problems = config.refused | (
        tournament.reasons if tournament else contest.ladder.members.broken if contest.ladder else {}
    )
    return {
        "phase": page_cache.phase,
        "deadline": config.deadline,
        "warnings": [*contest.troubles.values(), *contest.warnings],
        "ladder_resting": bool(contest.ladder and contest.ladder.is_resting),
        "queue": [
            {
                field: getattr(upload, field)
                for field in ("id", "name", "state", "file_name", "size", "received")
            }
            for upload in contest.uploads.queue
        ],
        "entrants": [
            {
                "name": name,
                "has_account": name in accounts,
                "has_entry": name in entered,
                "disqualified": config.is_disqualified(name),
                "problem": problems.get(name),
                "last_upload": latest[name].received if name in latest else None,
                "last_state": contest.uploads.current(latest[name]).state if name in latest else None,
            }
            for name in sorted({*accounts, *entered}, key=name_key)
        ],
        "audited": request.server.auditor.latest(),
        "has_roster": config.roster is not None,
        "has_grades": tournament is not None,
    }


@routes.add("GET", "/api/host", "host")
async def overview(request: WebRequest) -> Response:
    return as_json(await describe_for_host(request))


@routes.add("POST", "/api/host/invites", "host")
async def invites(request: WebRequest) -> Response:
    names, config = (await request.body(_Inviting)).names, await request.contest.current_config()
    return as_json(
        {
            "invites": await request.contest.accounts.do(
                lambda accounts: invite(config, accounts, names, request.staff)
            )
        },
        201,
    )


@routes.add("POST", "/api/host/disqualify", "host")
async def disqualify(request: WebRequest) -> Response:
    asked = await request.body(_Disqualifying)
    await request.contest.set_disqualified(asked.name, asked.disqualified, request.staff)
    return as_json({"disqualified": request.contest.config.disqualified})


@routes.add("POST", "/api/host/deadline", "host")
async def deadline(request: WebRequest) -> Response:
    await request.contest.set_deadline((await request.body(_Deadline)).deadline, request.staff)
    return as_json({"deadline": request.contest.config.deadline})


@routes.add("GET", "/api/host/grades", "host")
async def grades(request: WebRequest) -> Response:
    if not (tournament := request.server.page_cache.of("tournament")):
        raise Refusal("absent", "there are no grades before the tournament, which starts at the deadline.")
    name = "grades" if request.server.page_cache.phase == "finished" else "grades-unfinished"
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(tournament.grades_csv, headers=headers, media_type="text/csv")
