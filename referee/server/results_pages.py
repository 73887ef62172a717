"""Serve the web report of the ladder and of the tournament as they are played."""

from starlette.responses import HTMLResponse, RedirectResponse, Response

from referee.cancelling import in_thread
from referee.live.refusal import Refusal
from referee.server.pages import static
from referee.server.publishing import Published, game_script
from referee.server.routing import Routes, WebRequest

routes = Routes()


@routes.add("GET", "/standings", "anyone")
async def standings(request: WebRequest) -> Response:
    await request.server.page_cache.standings()
    return RedirectResponse(f"/results/{request.server.page_cache.current}/index.html", 307)


@routes.add("GET", "/replays", "anyone")
async def replays(request: WebRequest) -> Response:
    await request.server.page_cache.standings()
    return RedirectResponse(f"/results/{request.server.page_cache.current}/games.html", 307)


# Staff see the same pages under an entry's name, with that entry's logs.
_FOR_STAFF = "/host/entrants/{name:path}/results/{results}"

routes.add("GET", "/results/{results}/static/{file}", "anyone")(static)
routes.add("GET", _FOR_STAFF + "/static/{file}", "host")(static)


@routes.add("GET", _FOR_STAFF + "/games/{game}.js", "host")
@routes.add("GET", "/results/{results}/games/{game}.js", "anyone")
async def game(request: WebRequest) -> Response:
    page_cache, number = request.server.page_cache, request.number("game")
    _published(request)
    # Browsers that ignore the resource policy still say when another site is asking.
    is_own_page = request.http.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    folder, viewer = (
        page_cache.folder(request.http.path_params["results"]),
        request.http.path_params.get("name", request.visitor.name) if is_own_page else None,
    )
    async with page_cache.reading:
        script = await in_thread(
            game_script, folder, page_cache.config(request.http.path_params["results"]), number, viewer
        )
    if script is None:
        raise Refusal("absent", f"there is no game {number}.")
    return Response(script, media_type="text/javascript")


@routes.add("GET", _FOR_STAFF + "/{page:path}", "host")
@routes.add("GET", "/results/{results}/{page:path}", "anyone")
async def results_page(request: WebRequest) -> Response:
    if request.http.path_params["results"] == "tournament" and request.server.page_cache.current == "ladder":
        # The host has opened the contest again.
        return RedirectResponse("/standings", 307)
    if (page := _published(request).pages.get(request.http.path_params["page"])) is None:
        raise Refusal("absent", "there is no such page. If it was a bot's, that version has been replaced.")
    response = HTMLResponse(page)
    # An open page of the ladder moves on to the tournament when that starts.
    if not request.http.path_params["results"].startswith("round-"):
        response.headers["X-Standings"] = request.server.page_cache.current
    return response


def _published(request: WebRequest) -> Published:
    if published := request.server.page_cache.of(request.http.path_params["results"]):
        return published
    raise Refusal("absent", "there are no such results yet.")
