"""Puts every route behind the same checks: who may use it, from where, and what its answer must not hold."""

import functools
import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import markupsafe
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from referee.contest.club.refusal import Ground, Refusal
from referee.contest.roster import BadRoster
from referee.errors import BadInput, describe, is_disk_full
from referee.server import entrant_api, host_api, pages, public_api, results_pages, table_api
from referee.server.call import Call, Contest, Door, as_json
from referee.server.visitors import Visitor

DOORS = [
    door
    for part in (public_api, entrant_api, table_api, host_api, pages, results_pages)
    for door in part.doors
]

_STATUS: dict[Ground, int] = {
    "unknown": 401,
    "forbidden": 403,
    "closed": 403,
    "absent": 404,
    "conflict": 409,
    "too large": 413,
    "too many": 429,
    "busy": 503,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Replays are scripts, which another site could otherwise load with an entrant's cookie.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def make_app(contest: Contest, note: Callable[[str], None]) -> Starlette:
    async def no_such_route(request: Request, error: Exception) -> Response:
        status = error.status_code if isinstance(error, HTTPException) else 404
        message = (
            "there is nothing at this address." if status == 404 else "this address takes another method."
        )
        call = Call(contest, request, Visitor())
        return _finished(call, _error(call, status, message))

    async def answer(door: Door, request: Request) -> Response:
        call = Call(contest, request, Visitor())
        try:
            await _admit(call, door)
            response = await door.handler(call)
        except Exception as error:
            response = _error(call, *_explain(error, call.visitor, note))
        return _finished(call, response)

    routes = [Route(door.path, functools.partial(answer, door), methods=[door.method]) for door in DOORS]
    app = Starlette(routes=routes, exception_handlers={HTTPException: no_such_route})
    app.router.redirect_slashes = False
    return app


async def _admit(call: Call, door: Door) -> None:
    gate = call.contest.gate
    if door.method != "GET":
        gate.refuse_other_sites(call.request)
    call.visitor = visitor = await gate.identify(call.request)
    if (door.access == "entrant" and not visitor.name) or (door.access == "host" and not visitor.is_host):
        if visitor == Visitor():
            raise Refusal(
                "unknown",
                "sign in first, with the link that you were given, "
                "or send your token as Authorization: Bearer TOKEN.",
            )
        raise Refusal("forbidden", f"this is for {'the host' if door.access == 'host' else 'entrants'} only.")


def _explain(error: Exception, visitor: Visitor, note: Callable[[str], None]) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return _STATUS[error.ground], str(error)
    # What is wrong with a roster is told by quoting it.
    if isinstance(error, BadInput) and (visitor.is_host or not isinstance(error, BadRoster)):
        return 400, str(error)
    if isinstance(error, ClientDisconnect):
        return 400, "the request was broken off."
    note(f"A request failed: {describe(error)}")
    if is_disk_full(error):
        return 507, "the server's disk is full, so nothing was stored. Tell the host, and try again later."
    return 500, "the server had trouble of its own, which it has told the host of."


def _error(call: Call, status: int, message: str) -> Response:
    is_api = call.request.url.path.startswith("/api/")
    response = as_json({"error": message}, status) if is_api else pages.error_page(call, status, message)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if call.request.method != "GET":
        # Otherwise the client goes on sending a body that nobody reads.
        response.headers["Connection"] = "close"
    return response


def _finished(call: Call, response: Response) -> Response:
    if response.media_type != "application/zip":
        body = bytes(response.body)
        for path in _private_paths(str(call.club.config.file)):
            body = body.replace(path, b"")
        response.body, response.headers["Content-Length"] = body, str(len(body))
    if call.request.method == "GET" and response.status_code == 200:
        # Pages ask again every few seconds, and mostly nothing has changed.
        tag = response.headers["ETag"] = f'"{hashlib.sha1(response.body).hexdigest()}"'
        if call.request.headers.get("if-none-match") == tag:
            kept = {key: value for key, value in response.headers.items() if key in ("etag", "x-standings")}
            response = Response(status_code=304, headers=kept)
    response.headers.update(_HEADERS)
    response.headers.setdefault(
        "Cache-Control", "private, no-cache" if call.request.method == "GET" else "no-store"
    )
    return response


@functools.cache
def _private_paths(config: str) -> list[bytes]:
    """The contest's folder, in each way that an answer may spell it. Messages from deep down name files."""
    folders = {str(Path(config).parent), str(Path(config).parent.resolve())}
    # A folder as short as /srv tells nothing, and may stand in other text by chance.
    texts = [f"{folder}{end}" for folder in folders for end in ("/", "") if folder.count("/") > 1]
    spellings = {
        each
        for text in texts
        for each in (
            text.encode(errors="replace"),
            markupsafe.escape(text).encode(errors="replace"),
            json.dumps(text, ensure_ascii=False)[1:-1].encode(errors="replace"),
        )
    }
    return sorted(spellings, key=len, reverse=True)
