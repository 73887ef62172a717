"""Serve the JSON API for a game by hand."""

from typing import Any

import msgspec
import trio
from starlette.responses import Response

from referee.live.refusal import Refusal
from referee.live.seats import HumanSeat
from referee.server.routing import Routes, WebRequest, as_json

routes = Routes()

# Well within what proxies allow a request, and `listening.STALL_SECONDS`.
_WAIT_SECONDS = 15


class _Sitting(msgspec.Struct):
    opponents: list[str] = []


@routes.add("POST", "/api/table", "entrant")
async def sit_down(request: WebRequest) -> Response:
    seat = await request.contest.seats.open(
        request.contest.config, request.person_id, request.name, (await request.body(_Sitting)).opponents
    )
    return as_json(_describe(seat, 0), 201)


@routes.add("GET", "/api/table", "entrant")
async def news(request: WebRequest) -> Response:
    """Wait for more messages than the `known` ones."""
    seat, known = _seat(request), request.number("known")
    with trio.move_on_after(_WAIT_SECONDS):
        await seat.wait_for_more_than(known)
    return as_json(_describe(seat, known))


@routes.add("POST", "/api/table/reply", "entrant")
async def reply(request: WebRequest) -> Response:
    fields = await request.body(dict[str, Any])
    _seat(request).reply(fields)
    return as_json({})


@routes.add("POST", "/api/table/leave", "entrant")
async def leave(request: WebRequest) -> Response:
    _seat(request).close("You left the table.")
    return as_json({})


def _seat(request: WebRequest) -> HumanSeat:
    if seat := request.contest.seats.of(request.person_id, request.name):
        return seat
    raise Refusal("absent", "you have no seat at a table. Take one first.")


def _describe(seat: HumanSeat, known: int) -> dict[str, Any]:
    return {
        "table": seat.id,
        "names": seat.names,
        "messages": seat.messages[known:],
        "closed": seat.closed or None,
    }
