"""Put every route behind the same checks: who may use it, from where, and what its answer must not hold."""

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
from starlette.routing import Route as StarletteRoute

from referee.course.roster import BadRoster
from referee.errors import BadInput, describe, is_disk_full
from referee.live.refusal import ErrorKind, Refusal
from referee.server import (
    draft_api,
    entrant_api,
    host_api,
    pages,
    public_api,
    results_pages,
    table_api,
    teaching_pages,
    try_api,
)
from referee.server.auth import Visitor
from referee.server.routing import Route, Server, WebRequest, as_json, content_policy

ROUTES = [
    route
    for part in (
        public_api,
        entrant_api,
        draft_api,
        try_api,
        table_api,
        host_api,
        results_pages,
        teaching_pages,
        pages,
    )
    for route in part.routes
]

_STATUS: dict[ErrorKind, int] = {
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
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Replays are scripts, which another site could otherwise load with an entrant's cookie.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
# A browser takes these in place of the ones that it has stored.
_KEPT_IF_UNCHANGED = ("etag", "x-standings", "content-security-policy")


def make_app(server: Server, note: Callable[[str], None]) -> Starlette:
    async def no_such_route(http: Request, error: Exception) -> Response:
        status = error.status_code if isinstance(error, HTTPException) else 404
        message = (
            "there is nothing at this address." if status == 404 else "this address takes another method."
        )
        request = WebRequest(server, http, Visitor())
        return _finished(request, _error(request, status, message))

    async def answer(route: Route, http: Request) -> Response:
        request = WebRequest(server, http, Visitor())
        try:
            await _admit(request, route)
            response = await route.handler(request)
        except Exception as error:
            response = _error(request, *_explain(error, request.visitor, note))
        return _finished(request, response)

    routes = [
        StarletteRoute(route.path, functools.partial(answer, route), methods=[route.method])
        for route in ROUTES
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: no_such_route})
    app.router.redirect_slashes = False
    return app


async def _admit(request: WebRequest, route: Route) -> None:
    auth = request.server.auth
    if "/static/" not in route.path:
        request.contest.refuse_if_moved()
    auth.guesses.check_proxy(request.http)
    if route.method != "GET":
        auth.refuse_other_sites(request.http)
    request.visitor = visitor = await auth.identify(request.http)
    if route.access != "anyone" and visitor == Visitor():
        raise Refusal(
            "unknown",
            "sign in first, with the link that you were given, "
            "or send your token as Authorization: Bearer TOKEN.",
        )
    if route.access == "host" and not visitor.is_host:
        raise Refusal("forbidden", "this is for the host only.")
    if route.access == "entrant" and not visitor.name:
        raise Refusal("forbidden", "this is for entrants only.")
    if route.access == "entrant" and request.http.headers.get("x-viewer", visitor.tag) != visitor.tag:
        raise Refusal(
            "conflict",
            "this browser is now signed in to another entry, so nothing was done. Reload the page.",
        )
    if route.access == "host" and route.method != "GET":
        auth.spend_host_link(request.http)


def _explain(error: Exception, visitor: Visitor, note: Callable[[str], None]) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return _STATUS[error.kind], str(error)
    # What is wrong with a roster is told by quoting it.
    if isinstance(error, BadInput) and (visitor.is_host or not isinstance(error, BadRoster)):
        return 400, str(error)
    if isinstance(error, ClientDisconnect):
        return 400, "the request was broken off."
    note(f"A request failed: {describe(error)}")
    if is_disk_full(error):
        return 507, "the server's disk is full, so nothing was stored. Tell the host, and try again later."
    return 500, "the server had trouble of its own, which it has told the host of."


def _error(request: WebRequest, status: int, message: str) -> Response:
    is_api = request.http.url.path.startswith("/api/")
    response = as_json({"error": message}, status) if is_api else pages.error_page(request, status, message)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if request.http.method != "GET":
        # Otherwise the client goes on sending a body that nobody reads.
        response.headers["Connection"] = "close"
    return response


def _finished(request: WebRequest, response: Response) -> Response:
    if response.media_type not in ("application/zip", "application/octet-stream"):
        body = bytes(response.body)
        for path in _private_paths(str(request.contest.config.file)):
            body = body.replace(path, b"")
        response.body, response.headers["Content-Length"] = body, str(len(body))
    if request.http.method == "GET" and response.status_code == 200:
        # Pages ask again every few seconds, and mostly nothing has changed.
        tag = response.headers["ETag"] = f'"{hashlib.sha1(response.body).hexdigest()}"'
        # A proxy that compresses the answer marks its tag as weak.
        known = request.http.headers.get("if-none-match", "").split(",")
        if tag in (each.strip().removeprefix("W/") for each in known):
            kept = {key: value for key, value in response.headers.items() if key in _KEPT_IF_UNCHANGED}
            response = Response(status_code=304, headers=kept)
    response.headers.update(_HEADERS)
    response.headers.setdefault("Content-Security-Policy", content_policy())
    response.headers["X-Viewer"] = request.visitor.tag
    response.headers.setdefault(
        "Cache-Control", "private, no-cache" if request.http.method == "GET" else "no-store"
    )
    return response


@functools.cache
def _private_paths(config: str) -> list[bytes]:
    """Return each way in which an answer may spell the contest's folder, which errors may name."""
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
