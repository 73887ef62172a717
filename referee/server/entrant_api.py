"""Serve the JSON API for an entrant's uploads, versions, logs and challenges."""

from collections.abc import AsyncGenerator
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
from referee.results.accounts import Accounts, Effort, LadderChallenge, Upload
from referee.results.reader import results_if_any
from referee.server.routing import Routes, WebRequest, as_json

routes = Routes()

UPLOAD_SECONDS = 900
MOST_ARRIVING = 3
# For the boundaries and headers round the file.
_ENVELOPE_BYTES = 16 * 1024
_SHOWN_CHALLENGES = 10
_HOW = "send the bot as multipart/form-data, in a field called file."


class _Challenging(msgspec.Struct):
    opponents: list[str] = []


async def describe_entrant(request: WebRequest) -> dict[str, Any]:
    contest, page_cache, name = request.contest, request.server.page_cache, request.name
    ladder, tournament = page_cache.of("ladder"), page_cache.of("tournament")

    def read(accounts: Accounts) -> tuple[list[Upload], dict[str, Effort], list[LadderChallenge]]:
        uploads = accounts.uploads(name)
        efforts = accounts.efforts(ladder.ladder, name) if ladder else {}
        return uploads, efforts, accounts.challenges(name, _SHOWN_CHALLENGES)

    uploads, efforts, challenges = await contest.reading.do(read)
    accepted = [upload for upload in uploads if upload.state == "accepted"]
    results = (
        [version for (bot, _), version in tournament.versions.items() if bot == name] if tournament else []
    )
    problems = tournament.reasons if tournament else contest.ladder.members.broken if contest.ladder else {}
    return {
        "name": name,
        "phase": page_cache.phase,
        "playing": accepted[-1].id if accepted else None,
        "problem": "the host has disqualified it."
        if contest.config.is_disqualified(name)
        else problems.get(name),
        "uploads": [
            _describe_upload(request, upload)
            | _describe_play(request, upload, efforts.get(upload.digest or ""))
            for upload in reversed(uploads)
        ],
        "challenges": [
            _describe_challenge(request, each)
            for each in challenges
            if ladder and each.ladder == ladder.ladder
        ],
        "opponents": sorted(shown for shown, bot in _opponents(request).items() if bot != name),
        "tournament": results[0] if results else None,
    }


@routes.add("GET", "/api/me", "entrant")
async def me(request: WebRequest) -> Response:
    return as_json(await describe_entrant(request))


@routes.add("POST", "/api/entries", "entrant")
async def upload(request: WebRequest) -> Response:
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
        return _acknowledged(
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
    await request.contest.uploads.refuse_early(request.name, request.number("size"))
    return as_json({})


@routes.add("GET", "/api/entries/{upload}", "entrant")
async def one_upload(request: WebRequest) -> Response:
    number = request.number("upload")
    for upload in await request.contest.reading.do(lambda accounts: accounts.uploads(request.name)):
        if upload.id == number:
            return as_json(_describe_upload(request, upload))
    raise Refusal("absent", f"you have no upload {number}.")


@routes.add("POST", "/api/entries/{upload}/restore", "entrant")
async def restore(request: WebRequest) -> Response:
    return _acknowledged(
        request, await request.contest.uploads.restore(request.name, request.person, request.number("upload"))
    )


@routes.add("GET", "/api/logs/{results}/{game}", "entrant")
async def log(request: WebRequest) -> Response:
    page_cache, which, number = (
        request.server.page_cache,
        request.http.path_params["results"],
        request.number("game"),
    )
    absent = Refusal("absent", "your bot has played no such game.")

    def read() -> dict[str, Any]:
        with results_if_any(page_cache.folder(which)) as results:
            if results is None or not results.has_game(number):
                raise absent
            names = [bot.name for bot in results.game(number).bots]
            if request.name not in names:
                raise absent
            seat = names.index(request.name)
            why, text = results.explanations(number).get(seat), results.logs(number).get(seat, "")
            return {"game": number, "seat": seat, "log": text, "forfeit": why}

    if not page_cache.of(which):
        raise absent
    async with page_cache.reading:
        return as_json(await in_thread(read))


@routes.add("POST", "/api/challenges", "entrant")
async def challenge(request: WebRequest) -> Response:
    asked, bots = await request.body(_Challenging), _opponents(request)
    # A bot with a public name answers to that alone, or guessing would show whose it is.
    for opponent in asked.opponents:
        if opponent.removeprefix("sample:") not in bots:
            raise Refusal("absent", f"no bot on the ladder is called '{opponent[:80]}'.")
    opponents = [bots[opponent.removeprefix("sample:")] for opponent in asked.opponents]
    return as_json(
        _describe_challenge(request, await request.contest.open_ladder().challenge(request.name, opponents)),
        202,
    )


async def _bounded(request: WebRequest) -> AsyncGenerator[bytes, None]:
    size = 0
    async for chunk in request.http.stream():
        size += len(chunk)
        if size > request.contest.config.server.upload_mb * MIB + _ENVELOPE_BYTES:
            await request.contest.uploads.refuse_early(request.name, size)
        yield chunk


def _acknowledged(request: WebRequest, upload: Upload) -> Response:
    response = as_json(_describe_upload(request, upload), 202)
    response.headers["Location"] = f"/api/entries/{upload.id}"
    return response


def _describe_upload(request: WebRequest, upload: Upload) -> dict[str, Any]:
    upload = request.contest.uploads.current(upload)
    fields = (
        "id",
        "name",
        "state",
        "file_name",
        "size",
        "received",
        "restores",
        "digest",
        "report",
        "sent_by",
        "dropped",
    )
    return {field: getattr(upload, field) for field in fields}


def _describe_play(request: WebRequest, upload: Upload, effort: Effort | None) -> dict[str, Any]:
    ladder = request.server.page_cache.of("ladder")
    time = None
    if effort and effort.games:
        limits = request.contest.config.limits
        time = {
            "slowest_ms": round(1000 * effort.slowest),
            "ms_per_game": round(1000 * effort.thinking / effort.games),
            "move_ms": limits.move_ms,
            "bank_ms": limits.bank_ms,
        }
    return {"ladder": ladder and ladder.versions.get((upload.name, upload.digest or "")), "time": time}


def _describe_challenge(request: WebRequest, challenge: LadderChallenge) -> dict[str, Any]:
    ladder = request.server.page_cache.of("ladder")
    places, public = (ladder.challenge_places, ladder.public_names) if ladder else ({}, {})
    numbers = range(challenge.first_game, challenge.first_game + challenge.games)
    return {
        "asked": challenge.asked,
        "opponents": [public.get(name, "a new bot") for name in challenge.opponents],
        "planned_games": challenge.games,
        "games": [{"game": number, "place": places[number]} for number in numbers if number in places],
    }


def _opponents(request: WebRequest) -> dict[str, str]:
    """Return the bots that can be challenged, by the name that the public sees."""
    published, ladder = request.server.page_cache.of("ladder"), request.contest.ladder
    if not (published and ladder):
        return {}
    return {
        published.public_names[name]: name for name in ladder.opponents() if name in published.public_names
    }
