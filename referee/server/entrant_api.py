"""Serve the JSON API for an entrant's uploads, versions, logs and challenges."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import msgspec
import trio
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.responses import Response

from referee.cancelling import in_thread
from referee.errors import BadInput
from referee.live.refusal import Refusal
from referee.protocol.limits import MIB
from referee.results.accounts import Upload
from referee.results.reader import results_if_any
from referee.server.entrant_view import (
    describe_challenge,
    describe_entrant,
    describe_upload,
    opponents,
    stored_file,
    why_no_challenges,
)
from referee.server.routing import Routes, WebRequest, as_download, as_json

routes = Routes()

UPLOAD_SECONDS = 900
MOST_ARRIVING = 3
# For the boundaries and headers round the file.
_ENVELOPE_BYTES = 16 * 1024
_HOW = "send the bot as multipart/form-data, in a field called file."


class _Challenging(msgspec.Struct):
    opponents: list[str] = []


@routes.add("GET", "/api/me", "entrant")
async def me(request: WebRequest) -> Response:
    return as_json(await describe_entrant(request, request.name))


@routes.add("POST", "/api/entries", "entrant")
async def upload(request: WebRequest) -> Response:
    async with saying_what_plays(request):
        return await _receive(request)


async def _receive(request: WebRequest) -> Response:
    length, uploading = request.http.headers.get("content-length", "0"), request.server.uploading
    await request.contest.uploads.refuse_early(request.name, max(0, int(length) - _ENVELOPE_BYTES))
    if not request.http.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise BadInput(_HOW)
    if uploading.count(request.name) >= MOST_ARRIVING:
        raise Refusal(
            "too many", f"{MOST_ARRIVING} of your uploads are still arriving. Wait for one of them."
        )
    uploading.append(request.name)
    try:
        with trio.fail_after(UPLOAD_SECONDS):
            form = await MultiPartParser(
                request.http.headers, _bounded(request), max_files=1, max_fields=10
            ).parse()
    except MultiPartException as error:
        raise BadInput(f"{error.message} Please {_HOW}") from None
    except trio.TooSlowError:
        raise BadInput(f"the upload took over {UPLOAD_SECONDS // 60} minutes. Send a smaller one.") from None
    finally:
        uploading.remove(request.name)
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise BadInput(_HOW)
        if (await request.server.auth.identify(request.http)).tag != request.visitor.tag:
            raise Refusal("conflict", "your link or your team changed during the upload. Send it again.")
        return acknowledged(
            request,
            await request.contest.uploads.receive(
                request.name, request.person, file.filename or "", file.file
            ),
        )
    finally:
        with trio.CancelScope(shield=True):
            await form.close()


@routes.add("GET", "/api/entries/allowed", "entrant")
async def allowed(request: WebRequest) -> Response:
    """Refuse what an upload of `size` bytes would be refused for."""
    async with saying_what_plays(request):
        await request.contest.uploads.refuse_early(request.name, request.number("size"))
    return as_json({})


@routes.add("GET", "/api/entries/{upload}", "entrant")
async def one_upload(request: WebRequest) -> Response:
    return as_json(describe_upload(request, await _own_upload(request)))


@routes.add("GET", "/api/entries/{upload}/file", "entrant or host")
async def uploaded_file(request: WebRequest) -> Response:
    upload, data = await stored_file(request)
    return as_download(upload.file_name, data, "application/octet-stream")


@routes.add("POST", "/api/entries/{upload}/restore", "entrant")
async def restore(request: WebRequest) -> Response:
    async with saying_what_plays(request):
        again = await request.contest.uploads.restore(request.name, request.person, request.number("upload"))
    return acknowledged(request, again)


@routes.add("POST", "/api/entries/{upload}/cancel", "entrant")
async def cancel(request: WebRequest) -> Response:
    upload = await _own_upload(request)
    return as_json(describe_upload(request, await request.contest.uploads.cancel(request.name, upload.id)))


@routes.add("GET", "/api/logs/{results}/{game}", "entrant or host")
async def log(request: WebRequest) -> Response:
    page_cache, which, number = (
        request.server.page_cache,
        request.http.path_params["results"],
        request.number("game"),
    )
    name = request.visitor.name
    if request.visitor.is_host:
        name = request.http.query_params.get("entrant", name)
    if name is None:
        raise Refusal("forbidden", "this is for entrants only. Staff add ?entrant=NAME.")
    absent = Refusal("absent", "your bot has played no such game.")

    def read() -> dict[str, Any]:
        with results_if_any(page_cache.folder(which)) as results:
            if results is None or not results.has_game(number):
                raise absent
            names = [bot.name for bot in results.game(number).bots]
            if name not in names:
                raise absent
            seat = names.index(name)
            why, text = results.explanations(number).get(seat), results.logs(number).get(seat, "")
            return {"game": number, "seat": seat, "log": text, "forfeit": why}

    if not page_cache.of(which):
        raise absent
    async with page_cache.reading:
        return as_json(await in_thread(read))


@routes.add("POST", "/api/challenges", "entrant")
async def challenge(request: WebRequest) -> Response:
    asked, bots = await request.body(_Challenging), opponents(request)
    ladder = request.contest.ladder
    if ladder is None or (asked.opponents and not bots):
        raise why_no_challenges(request)
    # A bot with a public name answers to that alone, or guessing would show whose it is.
    for opponent in asked.opponents:
        if opponent.removeprefix("sample:") not in bots:
            raise Refusal("absent", f"no bot on the ladder is called '{opponent[:80]}'.")
    chosen = [bots[opponent.removeprefix("sample:")] for opponent in asked.opponents]
    return as_json(describe_challenge(request, await ladder.challenge(request.name, chosen)), 202)


async def _own_upload(request: WebRequest) -> Upload:
    number = request.number("upload")
    upload = await request.contest.reading.do(lambda accounts: accounts.upload(number))
    if upload is None or upload.name != request.name:
        raise Refusal("absent", f"you have no upload {number}.")
    return upload


@contextlib.asynccontextmanager
async def saying_what_plays(request: WebRequest) -> AsyncIterator[None]:
    """Tell an entrant who is too late which of their versions plays."""
    try:
        yield
    except Refusal as refusal:
        if refusal.kind != "closed":
            raise
        uploads = await request.contest.reading.do(lambda accounts: accounts.uploads(request.name))
        accepted = [each for each in uploads if each.state == "accepted"]
        if any(each.state in ("queued", "checking") for each in uploads):
            plays = "An earlier upload is still being checked, and it plays if it is accepted."
        elif accepted:
            received = accepted[-1].received.isoformat(" ", "seconds")
            plays = f"The version that plays is {accepted[-1].file_name}, received {received}."
        else:
            plays = "None of your uploads was accepted."
        raise Refusal("closed", f"{refusal} This upload does not count. {plays}") from None


async def _bounded(request: WebRequest) -> AsyncGenerator[bytes, None]:
    size = 0
    async for chunk in request.http.stream():
        size += len(chunk)
        if size > request.contest.config.server.upload_mb * MIB + _ENVELOPE_BYTES:
            await request.contest.uploads.refuse_early(request.name, size)
        yield chunk


def acknowledged(request: WebRequest, upload: Upload) -> Response:
    response = as_json(describe_upload(request, upload), 202)
    response.headers["Location"] = f"/api/entries/{upload.id}"
    return response
