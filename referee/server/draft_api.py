"""Serve the editor's page, and the JSON API for an entry's draft."""

import contextlib
import io
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec
from starlette.responses import Response

from referee.cancelling import in_thread
from referee.entries.source import python_sample_names
from referee.entries.submission import unpacked_upload
from referee.errors import BadInput
from referee.live import drafts
from referee.live.refusal import Refusal
from referee.live.tokens import allowance_of
from referee.live.tries import DEFAULT_OPPONENTS
from referee.results.accounts import Accounts, Draft, Upload
from referee.server.entrant_api import acknowledged, saying_what_plays
from referee.server.entrant_view import describe_upload
from referee.server.manual import section_html
from referee.server.pages import page
from referee.server.routing import Routes, WebRequest, as_download, as_json, content_policy

routes = Routes()

# JSON may take six bytes for one of text.
MAX_BODY_BYTES = 7 * drafts.MOST_BYTES
_NEAR = timedelta(hours=24)


class _Files(msgspec.Struct):
    files: dict[str, str]
    rest_from: int | None = None


class _Saving(_Files):
    base: int = 0
    tab: Annotated[str, msgspec.Meta(max_length=64)] = ""
    keep_old: bool = False


@routes.add("GET", "/edit", "entrant")
async def editor(request: WebRequest) -> Response:
    fields = await in_thread(section_html, "protocol.md", "Messages")
    response = page(
        request,
        "edit.html",
        samples=python_sample_names(),
        prompts=request.contest.config.prompts,
        usual=DEFAULT_OPPONENTS,
        fields=fields,
    )
    response.headers["Content-Security-Policy"] = content_policy(frames="'self'")
    return response


@routes.add("GET", "/api/draft", "entrant")
async def draft(request: WebRequest) -> Response:
    found = await request.contest.reading.do(lambda accounts: accounts.draft(request.name))
    described = await _describe(request, found)
    if found and found.revision != request.number("known"):
        described |= {"files": found.files, "rest_from": found.rest_from}
    return _as_exact_json(described)


@routes.add("POST", "/api/draft", "entrant")
async def save(request: WebRequest) -> Response:
    asked = await request.body(_Saving, MAX_BODY_BYTES)
    drafts.check_files(asked.files)
    new = Draft(asked.files, asked.rest_from, asked.base, request.person, asked.tab)
    found, is_saved = await request.contest.accounts.do(
        lambda accounts: drafts.save_draft(accounts, request.name, new, asked.base, asked.keep_old)
    )
    return as_json(await _describe(request, found) | {"conflict": not is_saved})


@routes.add("POST", "/api/draft/allowed", "entrant")
async def allowed(request: WebRequest) -> Response:
    """Refuse what a draft with these files would be refused for."""
    drafts.check_files((await request.body(_Files, MAX_BODY_BYTES)).files)
    return as_json({})


@routes.add("GET", "/api/draft/start", "entrant")
async def starting_point(request: WebRequest) -> Response:
    """Return the files of a starter, a version or a kept copy. The draft stays as it is."""
    query, name = request.http.query_params, request.name
    if "version" in query:
        async with _unpacked(request, name, number := request.number("version")) as contents:
            if not contents.files:
                raise Refusal("conflict", "that version has no text file that is small enough to edit here.")
            return _as_exact_json(_Files(contents.files, number if contents.rest else None))
    if "copy" in query:
        copies = await request.contest.reading.do(lambda accounts: accounts.draft_copies(name))
        if (copy := copies.get(request.number("copy"))) is None:
            raise Refusal("absent", "that copy is no longer kept.")
        return _as_exact_json(_Files(copy.files, copy.rest_from))
    languages, _ = _starters(request)
    if (language := query.get("starter")) not in languages:
        raise Refusal("absent", f"this server offers no such starter. It has: {', '.join(languages)}.")
    return _as_exact_json(_Files(await in_thread(drafts.starter_files, language)))


@routes.add("GET", "/api/draft/file", "entrant or host")
async def download(request: WebRequest) -> Response:
    name = request.visitor.name or ""
    if request.visitor.is_host:
        name = request.http.query_params.get("entrant", name)
    found = await request.contest.reading.do(lambda accounts: accounts.draft(name))
    if found is None:
        raise Refusal("absent", "no draft has been saved for this entry.")
    return as_download(
        *await as_upload(request, name, found.files, found.rest_from), "application/octet-stream"
    )


@routes.add("POST", "/api/draft/enter", "entrant")
async def enter(request: WebRequest) -> Response:
    """Upload the files that were sent, which are those that the entrant sees."""
    asked, uploads = await request.body(_Files, MAX_BODY_BYTES), request.contest.uploads
    drafts.check_files(asked.files)
    async with saying_what_plays(request):
        file_name, data = await as_upload(request, request.name, asked.files, asked.rest_from)
        upload = await uploads.receive(request.name, request.person, file_name, io.BytesIO(data))
    return acknowledged(request, upload)


