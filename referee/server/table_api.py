"""The JSON API for a game by hand."""

from typing import Any

import msgspec
import trio
from starlette.responses import Response

from referee.contest.club.refusal import Refusal
from referee.contest.club.seats import Seat
from referee.server.call import Call, Doors, as_json

doors = Doors()

# Well within what proxies allow a request, and `listening.STALL_SECONDS`.
_WAIT_SECONDS = 15


class _Sitting(msgspec.Struct):
    opponents: list[str] = []


@doors.add("POST", "/api/table", "entrant")
async def sit_down(call: Call) -> Response:
    seat = await call.club.seats.open(call.club.config, call.name, (await call.body(_Sitting)).opponents)
    return as_json(_describe(seat, 0), 201)


@doors.add("GET", "/api/table", "entrant")
async def news(call: Call) -> Response:
    """Waits for more messages than the `known` ones."""
    seat, known = _seat(call), call.number("known")
    with trio.move_on_after(_WAIT_SECONDS):
        await seat.wait_for_more_than(known)
    return as_json(_describe(seat, known))


@doors.add("POST", "/api/table/reply", "entrant")
async def reply(call: Call) -> Response:
    fields = await call.body(dict[str, Any])
    _seat(call).reply(fields)
    return as_json({})


@doors.add("POST", "/api/table/leave", "entrant")
async def leave(call: Call) -> Response:
    _seat(call).close("You left the table.")
    return as_json({})


def _seat(call: Call) -> Seat:
    if seat := call.club.seats.of(call.name):
        return seat
    raise Refusal("absent", "you have no seat at a table. Take one first.")


def _describe(seat: Seat, known: int) -> dict[str, Any]:
    return {
        "table": seat.id,
        "names": seat.names,
        "messages": seat.messages[known:],
        "closed": seat.closed or None,
    }
