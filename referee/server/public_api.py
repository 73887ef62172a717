"""Serve the part of the JSON API that needs no token."""

from typing import Any

import msgspec
from starlette.responses import Response

from referee.live.invitations import is_join_code, join
from referee.live.refusal import Refusal
from referee.server.routing import Routes, WebRequest, as_json
from referee.server.term_view import describe_rounds, describe_term

routes = Routes()


class _Joining(msgspec.Struct):
    name: str
    code: str


class _SigningIn(msgspec.Struct):
    token: str


def describe_contest(request: WebRequest) -> dict[str, Any]:
    config, size = request.contest.config, request.contest.table_size
    return {
        "name": config.name,
        "phase": request.server.page_cache.phase,
        "deadline": config.deadline,
        "round": config.round,
        "rounds": describe_rounds(request),
        "takes_uploads": not (config.frozen or config.is_past_deadline()),
        "open_to_join": config.server.join_code is not None
        and not config.each_round()[-1].is_past_deadline(),
        "table_size": size,
        "rules": config.rules.for_seats(size),
        "limits": config.limits,
        "packages": "any" if config.packages is None else config.packages or "none",
        "upload_mb": config.server.upload_mb,
        "uploads_per_hour": config.server.uploads_per_hour,
    }


@routes.add("GET", "/api/contest", "anyone")
async def contest(request: WebRequest) -> Response:
    return as_json(describe_contest(request))


@routes.add("GET", "/api/standings", "anyone")
async def standings(request: WebRequest) -> Response:
    page_cache, name = request.server.page_cache, request.http.query_params.get("round")
    published = await page_cache.standings() if name is None else page_cache.of(f"round-{name}")
    if published is None:
        raise Refusal("absent", "no round of that name has results yet.")
    return Response(published.standings_json, media_type="application/json")


@routes.add("GET", "/api/term", "anyone")
async def term(request: WebRequest) -> Response:
    return as_json(describe_term(request))


@routes.add("POST", "/api/join", "anyone")
async def join_with_code(request: WebRequest) -> Response:
    auth, asked = request.server.auth, await request.body(_Joining)
    auth.guesses.refuse_if_guessing(request.http)
    # Judged with no await in between, so that guesses sent side by side are all counted.
    if not is_join_code(request.contest.config, asked.code):
        raise auth.guesses.failure(request.http, "that is not the join code. Ask the host for it.")
    config = await request.contest.current_config()
    if config.each_round()[-1].is_past_deadline():
        raise Refusal(
            "closed", "the deadline has passed, so nobody can join. You can still see the standings."
        )
    invite = await request.contest.accounts.do(lambda accounts: join(config, accounts, asked.name))
    response = as_json(invite, 201)
    request.visitor = await auth.sign_in(request.http, invite.token, response)
    return response


@routes.add("POST", "/api/sign-in", "anyone")
async def sign_in(request: WebRequest) -> Response:
    """Sign in with a token or a link that was pasted into a page."""
    token = (await request.body(_SigningIn)).token.rpartition("=")[2].strip()
    auth, cookies = request.server.auth, Response()
    if request.visitor.is_host and token == auth.host_token:
        return as_json({"page": "/host"})
    visitor = await auth.sign_in(request.http, token, cookies)
    response = as_json({"page": "/host" if visitor.is_host else "/me"})
    response.headers["Set-Cookie"] = cookies.headers["Set-Cookie"]
    return response


@routes.add("POST", "/api/sign-out", "anyone")
async def sign_out(request: WebRequest) -> Response:
    response = as_json({})
    request.server.auth.sign_out(response, bool(request.number("host")) or not request.visitor.name)
    return response
