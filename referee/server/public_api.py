"""The part of the JSON API that needs no token."""

from typing import Any

import msgspec
from starlette.responses import Response

from referee.contest.club.invitations import is_join_code, join
from referee.server.call import Call, Doors, as_json

doors = Doors()


class _Joining(msgspec.Struct):
    name: str
    code: str


class _SigningIn(msgspec.Struct):
    token: str


def describe_contest(call: Call) -> dict[str, Any]:
    config, size = call.club.config, call.club.table_size
    return {
        "name": config.name,
        "phase": call.contest.board.phase,
        "deadline": config.deadline,
        "takes_uploads": not (config.frozen or config.is_past_deadline()),
        "open_to_join": config.server.join_code is not None,
        "table_size": size,
        "rules": config.rules.for_seats(size),
        "limits": config.limits,
        "packages": "any" if config.packages is None else config.packages or "none",
        "upload_mb": config.server.upload_mb,
        "uploads_per_hour": config.server.uploads_per_hour,
    }


@doors.add("GET", "/api/contest", "anyone")
async def contest(call: Call) -> Response:
    return as_json(describe_contest(call))


@doors.add("GET", "/api/standings", "anyone")
async def standings(call: Call) -> Response:
    return Response((await call.contest.board.standings()).standings_json, media_type="application/json")


@doors.add("POST", "/api/join", "anyone")
async def join_with_code(call: Call) -> Response:
    gate, asked = call.contest.gate, await call.body(_Joining)
    gate.refuse_if_guessing(call.request)
    # Judged with no await in between, so that guesses sent side by side are all counted.
    if not is_join_code(call.club.config, asked.code):
        raise gate.failure(call.request, "that is not the join code. Ask the host for it.")
    config = await call.club.current_config()
    invite = await call.club.accounts.do(lambda accounts: join(config, accounts, asked.name))
    response = as_json(invite, 201)
    await gate.sign_in(call.request, invite.token, response)
    return response


@doors.add("POST", "/api/sign-in", "anyone")
async def sign_in(call: Call) -> Response:
    """For a token, or a link, that was pasted into a page."""
    token = (await call.body(_SigningIn)).token.rpartition("=")[2].strip()
    response = as_json({})
    await call.contest.gate.sign_in(call.request, token, response)
    return response


@doors.add("POST", "/api/sign-out", "anyone")
async def sign_out(call: Call) -> Response:
    response = as_json({})
    call.contest.gate.sign_out(response, call.visitor)
    return response
