"""Serve tries and reviews, and their games in the viewer."""

import functools
from typing import Literal

import msgspec
from starlette.responses import Response

from referee.cancelling import in_thread
from referee.entries.source import Source, from_sample
from referee.errors import BadInput
from referee.live.drafts import check_files
from referee.live.refusal import Refusal
from referee.live.tries import DRAFT, OwnBot, filled_table
from referee.live.try_record import Try
from referee.server.draft_api import MAX_BODY_BYTES, as_upload, own_upload
from referee.server.pages import page, static
from referee.server.routing import Routes, WebRequest, as_json, content_policy
from referee.server.try_view import describe_try, game_script

routes = Routes()


class _Trying(msgspec.Struct):
    files: dict[str, str]
    opponents: list[str] = []
    rest_from: int | None = None
    kind: Literal["try", "review"] = "try"


@routes.add("POST", "/api/trials", "entrant")
async def start(request: WebRequest) -> Response:
    asked = await request.body(_Trying, MAX_BODY_BYTES)
    config, seats = request.contest.config, request.contest.table_size
    check_files(asked.files)
    if len(asked.opponents) >= seats:
        raise BadInput(f"a table seats {seats}, so name at most {seats - 1} opponents.")
    draft = OwnBot(DRAFT, functools.partial(as_upload, request, request.name, asked.files, asked.rest_from))
    bots = filled_table([draft, *[await _opponent(request, each) for each in asked.opponents]], seats)
    attempt = Try(
        name=request.name,
        kind=asked.kind,
        paths=list(asked.files),
        opponents=[bot.name for bot in bots[1:]],
        rules=config.rules.for_seats(seats),
        limits=config.limits,
    )
    request.contest.tries.start(config, attempt, bots)
    response = as_json(describe_try(attempt), 202)
    response.headers["Location"] = f"/api/trials/{attempt.id}"
    return response


@routes.add("GET", "/api/trials/{trial}", "entrant or host")
async def one_try(request: WebRequest) -> Response:
    return as_json(describe_try(_visible_try(request)))


@routes.add("POST", "/api/trials/{trial}/cancel", "entrant")
async def cancel(request: WebRequest) -> Response:
    (attempt := _visible_try(request)).end("failed", "This try was cancelled.")
    return as_json(describe_try(attempt))


@routes.add("GET", "/trials/{trial}/replay.html", "entrant or host")
async def viewer(request: WebRequest) -> Response:
    response = page(request, "try_replay.html", private=False)
    # It holds nothing of the try, and is the one page that may stand in a frame: that of the editor.
    response.headers["Content-Security-Policy"] = content_policy(framed_by="'self'")
    return response


routes.add("GET", "/trials/{trial}/static/{file}", "anyone")(static)


@routes.add("GET", "/trials/{trial}/games/{game}.js", "entrant or host")
async def game(request: WebRequest) -> Response:
    found = _visible_try(request).games.get(request.number("game"))
    # Browsers that ignore the resource policy still say when another site is asking.
    if found is None or request.http.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Refusal("absent", "this try has no such game.")
    async with request.server.page_cache.reading:
        return Response(await in_thread(game_script, found), media_type="text/javascript")


def _visible_try(request: WebRequest) -> Try:
    attempt, visitor = request.contest.tries.find(request.http.path_params["trial"]), request.visitor
    if attempt is None or not (visitor.is_host or attempt.name == visitor.name):
        raise Refusal("absent", "you have no such try. Old tries are dropped, and so are all at a restart.")
    return attempt


async def _opponent(request: WebRequest, opponent: str) -> OwnBot | Source:
    kind, _, which = opponent.partition(":")
    if kind == "sample":
        return from_sample(which[:80])
    if kind != "version" or not (which.isascii() and which.isdecimal() and len(which) < 16):
        raise BadInput("an opponent is sample:NAME, or version:ID with the id of one of your uploads.")
    upload = await own_upload(request, request.name, int(which))

    async def fetch() -> tuple[str, bytes]:
        return upload.file_name, await request.contest.accounts.do(lambda accounts: accounts.content(upload))

    return OwnBot(f"your upload {upload.id}", fetch)
