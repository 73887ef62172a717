"""Keep each entry's draft, and turn drafts into uploads and back."""

import functools
import hashlib
import io
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

import msgspec

from referee.entries.archive import is_archive, is_clutter
from referee.entries.model_bot import PROMPT_SUFFIX
from referee.entries.source import samples_folder
from referee.errors import BadInput
from referee.live.refusal import Refusal
from referee.results.accounts import Accounts, Draft
from referee.runtime.language_table import LANGUAGES
from referee.text import printable, shorten

MOST_FILES = 100
MOST_BYTES = 512 * 1024
MOST_COPIES = 10
_PATH_BYTES = 200
_DEEPEST = 10
_DECISIONS = (re.compile("choose_?cards", re.IGNORECASE), re.compile("should_?call", re.IGNORECASE))
# A whole bot has to answer each message with its id, and a strategy never sees one.
_WHOLE_BOT = re.compile(r"\bid\b", re.IGNORECASE)
# Stands among the languages where a contest takes prompts.
PROMPT = "prompt"
_FIRST_PROMPT = """Play every card that you hold of the required rank.
If you hold none, play one other card.
Call only when you are sure that a claim is false, or when it is somebody's last cards.
"""


class Contents(msgspec.Struct):
    """`Contents` are a bot's files by their paths: those that can be edited, and the rest."""

    files: dict[str, str]
    rest: dict[str, Path]

    def rest_digest(self) -> str:
        digest = hashlib.sha256()
        for place, file in sorted(self.rest.items()):
            digest.update(os.fsencode(place) + b"\0" + hashlib.sha256(file.read_bytes()).digest())
        return digest.hexdigest() if self.rest else ""


def check_files(files: Mapping[str, str]) -> None:
    """Raise unless the files fit in a draft, and each path stays inside the draft's folder."""
    if not files:
        raise BadInput("there are no files. Send at least one, as its path and its text.")
    if len(files) > MOST_FILES or sum(len(text.encode()) for text in files.values()) > MOST_BYTES:
        raise Refusal(
            "too large",
            f"a draft may have {MOST_FILES} files and {MOST_BYTES // 1024} KiB of text. "
            "Remove some, or upload a larger bot as a zip.",
        )
    for path in files:
        if not _is_plain(path):
            raise BadInput(
                f"'{shorten(printable(path), 80)}' cannot be the name of a file in a draft. "
                "Choose a short name such as helper.py or src/cards.rs."
            )
        if folder := next((str(each) for each in PurePosixPath(path).parents if str(each) in files), None):
            raise BadInput(f"'{folder}' is both a file and a folder. Rename one of them.")


def save_draft(accounts: Accounts, name: str, draft: Draft, base: int, keep_old: bool) -> tuple[Draft, bool]:
    """Save a draft that was made from revision `base`. Return the entry's draft, and whether it is this one.

    If another tab has changed the entry's draft since `base`, that stays, and this one is kept as a copy.
    """
    draft.saved = datetime.now(UTC).replace(microsecond=0)
    with accounts.transaction():
        old = accounts.draft(name)
        if old and (old.files, old.rest_from) == (draft.files, draft.rest_from):
            return old, True
        # A tab whose last save went unanswered does not know its own revision.
        if old and old.revision != base and old.tab != draft.tab:
            _keep_copy(accounts, name, draft, while_typing=True)
            return old, False
        if old and keep_old:
            _keep_copy(accounts, name, old, while_typing=False)
        draft.revision = old.revision + 1 if old else 1
        accounts.save_draft(name, draft)
    return draft, True


def _keep_copy(accounts: Accounts, name: str, draft: Draft, while_typing: bool) -> None:
    """Keep a copy. Each save of a tab that goes on typing replaces that tab's last copy."""
    # Somebody who looks through the starters would otherwise push their own work out of the copies.
    if draft.files in _starters():
        return
    tab = draft.tab if while_typing else ""
    others = [
        number
        for number, copy in accounts.draft_copies(name).items()
        if (copy.files, copy.rest_from) != (draft.files, draft.rest_from)
        and not (tab and (copy.tab, copy.revision) == (tab, draft.revision))
    ]
    accounts.add_draft_copy(name, msgspec.structs.replace(draft, tab=tab), others[: MOST_COPIES - 1])


