"""The JSON API for an entrant's uploads, versions, logs and challenges."""

from collections.abc import AsyncGenerator
from typing import Any

import msgspec
import trio
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.responses import Response

from referee.cancelling import in_thread
from referee.contest.club.refusal import Refusal
from referee.errors import BadInput
from referee.protocol.limits import MIB
from referee.results.accounts import Accounts, Challenge, Effort, Upload
from referee.results.reader import results_if_any
from referee.server.call import Call, Doors, as_json

doors = Doors()

UPLOAD_SECONDS = 900
MOST_ARRIVING = 3
# For the boundaries and headers round the file.
_ENVELOPE_BYTES = 16 * 1024
_SHOWN_CHALLENGES = 10
_HOW = "send the bot as multipart/form-data, in a field called file."


class _Challenging(msgspec.Struct):
    opponents: list[str] = []


async def describe_entrant(call: Call) -> dict[str, Any]:
    club, board, name = call.club, call.contest.board, call.name

    def read(accounts: Accounts) -> tuple[list[Upload], dict[str, Effort], list[Challenge]]:
        uploads = accounts.uploads(name)
        efforts = {upload.digest: accounts.effort(name, upload.digest) for upload in uploads if upload.digest}
        return uploads, efforts, accounts.challenges(name, _SHOWN_CHALLENGES)

    uploads, efforts, challenges = await club.reading.do(read)
    ladder, tournament = board.of("ladder"), board.of("tournament")
    accepted = [upload for upload in uploads if upload.state == "accepted"]
    results = (
        [version for (bot, _), version in tournament.versions.items() if bot == name] if tournament else []
    )
    problems = tournament.reasons if tournament else club.ladder.members.broken if club.ladder else {}
    return {
        "name": name,
        "phase": board.phase,
        "playing": accepted[-1].id if accepted else None,
        "problem": "the host has disqualified it."
        if club.config.is_disqualified(name)
        else problems.get(name),
        "uploads": [
            _describe_upload(call, upload) | _describe_play(call, upload, efforts.get(upload.digest or ""))
            for upload in reversed(uploads)
        ],
        "challenges": [
            _describe_challenge(call, each) for each in challenges if ladder and each.ladder == ladder.ladder
        ],
        "opponents": sorted(shown for shown, bot in _opponents(call).items() if bot != name),
        "tournament": results[0] if results else None,
    }


@doors.add("GET", "/api/me", "entrant")
async def me(call: Call) -> Response:
    return as_json(await describe_entrant(call))


@doors.add("POST", "/api/entries", "entrant")
async def upload(call: Call) -> Response:
    length, uploading = call.request.headers.get("content-length", "0"), call.contest.uploading
    await call.club.desk.refuse_early(call.name, max(0, int(length) - _ENVELOPE_BYTES))
    if not call.request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise BadInput(_HOW)
    if uploading.count(call.name) >= MOST_ARRIVING:
        raise Refusal(
            "too many", f"{MOST_ARRIVING} of your uploads are still arriving. Wait for one of them."
        )
    uploading.append(call.name)
    try:
        with trio.fail_after(UPLOAD_SECONDS):
            form = await MultiPartParser(
                call.request.headers, _bounded(call), max_files=1, max_fields=10
            ).parse()
    except MultiPartException as error:
        raise BadInput(f"{error.message} Please {_HOW}") from None
    except trio.TooSlowError:
        raise BadInput(f"the upload took over {UPLOAD_SECONDS // 60} minutes. Send a smaller one.") from None
    finally:
        uploading.remove(call.name)
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise BadInput(_HOW)
        return _acknowledged(call, await call.club.desk.receive(call.name, file.filename or "", file.file))
    finally:
        with trio.CancelScope(shield=True):
            await form.close()


@doors.add("GET", "/api/entries/allowed", "entrant")
async def allowed(call: Call) -> Response:
    """Refuses what an upload of `size` bytes would be refused for."""
    await call.club.desk.refuse_early(call.name, call.number("size"))
    return as_json({})


