"""Sort the files of a download by who sent them."""

import contextlib
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec

from referee.cancelling import check_cancelled
from referee.entries.archive import Member, archive_stem, is_archive, is_clutter, listing
from referee.entries.languages import language_of
from referee.errors import BadInput
from referee.protocol.limits import MIB
from referee.text import printable

MAX_DOWNLOAD_BYTES = 16 * 1024 * MIB
MAX_DOWNLOAD_FILES = 1_000_000
# How each site names what lies at the top of its download. `text` marks an answer that is not a file.
_SITES = {
    "Moodle": re.compile(
        r"(?P<name>.+?)_(?P<number>\d+)_assignsubmission_(?:file|(?P<text>[a-z]+))(?:_(?P<file>.*))?",
        re.DOTALL,
    ),
    "Canvas": re.compile(
        r"(?:(?P<name>(?!LATE_|anon_).*?)_)??(?P<late>LATE_|late_)?(?P<number>\d+|anon_[A-Za-z0-9]+)_"
        r"(?:(?P<order>\d{1,30})_(?P<file>.+)|(?P<text>text|link)\.html)",
        re.DOTALL,
    ),
}
# What both sites call everybody under blind marking, before the number.
_NAMELESS = "Participant"


class Sender(msgspec.Struct):
    person: str
    # Empty where the download is just a folder for each person.
    site: str = ""
    number: str = ""
    late: bool = False
    sent_text: bool = False
    # Named as the person named them, and in the order in which they were sent, where that is known.
    members: list[Member] = []
    # The time of the newest of them, in seconds since 1970.
    modified: float = 0.0

    @property
    def key(self) -> str:
        return f"{self.site} {self.number}" if self.site else f"folder {self.person}"


class Download(msgspec.Struct):
    senders: list[Sender]
    # The names of what is nobody's.
    strays: list[str]


@contextlib.contextmanager
def open_download(path: Path) -> Iterator[Download]:
    if path.is_dir():
        yield _sorted_by_sender(list(_folder_members(path)))
    elif path.is_file():
        with listing(path, MAX_DOWNLOAD_BYTES, MAX_DOWNLOAD_FILES) as members:
            yield _sorted_by_sender(members)
    else:
        raise BadInput(f"{path}: no such file or folder. Name the download's zip, or its unzipped folder.")


def _folder_members(root: Path) -> Iterator[Member]:
    waiting, count = [root], 0
    while waiting:
        folder = waiting.pop()
        try:
            paths = sorted(path for path in folder.iterdir() if not is_clutter(path.name))
            yield from (_as_member(path, root) for path in paths)
            waiting += [path for path in paths if path.is_dir() and not path.is_symlink()]
        except OSError:
            if folder == root:
                raise
            # Opening this fails in turn, and so only for the one whose folder it is.
            yield Member(str(folder.relative_to(root) / "*"), "file", 0, _opener(folder / "*"))
            continue
        if (count := count + len(paths)) > MAX_DOWNLOAD_FILES:
            raise BadInput(f"{root} holds over {MAX_DOWNLOAD_FILES:,} files. Name the download's own folder.")


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def _as_member(path: Path, root: Path) -> Member:
    check_cancelled()
    details, content = path.lstat(), _opener(path)
    member = Member(str(path.relative_to(root)), "file", details.st_size, content, modified=details.st_mtime)
    if path.is_symlink():
        return member._replace(kind="link", link_target=os.readlink(path))
    return member if path.is_file() else member._replace(kind="folder" if path.is_dir() else "device")


def _sorted_by_sender(members: list[Member]) -> Download:
    items = _items([m for m in members if m.place.parts and not any(map(is_clutter, m.place.parts))])
    strays: list[str] = []
    while wrapper := _wrapper_among(items):
        strays += (printable(name) for name in items if name != wrapper)
        items = _items([member for member in items[wrapper] if member.name])
    site = next((site for site in _SITES if _is_from(site, items)), None)
    senders: dict[str, Sender] = {}
    for name in sorted(items, key=_order_sent):
        check_cancelled()
        found = _from_site(site, name, items[name]) if site else _from_own_name(name, items[name])
        if found is None:
            strays.append(printable(name))
            continue
        found.person = " ".join(unicodedata.normalize("NFC", printable(found.person)).split())
        sender = senders.setdefault(found.key, msgspec.structs.replace(found, members=[]))
        sender.members += [member for member in found.members if member.name and not found.sent_text]
        sender.late |= found.late
        sender.sent_text |= found.sent_text
        sender.modified = max([sender.modified, *(m.modified for m in found.members if m.kind != "folder")])
    return Download(list(senders.values()), strays)


def _items(members: list[Member]) -> dict[str, list[Member]]:
    """Return what lies at the top, each item with its members named from within it.

    The item itself has no name.
    """
    items: dict[str, list[Member]] = {}
    for member in members:
        check_cancelled()
        top, *rest = member.place.parts
        items.setdefault(top, []).append(member._replace(name="/".join(rest)))
    return items


def _is_folder(members: list[Member]) -> bool:
    return any(member.name or member.kind == "folder" for member in members)


def _wrapper_among(items: dict[str, list[Member]]) -> str | None:
    """Return  the only folder, if it holds the class rather than being one person's."""
    entries = [name for name in items if _is_folder(items[name]) or is_archive(name) or language_of(name)]
    if len(entries) != 1 or any(map(_is_named_by_site, items)):
        return None
    inside = _items([member for member in items[entries[0]] if member.name])
    if any(PurePosixPath(name).stem.lower() in ("main", "bot", "index", "src") for name in inside):
        return None
    holds_people = any(_is_folder(inside[name]) or _is_named_by_site(name) for name in inside)
    return entries[0] if holds_people or sum(map(is_archive, inside)) > 1 else None


def _is_named_by_site(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _SITES.values())


def _is_from(site: str, items: dict[str, list[Member]]) -> bool:
    """Tell whether the download is from `site`.

    A teacher may have added some files, but one oddly named file does not make a site's download.
    """
    matching = {name for name in items if _SITES[site].fullmatch(name)}
    return len(matching) > sum(_is_folder(items[name]) for name in items.keys() - matching)


def _order_sent(name: str) -> int:
    match = _SITES["Canvas"].fullmatch(name)
    return int((match and match["order"]) or 0)


def _from_site(site: str, name: str, members: list[Member]) -> Sender | None:
    if not (match := _SITES[site].fullmatch(name)):
        return None
    parts, number = match.groupdict(), match["number"].removeprefix("anon_")
    person = f"{_NAMELESS} {number}" if parts["name"] in (None, "", _NAMELESS) else parts["name"]
    members = [_inside(parts["file"] or "", member) for member in members]
    return Sender(person, site, match["number"], bool(parts.get("late")), bool(parts["text"]), members)


def _from_own_name(name: str, members: list[Member]) -> Sender | None:
    if name.startswith((".", "/")):
        return None
    if _is_folder(members):
        return Sender(name, members=members)
    if not (is_archive(name) or language_of(name)):
        return None
    person = archive_stem(name) if is_archive(name) else PurePosixPath(name).stem
    return Sender(person, members=[_inside(name, member) for member in members])


def _inside(name: str, member: Member) -> Member:
    return member._replace(name="/".join(filter(None, (name, member.name))))
