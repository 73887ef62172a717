"""Sort the files of a download by who sent them."""

import contextlib
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

import msgspec

from referee.cancelling import check_cancelled
from referee.entries.archive import Member, archive_stem, is_archive, is_clutter, listing, unsure_names_note
from referee.entries.languages import language_of
from referee.errors import BadInput
from referee.platform import PLATFORM
from referee.protocol.limits import MIB
from referee.text import printable, shorten

MAX_DOWNLOAD_BYTES = 16 * 1024 * MIB
MAX_DOWNLOAD_FILES = 1_000_000
# How each site names what lies at the top of its download. `text` marks an answer that is not a file.
_CANVAS_END = (
    r"(?P<late>LATE_|late_)?(?P<number>\d+|anon_[A-Za-z0-9]+)_"
    r"(?:(?P<order>\d{1,30})_(?P<file>.+)|(?P<text>text|link)\.html)"
)
_SITES = {
    "Blackboard": re.compile(
        r"[^_]+_(?P<name>.+?)_attempt_(?P<attempt>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|(?P<text>\.txt))",
        re.DOTALL,
    ),
    # A group has the group's id, and those who are in no group have no number.
    "Moodle": re.compile(
        r"(?P<name>.+?)(?:_(?P<number>\d+))?_assignsubmission_(?:file|(?P<text>[a-z]+))(?:_(?P<file>.*))?",
        re.DOTALL,
    ),
    "Canvas": re.compile(r"(?:(?P<name>(?!LATE_|anon_).*?)_)??" + _CANVAS_END, re.DOTALL),
}
# Canvas names a group's files for the group, with one member's id, so "Team_2" looks like user 2.
_NUMBERED_GROUP = re.compile(r"(?P<name>(?:.*?_)??\d+)_" + _CANVAS_END, re.DOTALL)
# With no roster to ask, a short number before two long ones is a group's, unless the last is a year.
_LIKELY_GROUP = re.compile(r"(?:\D*_)?\d\d?_\d{3,}_(?!20\d\d_)\d{3,}_")
# What Moodle and Canvas call everybody under blind marking, before the number.
_NAMELESS = "Participant"
_MAIN_FILES = ("main", "bot", "index", "src")


class KnownNames(Protocol):
    """`KnownNames` settle what the names of a download's files leave open."""

    def is_team(self, name: str) -> bool: ...

    def is_person(self, name: str) -> bool: ...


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
    # Larger for work that was sent later, where the download tells.
    order: int = 0

    @property
    def user_id(self) -> str | None:
        """This is Canvas's id of the person. Moodle's number is not a student's id."""
        return self.number if self.site == "Canvas" and self.number.isdigit() else None

    @property
    def key(self) -> str:
        return f"{self.site} {self.number or self.person}" if self.site else f"folder {self.person}"


class Download(msgspec.Struct):
    senders: list[Sender]
    # What the host should look into.
    notes: list[str]


@contextlib.contextmanager
def open_download(path: Path, known: KnownNames) -> Iterator[Download]:
    if path.is_dir():
        yield _sorted_by_sender(list(_folder_members(path)), known)
    elif path.is_file():
        with listing(path, MAX_DOWNLOAD_BYTES, MAX_DOWNLOAD_FILES) as members:
            download = _sorted_by_sender(members, known)
            if warning := unsure_names_note(path.name, members):
                download.notes.append(warning)
            yield download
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
    name = PLATFORM.true_name(path.relative_to(root).as_posix())
    member = Member(name, "file", details.st_size, content, modified=details.st_mtime)
    if path.is_symlink():
        return member._replace(kind="link", link_target=os.readlink(path))
    return member if path.is_file() else member._replace(kind="folder" if path.is_dir() else "device")


