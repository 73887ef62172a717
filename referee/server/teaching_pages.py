"""Serve the rules, the manual, and the wheel that installs this release."""

from starlette.responses import Response

from referee.cancelling import in_thread
from referee.live.refusal import Refusal
from referee.server.manual import manual_files, page_html, section_html
from referee.server.pages import page
from referee.server.routing import Routes, WebRequest, as_download
from referee.server.wheel import own_wheel, wheel_name

routes = Routes()


@routes.add("GET", "/rules", "anyone")
async def rules(request: WebRequest) -> Response:
    return page(request, "game_rules.html", exact=await in_thread(section_html, "protocol.md", "The rules"))


@routes.add("GET", "/protocol", "anyone")
@routes.add("GET", "/docs/{page:path}", "anyone")
async def manual_page(request: WebRequest) -> Response:
    path, files = request.http.url.path.removeprefix("/"), await in_thread(manual_files)
    if path.endswith(".png") and path in files:
        return Response(await in_thread(files[path].read_bytes), media_type="image/png")
    if f"{path}.md" not in files:
        raise Refusal("absent", "the manual has no such page.")
    title, text = await in_thread(page_html, f"{path}.md")
    return page(request, "manual.html", title=title, text=text)


@routes.add("GET", "/referee-{version}-py3-none-any.whl", "anyone")
async def wheel(request: WebRequest) -> Response:
    if request.http.url.path != f"/{wheel_name()}":
        raise Refusal(
            "absent", "this server runs another release. Copy the line from its welcome page again."
        )
    async with request.server.page_cache.reading:
        return as_download(wheel_name(), await in_thread(own_wheel), "application/zip")
