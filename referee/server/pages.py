"""Serve the server's own pages and downloads. Each page shows what the JSON API gives."""

import functools
import io
import mimetypes
import zipfile

import msgspec
import tomlkit
from starlette.responses import HTMLResponse, RedirectResponse, Response

from referee.cancelling import in_thread
from referee.entries.archive import is_clutter
from referee.entries.source import python_sample_names, samples_folder
from referee.live.refusal import Refusal
from referee.protocol.faults import BrokenBot
from referee.server.code_view import shown_files
from referee.server.entrant_view import describe_entrant, stored_file, why_no_challenges
from referee.server.host_api import describe_for_host, entry_named
from referee.server.notice import notice_html
from referee.server.public_api import describe_contest
from referee.server.routing import Routes, WebRequest, as_download
from referee.server.templating import all_static_files, templates
from referee.server.term_view import describe_term
from referee.server.wheel import wheel_name

routes = Routes()


def page(request: WebRequest, template: str, status: int = 200, **values: object) -> Response:
    contest = describe_contest(request)
    shared = {"root": "/", "name": contest["name"], "contest": contest, "visitor": request.visitor}
    shared["notice"] = notice_html(request.contest.config.notice)
    text = templates().get_template(template).render(shared | values, address=request.server.address)
    return HTMLResponse(text.encode(errors="replace"), status)


def error_page(request: WebRequest, status: int, message: str) -> Response:
    if status == 401 and request.http.url.path != "/enter":
        message = "you are not signed in, or your link has been replaced. Sign in to see this page."
    for_host = request.http.url.path.startswith("/host") and status in (401, 403)
    needs_sign_in = status == 401 or for_host
    return page(
        request, "error.html", status, message=message, needs_sign_in=needs_sign_in, for_host=for_host
    )


@routes.add("GET", "/", "anyone")
async def welcome(request: WebRequest) -> Response:
    config = request.contest.config
    languages, all_known = request.contest.tries.languages(config)
    return page(
        request,
        "welcome.html",
        languages=languages,
        all_known=all_known,
        has_final=config.final is not None,
        wheel=wheel_name(),
    )


@routes.add("GET", "/enter", "anyone")
async def enter(request: WebRequest) -> Response:
    """Sign in by a personal link. The redirect takes its token out of the address bar."""
    token = request.http.query_params.get("token", "")
    response = RedirectResponse("/me", 303, {"Cache-Control": "no-store"})
    if request.visitor.is_host and token == request.server.auth.host_token:
        # The host has followed their link again, in the browser that used it.
        response.headers["Location"] = "/host"
    elif (
        request.http.method == "GET"
        and (await request.server.auth.sign_in(request.http, token, response)).is_host
    ):
        response.headers["Location"] = "/host"
    return response


@routes.add("GET", "/term", "anyone")
async def term(request: WebRequest) -> Response:
    return page(request, "term.html", term=describe_term(request))


@routes.add("GET", "/me", "entrant")
async def my_entry(request: WebRequest) -> Response:
    me = await describe_entrant(request, request.name)
    return page(request, "me.html", me=me, is_own=True, no_challenges=str(why_no_challenges(request)))


@routes.add("GET", "/host/entrants/{name:path}", "host")
async def entry_for_staff(request: WebRequest) -> Response:
    return page(
        request, "me.html", me=await describe_entrant(request, await entry_named(request)), is_own=False
    )


@routes.add("GET", "/entries/{upload}", "entrant or host")
async def code(request: WebRequest) -> Response:
    async with request.server.unpacking, request.contest.context.with_own_folder() as context:
        upload, data = await stored_file(request)
        try:
            files, more = await in_thread(shown_files, context.workspace.new_path(), upload.file_name, data)
            problem = None
        except BrokenBot as error:
            files, more, problem = [], 0, str(error)
    response = page(request, "code.html", upload=upload, files=files, more=more, problem=problem)
    # This page does not keep asking the server, so Back must not show it after a sign-out.
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.add("GET", "/play", "entrant")
async def play(request: WebRequest) -> Response:
    seat = request.contest.seats.of(request.person_id, request.name)
    return page(
        request,
        "play.html",
        samples=python_sample_names(),
        open_table=seat.id if seat and (seat.has_result or not seat.closed) else "",
    )


@routes.add("GET", "/host", "host")
async def host(request: WebRequest) -> Response:
    return page(request, "host.html", overview=await describe_for_host(request))


@routes.add("GET", "/static/{file}", "anyone")
async def static(request: WebRequest) -> Response:
    name = request.http.path_params["file"]
    if name not in all_static_files():
        raise Refusal("absent", "there is nothing at this address.")
    return Response(all_static_files()[name], media_type=mimetypes.guess_type(name)[0])


@routes.add("GET", "/rules.toml", "anyone")
async def rules(request: WebRequest) -> Response:
    """Write out only the settings that an entrant needs, so that nothing else of the config can slip in."""
    contest = describe_contest(request)
    settings = {key: contest[key] for key in ("name", "table_size", "packages", "rules", "limits")}
    settings = msgspec.to_builtins(settings)
    del settings["rules"]["draw_pile"]
    text = "# To play under these rules: referee match BOT --config rules.toml\n" + tomlkit.dumps(settings)
    return as_download("rules.toml", text.encode(), "application/toml")


@routes.add("GET", "/protocol.md", "anyone")
async def protocol(request: WebRequest) -> Response:
    # The wheel carries it inside the package, as it does the samples.
    return Response(
        await in_thread((samples_folder().parent / "protocol.md").read_bytes), media_type="text/plain"
    )


@routes.add("GET", "/starters/{language}.zip", "anyone")
async def starter(request: WebRequest) -> Response:
    language = request.http.path_params["language"]
    if language not in _languages():
        raise Refusal("absent", f"there is no such starter. Choose from: {', '.join(_languages())}.")
    return as_download(f"{language}-bot.zip", await in_thread(_zipped_starter, language), "application/zip")


@functools.cache
def _languages() -> list[str]:
    return sorted(folder.name for folder in (samples_folder() / "starters").iterdir() if folder.is_dir())


@functools.cache
def _zipped_starter(language: str) -> bytes:
    folder, data = samples_folder() / "starters" / language, io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(folder.rglob("*")):
            if file.is_file() and not any(map(is_clutter, (place := file.relative_to(folder)).parts)):
                archive.write(file, f"{language}-bot/{place}")
    return data.getvalue()