def _sorted_by_sender(members: list[Member], known: KnownNames) -> Download:
    items = _items([m for m in members if m.place.parts and not any(map(is_clutter, m.place.parts))])
    strays: list[str] = []
    while wrapper := _wrapper_among(items, known):
        strays += (name for name in items if name != wrapper)
        items = _items([member for member in items[wrapper] if member.name])
    site = next((site for site in _SITES if _is_from(site, items)), None)
    parts = {
        name: _from_site(site, name, items[name], known) if site else _from_own_name(name, items[name])
        for name in items
    }
    strays += (name for name, part in parts.items() if part is None)
    senders: dict[str, Sender] = {}
    for found in sorted(filter(None, parts.values()), key=lambda part: part.order):
        check_cancelled()
        found.person = " ".join(unicodedata.normalize("NFC", printable(found.person)).split())
        sender = senders.setdefault(found.key, msgspec.structs.replace(found, members=[]))
        if site == "Blackboard" and found.order > sender.order and not found.sent_text:
            # Each attempt is whole, and replaces the one before.
            sender.members = []
        if not found.sent_text:
            sender.members += [member for member in found.members if member.name]
            sender.order = found.order
        sender.late |= found.late
        sender.sent_text |= found.sent_text
        sender.modified = max([sender.modified, *(m.modified for m in found.members if m.kind != "folder")])
    notes = [f"Skipped {printable(name)}: its name does not say whose bot it is." for name in strays]
    if not site:
        notes += _layout_warnings(list(senders.values()), known)
    return Download(list(senders.values()), notes)


def _layout_warnings(senders: list[Sender], known: KnownNames) -> Iterator[str]:
    """Yield a warning where a class may have been taken for one person, or one person for a class."""
    if len(senders) == 1 and not (known.is_person(senders[0].person) or known.is_team(senders[0].person)):
        files = [member.name for member in senders[0].members if language_of(member.name)]
        if len(files) > 1 and not any(map(_is_main, files)):
            yield (
                f"The download holds only the folder {senders[0].person}, so its files were taken for one "
                f"person's bot ({shorten(printable(', '.join(files)), 80)}). If each file is a different "
                "person's bot, remove that entry, unzip the download, and import that folder itself."
            )
    if main := next((sender.person for sender in senders if sender.person.lower() in _MAIN_FILES), None):
        yield (
            f"Each file or folder at the top of the download was taken for a person, even '{main}'. If they "
            "make up one bot, remove those entries, and put the files in a folder with their author's name."
        )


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


def _wrapper_among(items: dict[str, list[Member]], known: KnownNames) -> str | None:
    """Return the only folder, if it holds the class rather than being one person's."""
    entries = [name for name in items if _is_folder(items[name]) or is_archive(name) or language_of(name)]
    if len(entries) != 1 or any(map(_is_named_by_site, items)):
        return None
    inside = _items([member for member in items[entries[0]] if member.name])
    if any(map(_is_main, inside)) or known.is_person(entries[0]) or known.is_team(entries[0]):
        return None
    holds_people = any(_is_folder(inside[name]) or _is_named_by_site(name) for name in inside) or any(
        known.is_person(_stem(name)) or known.is_team(_stem(name)) for name in inside
    )
    return entries[0] if holds_people or sum(map(is_archive, inside)) > 1 else None


def _is_main(name: str) -> bool:
    return PurePosixPath(name).stem.lower() in _MAIN_FILES


def _stem(name: str) -> str:
    return archive_stem(name) if is_archive(name) else PurePosixPath(name).stem


def _is_named_by_site(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _SITES.values())


def _is_from(site: str, items: dict[str, list[Member]]) -> bool:
    """Tell whether the download is from `site`.

    A teacher may have added some files, but one oddly named file does not make a site's download.
    """
    matching = {name for name in items if _SITES[site].fullmatch(name)}
    return len(matching) > sum(_is_folder(items[name]) for name in items.keys() - matching)


def _from_site(site: str, name: str, members: list[Member], known: KnownNames) -> Sender | None:
    if not (match := _SITES[site].fullmatch(name)):
        return None
    if site == "Canvas" and (group := _NUMBERED_GROUP.fullmatch(name)):
        is_likely = _LIKELY_GROUP.match(name) and not known.is_person(match["name"] or "")
        if known.is_team(group["name"]) or is_likely:
            match = group
    parts = match.groupdict("")
    person, number = parts["name"], parts.get("number", "")
    if person in ("", _NAMELESS):
        person = f"{_NAMELESS} {number.removeprefix('anon_')}"
    members = [_inside(parts["file"], member) for member in members]
    order = int(parts.get("order") or parts.get("attempt", "").replace("-", "") or 0)
    return Sender(person, site, number, bool(parts.get("late")), bool(parts["text"]), members, order=order)


def _from_own_name(name: str, members: list[Member]) -> Sender | None:
    if name.startswith((".", "/")):
        return None
    if _is_folder(members):
        return Sender(name, members=members)
    if not (is_archive(name) or language_of(name)):
        return None
    return Sender(_stem(name), members=[_inside(name, member) for member in members])


def _inside(name: str, member: Member) -> Member:
    return member._replace(name="/".join(filter(None, (name, member.name))))