@doors.add("GET", "/api/entries/{upload}", "entrant")
async def one_upload(call: Call) -> Response:
    number = call.number("upload")
    for upload in await call.club.reading.do(lambda accounts: accounts.uploads(call.name)):
        if upload.id == number:
            return as_json(_describe_upload(call, upload))
    raise Refusal("absent", f"you have no upload {number}.")


@doors.add("POST", "/api/entries/{upload}/restore", "entrant")
async def restore(call: Call) -> Response:
    return _acknowledged(call, await call.club.desk.restore(call.name, call.number("upload")))


@doors.add("GET", "/api/logs/{results}/{game}", "entrant")
async def log(call: Call) -> Response:
    board, which, number = call.contest.board, call.request.path_params["results"], call.number("game")
    absent = Refusal("absent", "your bot has played no such game.")

    def read() -> dict[str, Any]:
        with results_if_any(board.folder(which)) as results:
            if results is None or not results.has_game(number):
                raise absent
            names = [bot.name for bot in results.game(number).bots]
            if call.name not in names:
                raise absent
            seat = names.index(call.name)
            why, text = results.explanations(number).get(seat), results.logs(number).get(seat, "")
            return {"game": number, "seat": seat, "log": text, "forfeit": why}

    if not board.of(which):
        raise absent
    async with board.reading:
        return as_json(await in_thread(read))


@doors.add("POST", "/api/challenges", "entrant")
async def challenge(call: Call) -> Response:
    asked, bots = await call.body(_Challenging), _opponents(call)
    # A bot with a public name answers to that alone, or guessing would show whose it is.
    for opponent in asked.opponents:
        if opponent.removeprefix("sample:") not in bots:
            raise Refusal("absent", f"no bot on the ladder is called '{opponent[:80]}'.")
    opponents = [bots[opponent.removeprefix("sample:")] for opponent in asked.opponents]
    return as_json(
        _describe_challenge(call, await call.club.open_ladder().challenge(call.name, opponents)), 202
    )


async def _bounded(call: Call) -> AsyncGenerator[bytes, None]:
    size = 0
    async for chunk in call.request.stream():
        size += len(chunk)
        if size > call.club.config.server.upload_mb * MIB + _ENVELOPE_BYTES:
            await call.club.desk.refuse_early(call.name, size)
        yield chunk


def _acknowledged(call: Call, upload: Upload) -> Response:
    response = as_json(_describe_upload(call, upload), 202)
    response.headers["Location"] = f"/api/entries/{upload.id}"
    return response


def _describe_upload(call: Call, upload: Upload) -> dict[str, Any]:
    upload = call.club.desk.current(upload)
    fields = ("id", "name", "state", "file_name", "size", "received", "restores", "digest", "report")
    return {field: getattr(upload, field) for field in fields}


def _describe_play(call: Call, upload: Upload, effort: Effort | None) -> dict[str, Any]:
    ladder = call.contest.board.of("ladder")
    time = None
    if effort and effort.games:
        limits = call.club.config.limits
        time = {
            "slowest_ms": round(1000 * effort.slowest),
            "ms_per_game": round(1000 * effort.thinking / effort.games),
            "move_ms": limits.move_ms,
            "bank_ms": limits.bank_ms,
        }
    return {"ladder": ladder and ladder.versions.get((upload.name, upload.digest or "")), "time": time}


def _describe_challenge(call: Call, challenge: Challenge) -> dict[str, Any]:
    ladder = call.contest.board.of("ladder")
    places, public = (ladder.challenge_places, ladder.public_names) if ladder else ({}, {})
    numbers = range(challenge.first_game, challenge.first_game + challenge.games)
    return {
        "asked": challenge.asked,
        "opponents": [public.get(name, "a new bot") for name in challenge.opponents],
        "planned_games": challenge.games,
        "games": [{"game": number, "place": places[number]} for number in numbers if number in places],
    }


def _opponents(call: Call) -> dict[str, str]:
    """By the name that the public sees."""
    published, ladder = call.contest.board.of("ladder"), call.club.ladder
    if not (published and ladder):
        return {}
    return {
        published.public_names[name]: name for name in ladder.opponents() if name in published.public_names
    }
