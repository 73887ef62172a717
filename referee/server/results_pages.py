"""The web report of the ladder and of the tournament, served live."""

from starlette.responses import HTMLResponse, RedirectResponse, Response

from referee.cancelling import in_thread
from referee.contest.club.refusal import Refusal
from referee.server.call import Call, Doors
from referee.server.pages import static
from referee.server.publishing import Published, game_script

doors = Doors()


@doors.add("GET", "/standings", "anyone")
async def standings(call: Call) -> Response:
    await call.contest.board.standings()
    return RedirectResponse(f"/results/{call.contest.board.current}/index.html", 307)


@doors.add("GET", "/replays", "anyone")
async def replays(call: Call) -> Response:
    await call.contest.board.standings()
    return RedirectResponse(f"/results/{call.contest.board.current}/games.html", 307)


doors.add("GET", "/results/{results}/static/{file}", "anyone")(static)


@doors.add("GET", "/results/{results}/games/{game}.js", "anyone")
async def game(call: Call) -> Response:
    board, number = call.contest.board, call.number("game")
    _published(call)
    # Browsers that ignore the resource policy still say when another site is asking.
    is_own_page = call.request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    folder, viewer = (
        board.folder(call.request.path_params["results"]),
        call.visitor.name if is_own_page else None,
    )
    async with board.reading:
        script = await in_thread(game_script, folder, call.club.config, number, viewer)
    if script is None:
        raise Refusal("absent", f"there is no game {number}.")
    return Response(script, media_type="text/javascript")


@doors.add("GET", "/results/{results}/{page:path}", "anyone")
async def results_page(call: Call) -> Response:
    if (page := _published(call).pages.get(call.request.path_params["page"])) is None:
        raise Refusal("absent", "there is no such page. If it was a bot's, that version has been replaced.")
    response = HTMLResponse(page)
    # An open page of the ladder moves on to the tournament when that starts.
    response.headers["X-Standings"] = call.contest.board.current
    return response


def _published(call: Call) -> Published:
    if published := call.contest.board.of(call.request.path_params["results"]):
        return published
    raise Refusal("absent", "there are no such results yet.")