async def as_upload(
    request: WebRequest, name: str, files: dict[str, str], rest_from: int | None
) -> tuple[str, bytes]:
    if rest_from is None:
        return await in_thread(lambda: drafts.packed(drafts.Contents(drafts.with_starter(files), {})))
    async with _unpacked(request, name, rest_from) as contents:
        return await in_thread(drafts.packed, drafts.Contents(files, contents.rest))


async def own_upload(request: WebRequest, name: str, number: int) -> Upload:
    """Return one of the entry's uploads whose files are still kept."""
    uploads, kept = await request.contest.reading.do(
        lambda each: (each.uploads(name), each.kept_contents(name))
    )
    upload = next((each for each in uploads if each.id == number), None)
    if upload is None:
        raise Refusal("absent", f"you have no upload {number}.")
    if upload.sha256 not in kept:
        raise Refusal("absent", f"the files of upload {number} were removed to make room. Choose another.")
    return upload


@contextlib.asynccontextmanager
async def _unpacked(request: WebRequest, name: str, number: int) -> AsyncIterator[drafts.Contents]:
    upload, contest = await own_upload(request, name, number), request.contest
    async with request.server.unpacking, contest.context.with_own_folder() as context:
        data = await contest.accounts.do(lambda accounts: accounts.content(upload))
        bot = await in_thread(unpacked_upload, context.workspace, upload.file_name, data, name)
        yield await in_thread(drafts.read_contents, bot)


def _starters(request: WebRequest) -> tuple[list[str], bool]:
    languages, all_known = request.contest.tries.languages(config := request.contest.config)
    return [drafts.PROMPT, *languages] if config.prompts else languages, all_known


async def _differs(request: WebRequest, draft: Draft, playing: Upload) -> bool:
    try:
        text, rest = await _digests(request, playing.id)
        own_rest = "" if draft.rest_from is None else (await _digests(request, draft.rest_from))[1]
    except BadInput:
        return True
    files = draft.files if own_rest else await in_thread(drafts.with_starter, draft.files)
    return (text, rest) != (drafts.text_digest(files), own_rest)


async def _digests(request: WebRequest, number: int) -> tuple[str, str]:
    known, key = request.server.upload_digests, (request.name, number)
    if key not in known:
        async with _unpacked(request, request.name, number) as contents:
            known[key] = drafts.text_digest(contents.files), await in_thread(contents.rest_digest)
    return known[key]


async def _describe(request: WebRequest, draft: Draft | None) -> dict[str, Any]:
    contest, name = request.contest, request.name

    def read(accounts: Accounts) -> tuple[list[Upload], set[str], dict[int, Draft]]:
        return accounts.uploads(name), accounts.kept_contents(name), accounts.draft_copies(name, False)

    uploads, kept, copies = await contest.reading.do(read)
    playing = next((each for each in reversed(uploads) if each.state == "accepted"), None)
    languages, all_known = _starters(request)
    ladder, now = request.server.page_cache.of("ladder"), datetime.now(UTC)
    revisions = ladder.revisions if ladder else {}
    try:
        deadline, closed = (
            contest.term.deadline_of(contest.term.open_round(contest.config, name, now), name),
            None,
        )
    except Refusal as refusal:
        deadline, closed = None, str(refusal)
    return {
        "revision": draft.revision if draft else 0,
        "saved": draft and draft.saved,
        "saved_by": draft and draft.saved_by,
        "copies": [
            {"id": key, "saved": each.saved, "saved_by": each.saved_by} for key, each in copies.items()
        ],
        "playing": playing and playing.id,
        "differs": not (draft and playing) or await _differs(request, draft, playing),
        "last_upload": describe_upload(request, uploads[-1]) if uploads else None,
        "versions": [
            {"id": each.id, "state": each.state, "received": each.received}
            | {"revision": revisions.get((name, each.digest or ""))}
            for each in reversed(uploads)
            if each.sha256 in kept
        ],
        "deadline": deadline,
        "deadline_is_near": bool(deadline and deadline - now < _NEAR),
        "closed": closed,
        "table_size": contest.table_size,
        "languages": languages,
        "all_languages_known": all_known,
        "tokens": await in_thread(allowance_of, name, contest.config),
        "last_try": next((each.id for each in contest.tries.of(name)), None),
    }


def _as_exact_json(value: object) -> Response:
    """Escape each slash, so that the filter that hides the contest's folder never alters somebody's code."""
    return Response(msgspec.json.encode(value).replace(b"/", b"\\/"), media_type="application/json")
