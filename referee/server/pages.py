"""The server's own pages and downloads. Each page shows what the JSON API gives."""

import functools
import io
import mimetypes
import zipfile

import msgspec
import tomlkit
from starlette.responses import HTMLResponse, RedirectResponse, Response

from referee.cancelling import in_thread
from referee.contest.club.refusal import Refusal
from referee.entries.archive import is_clutter
from referee.entries.source import python_sample_names, samples_folder
from referee.server.call import Call, Doors
from referee.server.entrant_api import describe_entrant
from referee.server.host_api import describe_club
from referee.server.public_api import describe_contest
from referee.server.templating import all_static_files, templates

doors = Doors()


def page(call: Call, template: str, status: int = 200, **values: object) -> Response:
    contest = describe_contest(call)
    shared = {"root": "/", "name": contest["name"], "contest": contest, "visitor": call.visitor}
    text = templates().get_template(template).render(shared | values, address=call.contest.address)
    return HTMLResponse(text.encode(errors="replace"), status)


def error_page(call: Call, status: int, message: str) -> Response:
    if status == 401 and call.request.url.path != "/enter":
        message = "sign in first."
    return page(call, "error.html", status, message=message, needs_sign_in=status == 401)


@doors.add("GET", "/", "anyone")
async def welcome(call: Call) -> Response:
    return page(call, "welcome.html", languages=_languages(), has_final=call.club.config.final is not None)


@doors.add("GET", "/enter", "anyone")
async def enter(call: Call) -> Response:
    """A personal link. The redirect takes its token out of the address bar."""
    token = call.request.query_params.get("token", "")
    response = RedirectResponse("/me", 303, {"Cache-Control": "no-store"})
    if call.visitor.is_host and token == call.contest.gate.host_token:
        # The host has followed their link again, in the browser that used it.
        response.headers["Location"] = "/host"
    elif (
        call.request.method == "GET"
        and (await call.contest.gate.sign_in(call.request, token, response)).is_host
    ):
        response.headers["Location"] = "/host"
    return response


@doors.add("GET", "/me", "entrant")
async def my_entry(call: Call) -> Response:
    return page(call, "me.html", me=await describe_entrant(call))


@doors.add("GET", "/play", "entrant")
async def play(call: Call) -> Response:
    seat = call.club.seats.of(call.name)
    return page(
        call,
        "play.html",
        samples=python_sample_names(),
        open_table=seat.id if seat and not seat.closed else "",
    )


@doors.add("GET", "/host", "host")
async def host(call: Call) -> Response:
    return page(call, "host.html", club=await describe_club(call))


@doors.add("GET", "/static/{file}", "anyone")
async def static(call: Call) -> Response:
    name = call.request.path_params["file"]
    if name not in all_static_files():
        raise Refusal("absent", "there is nothing at this address.")
    return Response(all_static_files()[name], media_type=mimetypes.guess_type(name)[0])


@doors.add("GET", "/rules.toml", "anyone")
async def rules(call: Call) -> Response:
    """Made anew from the settings that an entrant needs, so that nothing else of the config can slip in."""
    contest = describe_contest(call)
    settings = {key: contest[key] for key in ("name", "table_size", "packages", "rules", "limits")}
    settings = msgspec.to_builtins(settings)
    del settings["rules"]["draw_pile"]
    text = "# To play under these rules: referee match BOT --config rules.toml\n" + tomlkit.dumps(settings)
    return _download("rules.toml", text.encode(), "application/toml")


@doors.add("GET", "/protocol.md", "anyone")
async def protocol(call: Call) -> Response:
    # The wheel carries it inside the package, as it does the samples.
    return Response(
        await in_thread((samples_folder().parent / "protocol.md").read_bytes), media_type="text/plain"
    )


@doors.add("GET", "/starters/{language}.zip", "anyone")
async def starter(call: Call) -> Response:
    language = call.request.path_params["language"]
    if language not in _languages():
        raise Refusal("absent", f"there is no such starter. Choose from: {', '.join(_languages())}.")
    return _download(f"{language}-bot.zip", await in_thread(_zipped_starter, language), "application/zip")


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


def _download(name: str, data: bytes, kind: str) -> Response:
    return Response(data, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=kind)
