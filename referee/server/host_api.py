"""Serve the JSON API behind the host's page."""

import codecs
import functools
from datetime import datetime
from typing import Annotated, Any

import msgspec
from starlette.responses import Response

from referee.cancelling import in_thread
from referee.live.contest import results_key
from referee.live.invitations import Invite, invite, invite_staff, remove_person, replace_link
from referee.live.refusal import Refusal
from referee.reports.formats import as_csv
from referee.reports.gradebook import gradebook_of_term, render_gradebook
from referee.results.accounts import Accounts
from referee.server.entrant_list import EntrantRow, list_entrants
from referee.server.entrant_view import describe_entrant
from referee.server.routing import Routes, WebRequest, as_download, as_json
from referee.text import name_key

routes = Routes()

_SHOWN_CHANGES = 200


class _Inviting(msgspec.Struct, forbid_unknown_fields=True):
    # Required, because an empty list replaces the token of everyone on the roster.
    names: list[str]


class _Disqualifying(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    disqualified: bool = True
    # With none, it is for every round.
    round: str | None = None


class _Deadline(msgspec.Struct, forbid_unknown_fields=True):
    deadline: Annotated[datetime, msgspec.Meta(tz=True)] | None
    # With none, it is for the current round.
    round: str | None = None


class _Extension(_Deadline, kw_only=True):
    name: str


async def describe_for_host(request: WebRequest) -> dict[str, Any]:
    contest, page_cache = request.contest, request.server.page_cache
    config = await contest.current_config()
    directory = await contest.reading.do(Accounts.directory)
    return {
        "phase": page_cache.phase,
        "deadline": config.deadline,
        "warnings": [
            *contest.troubles.current.values(),
            *contest.warnings,
            *request.server.auth.guesses.warnings(),
        ],
        "ladder_resting": bool(contest.ladder and contest.ladder.is_resting),
        "queue": [
            {
                field: getattr(upload, field)
                for field in ("id", "name", "state", "file_name", "size", "received")
            }
            for upload in contest.uploads.queue
        ],
        "entrants": await list_entrants(request, config, directory),
        "staff": [
            {"name": each.name, "account": each.id} for each in directory.people.values() if each.is_staff
        ],
        "changes": await contest.reading.do(lambda accounts: accounts.changes(_SHOWN_CHANGES)),
        "audited": request.server.auditor.latest(),
        "has_roster": config.roster is not None,
        "has_grades": any(map(page_cache.of, contest.shown_rounds())),
        "has_marks": any(each.marks for each in config.each_round()),
        "mark_notes": [
            note
            for key in contest.shown_rounds()
            if (shown := page_cache.of(key))
            for note in shown.mark_notes
        ],
        "extensions": [
            {"round": each.round, "name": extension.name, "deadline": extension.deadline}
            for each in config.each_round()
            for extension in each.extensions
        ],
    }


async def entry_named(request: WebRequest) -> str:
    """Return the own name of the entry that the address names."""
    wanted, config = request.http.path_params["name"], await request.contest.current_config()
    directory = await request.contest.reading.do(Accounts.directory)
    known = [entrant.entry for entrant in directory.entrants.values()]
    for name in (*known, *(source.name for source in config.sources), *config.refused):
        if name_key(name) == name_key(wanted):
            return name
    raise Refusal("absent", f"no entry is called '{wanted[:80]}'. Use a name from the list of entrants.")


@routes.add("GET", "/api/host", "host")
async def overview(request: WebRequest) -> Response:
    return as_json(await describe_for_host(request))


@routes.add("POST", "/api/host/invites", "host")
async def invites(request: WebRequest) -> Response:
    names, config = (await request.body(_Inviting)).names, await request.contest.current_config()
    return as_json(
        {
            "invites": await request.contest.accounts.do(
                lambda accounts: invite(config, accounts, names, request.staff)
            )
        },
        201,
    )


@routes.add("POST", "/api/host/staff", "host")
async def staff(request: WebRequest) -> Response:
    names, config = (await request.body(_Inviting)).names, request.contest.config
    made = await request.contest.accounts.do(
        lambda accounts: invite_staff(config, accounts, names, request.staff)
    )
    return await _new_links(request, made)


@routes.add("POST", "/api/host/accounts/{account}/link", "host")
async def new_link(request: WebRequest) -> Response:
    number, config = request.number("account"), request.contest.config
    made = await request.contest.accounts.do(
        lambda accounts: replace_link(config, accounts, number, request.staff)
    )
    return await _new_links(request, [made])


@routes.add("POST", "/api/host/accounts/{account}/remove", "host")
async def remove(request: WebRequest) -> Response:
    number, config = request.number("account"), request.contest.config
    person = await request.contest.accounts.do(
        lambda accounts: remove_person(config, accounts, number, request.staff)
    )
    await request.contest.people_changed()
    return as_json({"removed": person.name})


@routes.add("GET", "/api/host/entrants", "host")
async def entrants(request: WebRequest) -> Response:
    config = await request.contest.current_config()
    rows = await list_entrants(request, config, await request.contest.reading.do(Accounts.directory))
    text = as_csv(EntrantRow.__struct_fields__, [msgspec.structs.astuple(row) for row in rows])
    return _csv(request, "entrants.csv", f"{text}\n".encode(errors="replace"))


@routes.add("GET", "/api/host/entrants/{name:path}", "host")
async def entrant(request: WebRequest) -> Response:
    return as_json(await describe_entrant(request, await entry_named(request)))


@routes.add("POST", "/api/host/disqualify", "host")
async def disqualify(request: WebRequest) -> Response:
    asked = await request.body(_Disqualifying)
    await request.contest.set_disqualified(asked.name, asked.disqualified, request.staff, asked.round)
    return as_json({"disqualified": request.contest.config.disqualified})


@routes.add("POST", "/api/host/deadline", "host")
async def deadline(request: WebRequest) -> Response:
    asked = await request.body(_Deadline)
    await request.contest.set_deadline(asked.deadline, request.staff, asked.round)
    return as_json({"deadline": request.contest.round(asked.round).deadline})


@routes.add("POST", "/api/host/extension", "host")
async def extension(request: WebRequest) -> Response:
    asked = await request.body(_Extension)
    await request.contest.set_extension(asked.name.strip(), asked.deadline, request.staff, asked.round)
    return as_json({"name": asked.name.strip(), "deadline": asked.deadline})


@routes.add("GET", "/api/host/grades", "host")
async def grades(request: WebRequest) -> Response:
    page_cache, name = request.server.page_cache, request.http.query_params.get("round")
    shown = [key for key in request.contest.shown_rounds() if page_cache.of(key)]
    key = results_key(request.contest.round(name)) if name else "".join(shown[-1:])
    if not (published := page_cache.of(key)):
        raise Refusal("absent", "there are no grades before the tournament, which starts at the deadline.")
    is_current = key == results_key(request.contest.config)
    is_finished = page_cache.phase == "finished" if is_current else published.is_finished
    file = "grades" if key == "tournament" else f"grades-{key}"
    response = _csv(request, f"{file}.csv" if is_finished else f"{file}-unfinished.csv", published.grades_csv)
    response.headers["X-Grades"] = "finished" if is_finished else "unfinished"
    return response


@routes.add("GET", "/api/host/marks", "host")
async def marks(request: WebRequest) -> Response:
    config = await request.contest.current_config()
    async with request.server.page_cache.reading:
        book = await in_thread(gradebook_of_term, config)
    return _csv(request, "marks.csv", f"{render_gradebook(book, 'csv')}\n".encode(errors="replace"))


def _csv(request: WebRequest, name: str, data: bytes) -> Response:
    # Without this mark, Excel garbles every letter with an accent.
    mark = codecs.BOM_UTF8 if request.number("bom") else b""
    return as_download(name, mark + data, "text/csv")


async def _new_links(request: WebRequest, made: list[Invite]) -> Response:
    """Answer with the links. Staff who have replaced their own stay signed in, so that they can copy it."""
    response = as_json({"invites": made}, 201)
    for each in (each for each in made if each.name == request.staff):
        holder = await request.contest.reading.do(functools.partial(Accounts.holder, token=each.token))
        if holder and holder[0].is_staff:
            await request.server.auth.sign_in(request.http, each.token, response)
    return response
