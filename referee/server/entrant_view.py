"""Describe an entry, as its own people and the staff see it."""

import re
from datetime import UTC, datetime
from typing import Any

from referee.cancelling import in_thread
from referee.live.practice import practice_targets
from referee.live.refusal import Refusal
from referee.live.tokens import allowance_of
from referee.results.accounts import Accounts, Effort, LadderChallenge, Upload
from referee.server.routing import WebRequest
from referee.server.term_view import describe_extensions, describe_own_rounds

_SHOWN_CHALLENGES = 10
_UPLOAD_FIELDS = ("id", "name", "state", "file_name", "size", "received", "restores", "digest", "sent_by")
_ADVICE_TO_INSTALL = re.compile(r"(the program '.*?') was not found\. Install it.*")


async def describe_entrant(request: WebRequest, name: str) -> dict[str, Any]:
    contest, page_cache = request.contest, request.server.page_cache
    ladder, tournament = page_cache.of("ladder"), page_cache.of("tournament")

    def read(accounts: Accounts) -> tuple[list[Upload], set[str], dict[str, Effort], list[LadderChallenge]]:
        efforts = accounts.efforts(ladder.ladder, name) if ladder else {}
        challenges = accounts.challenges(name, _SHOWN_CHALLENGES)
        return accounts.uploads(name), accounts.kept_contents(name), efforts, challenges

    uploads, kept, efforts, challenges = await contest.reading.do(read)
    directory = await contest.reading.do(Accounts.directory)
    entrant = next((each for each in directory.entrants.values() if each.entry == name), None)
    members = directory.members()[entrant.id] if entrant else []
    # Teammates may have been in different teams before, and each sees only their own past.
    viewers = [each for each in members if each.id == request.visitor.person_id] or members
    accepted = [upload for upload in uploads if upload.state == "accepted"]
    problem = problems(request).get(name)
    if contest.config.is_disqualified(name):
        problem = "the host has disqualified it."
    effort = efforts.get(accepted[-1].digest or "") if accepted else None
    to_beat = practice_targets(contest.config) if contest.phase == "open" else []
    if member := contest.ladder and contest.ladder.members.entered.get(name):
        effort = member.effort
        if member.is_paid:
            to_beat = []
    return {
        "name": name,
        "team": entrant and entrant.team,
        "members": [person.name for person in members],
        "phase": page_cache.phase,
        "playing": accepted[-1].id if accepted else None,
        "problem": problem and for_entrant(problem),
        "uploads": [
            describe_upload(request, upload)
            | _describe_play(request, upload, efforts.get(upload.digest or ""))
            | {"has_file": upload.sha256 in kept}
            for upload in reversed(uploads)
        ],
        "challenges": [
            describe_challenge(request, each)
            for each in challenges
            if ladder and each.ladder == ladder.ladder
        ],
        "opponents": sorted(shown for shown, bot in opponents(request).items() if bot != name),
        "tournament": tournament and tournament.current.get(name),
        "takes_uploads": _takes_uploads(request, name),
        "extensions": describe_extensions(request, name),
        "rounds": describe_own_rounds(request, name, viewers),
        "beats": {bot: effort and effort.beats.get(bot) for bot in to_beat},
        "tokens": await in_thread(allowance_of, name, contest.config),
        "failed_check": list(map(for_entrant, effort.failed_check or [])) if effort else [],
    }


def _takes_uploads(request: WebRequest, name: str) -> bool:
    try:
        request.contest.term.open_round(request.contest.config, name, datetime.now(UTC))
    except Refusal:
        return False
    return True


def problems(request: WebRequest) -> dict[str, str]:
    """Return why each entry that cannot start does not play."""
    if tournament := request.server.page_cache.of("tournament"):
        return tournament.reasons
    return request.contest.ladder.members.broken if request.contest.ladder else {}


def describe_upload(request: WebRequest, upload: Upload) -> dict[str, Any]:
    upload = request.contest.uploads.current(upload)
    described = {field: getattr(upload, field) for field in _UPLOAD_FIELDS}
    return described | {"report": list(map(for_entrant, upload.report)), "dropped": upload.dropped}


def describe_challenge(request: WebRequest, challenge: LadderChallenge) -> dict[str, Any]:
    ladder = request.server.page_cache.of("ladder")
    places, public = (ladder.challenge_places, ladder.public_names) if ladder else ({}, {})
    numbers = range(challenge.first_game, challenge.first_game + challenge.games)
    return {
        "asked": challenge.asked,
        "opponents": [public.get(name, "a new bot") for name in challenge.opponents],
        "planned_games": challenge.games,
        "games": [{"game": number, "place": places[number]} for number in numbers if number in places],
    }


def opponents(request: WebRequest) -> dict[str, str]:
    """Return the bots that can be challenged, by the name that the public sees."""
    published, ladder = request.server.page_cache.of("ladder"), request.contest.ladder
    if not (published and ladder):
        return {}
    return {
        published.public_names[name]: name for name in ladder.opponents() if name in published.public_names
    }


def why_no_challenges(request: WebRequest) -> Refusal:
    """Return the reason why the ladder has no opponents at this moment."""
    if request.contest.phase in ("closing", "tournament"):
        return Refusal("closed", "challenges are paused until the tournament is over.")
    if "ladder" in request.contest.troubles.current:
        return Refusal("closed", "the ladder has stopped, and the host has been told why. Try again later.")
    return Refusal("busy", "the ladder is starting. Try again in a moment.")


async def stored_file(request: WebRequest) -> tuple[Upload, bytes]:
    """Return the upload that the address names, and its bytes, to its own team or to staff."""
    number, visitor = request.number("upload"), request.visitor

    def read(accounts: Accounts) -> tuple[Upload, bytes]:
        upload = accounts.upload(number)
        if upload is None or not (visitor.is_host or upload.name == visitor.name):
            raise Refusal("absent", f"you have no upload {number}.")
        if upload.sha256 not in accounts.kept_contents(upload.name):
            raise Refusal("absent", f"the files of upload {number} are no longer kept.")
        return upload, accounts.content(upload)

    # A large file must not hold up the connection on which everybody signs in.
    return await request.contest.accounts.do(read)


def for_entrant(text: str) -> str:
    """Replace advice that only the host could follow."""
    return _ADVICE_TO_INSTALL.sub(
        r"\1 was not found on the server. Check its name, or ask the host to install it.", text
    )


def _describe_play(request: WebRequest, upload: Upload, effort: Effort | None) -> dict[str, Any]:
    ladder, key = request.server.page_cache.of("ladder"), (upload.name, upload.digest or "")
    time = None
    if effort and effort.games:
        limits = request.contest.config.limits
        time = {
            "slowest_ms": round(1000 * effort.slowest),
            "ms_per_game": round(1000 * effort.thinking / effort.games),
            "move_ms": limits.move_ms,
            "bank_ms": limits.bank_ms,
        }
    return {
        "revision": ladder and ladder.revisions.get(key),
        "ladder": ladder and ladder.versions.get(key),
        "time": time,
    }