def starter_files(language: str) -> dict[str, str]:
    if language == PROMPT:
        return {f"strategy{PROMPT_SUFFIX}": _FIRST_PROMPT}
    return read_contents(samples_folder() / "starters" / language).files


@functools.cache
def _starters() -> list[dict[str, str]]:
    return [starter_files(language.name) for language in LANGUAGES if language.has_starter]


def with_starter(files: dict[str, str]) -> dict[str, str]:
    """Add the rest of a starter if the only file is its strategy, whatever that is now called."""
    (path, text), *others = files.items()
    if others or _WHOLE_BOT.search(text) or not all(each.search(text) for each in _DECISIONS):
        return files
    starters = samples_folder() / "starters"
    for file in starters.rglob("[sS]trategy.*"):
        if file.suffix == PurePosixPath(path).suffix.lower():
            language, *place = file.relative_to(starters).parts
            return starter_files(language) | {"/".join(place): text}
    return files


def whole_upload(file_name: str, data: bytes) -> tuple[str, bytes]:
    """Return an upload's name and bytes, which become a zip of the whole starter if it is only a strategy."""
    if len(data) <= MOST_BYTES:
        files = with_starter({file_name: data.decode(errors="surrogateescape")})
        if len(files) > 1:
            return f"{file_name} with its starter.zip", packed(Contents(files, {}))[1]
    return file_name, data


def read_contents(bot: Path) -> Contents:
    """Read a bot's file or folder. If not all of its text fits in a draft, the files nearest the top do."""
    contents, room = Contents({}, {}), MOST_BYTES // 2
    for place, file in _files_in(bot):
        fits = len(contents.files) < MOST_FILES and file.stat().st_size <= room and _is_plain(place)
        text = _as_text(file.read_bytes()) if fits and not is_archive(place) else None
        if text is None:
            contents.rest[place] = file
        else:
            contents.files[place] = text
            room -= len(text.encode())
    return contents


def packed(contents: Contents) -> tuple[str, bytes]:
    """Return the name and the bytes of an upload: the only file as it is, or else a zip."""
    (path, text), *others = contents.files.items()
    if not (others or contents.rest or "/" in path or is_archive(path)):
        return path, text.encode()
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path, text in sorted(contents.files.items()):
            # With no time in it, the same draft always makes the same bytes.
            member = zipfile.ZipInfo(f"draft/{path}")
            member.external_attr = (0o100755 if text.startswith("#!") else 0o100644) << 16
            archive.writestr(member, text.encode(errors="surrogateescape"), zipfile.ZIP_DEFLATED)
        for path in sorted(contents.rest.keys() - contents.files.keys()):
            archive.write(contents.rest[path], f"draft/{path}")
    return "draft.zip", data.getvalue()


def text_digest(files: Mapping[str, str]) -> str:
    """Return a digest that ignores what an upload loses: line endings, and a folder round everything."""
    top = os.path.commonpath([os.path.dirname(path) for path in files] or [""])
    plain = {path[len(top) :].lstrip("/"): _with_unix_lines(text) for path, text in files.items()}
    return hashlib.sha256(msgspec.json.encode(plain, order="sorted")).hexdigest()


def _files_in(bot: Path) -> Iterator[tuple[str, Path]]:
    if bot.is_file():
        yield bot.name, bot
    for file in sorted(bot.rglob("*"), key=lambda file: (len(file.parts), file)):
        place = file.relative_to(bot)
        is_inside = file.is_file() and file.resolve().is_relative_to(bot.resolve())
        if is_inside and not any(map(is_clutter, place.parts)):
            yield place.as_posix(), file


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else _with_unix_lines(data.decode())
    except UnicodeDecodeError:
        return None


def _with_unix_lines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _is_plain(path: str) -> bool:
    parts = path.split("/")
    if printable(path) != path or len(path.encode()) > _PATH_BYTES or len(parts) > _DEEPEST:
        return False
    is_odd = any(not part.strip(". ") or is_clutter(part) for part in parts)
    return not (is_odd or "\\" in path or ":" in path)
