"""Unpack a stranger's zip or tarball, or refuse it."""

import contextlib
import functools
import importlib
import os
import shutil
import stat
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Literal, NamedTuple, cast

from referee.cancelling import check_cancelled
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MAX_BOT_BYTES, MAX_BOT_FILES, MIB
from referee.results.location import RESULTS_FILE
from referee.text import printable, shorten

# A folder that holds one of these is no part of a bot.
FOREIGN_MARKS = (RESULTS_FILE, "pyvenv.cfg")
# Folders that builds and installers make again. They are left out of a bot that passes a limit with them.
REMADE = frozenset({"node_modules", "target", "build", "obj", ".gradle", ".vs", "cmake-build-debug"})

_CLUTTER = frozenset(
    {".git", ".hg", ".svn", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".cache"}
    | {".ipynb_checkpoints", "__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}
)
_SUFFIXES = (
    ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".tar.zst", ".rar", ".7z"
)  # fmt: skip
# By first bytes, since browsers and people rename archives. A Python may lack the last two modules.
_DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_UNREAD_FORMATS = {b"Rar!": "RAR", b"7z\xbc\xaf": "7-Zip", b"\x28\xb5\x2f\xfd": "Zstandard"}
_UTF8_FLAG = 0x800
_MAX_DEPTH = 32
# What is left out of a tarball must still be read, up to this many times the limits.
_READ_FACTOR = 8


class Member(NamedTuple):
    """A `Member` is one file, folder or link in an archive."""

    name: str
    kind: Literal["file", "folder", "link", "device", "oddly compressed"]
    size: int
    open: Callable[[], IO[bytes]]
    # The name as the zip format's own rule reads it, if that garbles it.
    garbled: str = ""
    link_target: str = ""
    # In seconds since 1970.
    modified: float = 0.0
    # The zip does not say in which encoding the name is, and it is not UTF-8.
    is_name_unsure: bool = False

    @property
    def place(self) -> PurePosixPath:
        return PurePosixPath(self.name.replace("\\", "/"))


class Unpacked(NamedTuple):
    """`Unpacked` says where the unpacked files differ from what the archive lists."""

    # The garbled form of each file's or folder's name that was mended.
    garbled: dict[str, str]
    # Where the system allows no links: each copy that stands in for one, and the file that it leads to.
    stand_ins: dict[Path, Path]


class _Refused(Exception):
    """`_Refused` carries the reason why an archive may not be unpacked."""


def is_clutter(name: str) -> bool:
    return name in _CLUTTER or name.startswith("._")


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Return whether the name is an archive's, even of a kind that `unpack` refuses, such as .rar."""
    return os.fspath(path).lower().endswith(_SUFFIXES)


def archive_stem(name: str) -> str:
    return next((name[: -len(suffix)] for suffix in _SUFFIXES if name.lower().endswith(suffix)), name)


def unsure_names_note(title: str, members: list[Member]) -> str | None:
    """Return a warning if the names in a zip may have been read in the wrong encoding."""
    name = next((member.name for member in members if member.is_name_unsure), None)
    return name and (
        f"{printable(title)} does not say how its names are encoded, so referee assumed US English (code "
        f"page 437). If '{shorten(printable(name), 80)}' looks wrong, unzip it on a computer that has the "
        "same language as the one that made it, and import the unzipped files."
    )


def unpack(
    archive: Path, target: Path, max_bytes: int = MAX_BOT_BYTES, max_files: int = MAX_BOT_FILES
) -> Unpacked:
    """Unpack into the new folder `target`, less clutter and foreign folders, or raise `BrokenBot`.

    Links that are made lead to something within `target`.
    """
    with listing(archive, max_bytes, max_files) as members:
        return extract(members, target, archive.name, max_bytes, max_files)


@contextlib.contextmanager
def listing(archive: Path, max_bytes: int, max_files: int) -> Iterator[list[Member]]:
    """Give all that the archive holds, unchecked, or raise `BrokenBot` if it cannot be read."""
    with _refusing(archive.name):
        if archive.stat().st_size > max_bytes:
            raise _too_large(max_bytes)
        with _listed(archive, max_bytes * _READ_FACTOR, max_files * _READ_FACTOR) as members:
            yield members


def extract(
    members: list[Member],
    target: Path,
    title: str,
    max_bytes: int = MAX_BOT_BYTES,
    max_files: int = MAX_BOT_FILES,
) -> Unpacked:
    """Unpack some of an archive's members as `unpack` does. An error message calls them `title`."""
    target.mkdir()
    try:
        with _refusing(title):
            members = _wanted(members)
            if len(members) > max_files or sum(member.size for member in members) > max_bytes:
                members = [member for member in members if REMADE.isdisjoint(member.place.parent.parts)]
            if len(members) > max_files:
                raise _too_many(max_files)
            # No reader yields more than a member declares, so the declared sizes are a true bound.
            if sum(member.size for member in members) > max_bytes:
                raise _too_large(max_bytes)
            for member in members:
                _refuse_unsafe(member)
            stand_ins = _extract(members, target)
    except BrokenBot:
        shutil.rmtree(target)
        raise
    garbled = {
        mended: old
        for member in members
        for mended, old in zip(member.place.parts, PurePosixPath(member.garbled).parts, strict=False)
    }
    return Unpacked(garbled, stand_ins)


@contextlib.contextmanager
def _refusing(title: str) -> Iterator[None]:
    try:
        yield
        return
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        problem = "holds two things of one name. Zip the bot's folder again."
    except _Refused as refusal:
        problem = f"is refused: {refusal}"
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        problem = (
            f"is not a readable archive ({shorten(printable(str(error)), 100)}). "
            "Zip the bot's folder again, without a password."
        )
    raise BrokenBot(f"{printable(title)} {problem}")


def unwrapped(folder: Path) -> Path:
    """Return the innermost folder, going down for as long as a folder holds nothing but one other."""
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir() and not inside[0].is_symlink():
        folder = inside[0]
    return folder


@contextlib.contextmanager
def _listed(archive: Path, max_bytes: int, max_members: int) -> Iterator[list[Member]]:
    with archive.open("rb") as file:
        head = file.read(512)
        file.seek(0)
        for magic, kind in _UNREAD_FORMATS.items():
            if head.startswith(magic):
                raise _Refused(f"referee cannot unpack {kind} archives. Hand in a zip of the bot's folder.")
        module = next((name for magic, name in _DECOMPRESSORS.items() if head.startswith(magic)), None)
        if module or (head[257:262] == b"ustar" and not head.startswith(b"PK\3\4")):
            with _tar_members(file, module, max_bytes, max_members) as members:
                yield members
            return
        with zipfile.ZipFile(file) as zipped:
            if len(zipped.infolist()) > max_members:
                raise _too_many(max_members // _READ_FACTOR)
            yield [_zip_member(zipped, info) for info in zipped.infolist()]


def _zip_member(zipped: zipfile.ZipFile, info: zipfile.ZipInfo) -> Member:
    check_cancelled()
    member = Member(info.filename, "file", info.file_size, functools.partial(zipped.open, info))
    member = member._replace(modified=time.mktime((*info.date_time, 0, 0, -1)))
    # Info-ZIP and macOS write UTF-8 without saying so, and macOS splits off the accents.
    if not info.flag_bits & _UTF8_FLAG and not info.filename.isascii():
        try:
            name = unicodedata.normalize("NFC", info.filename.encode("cp437").decode())
            member = member._replace(name=name, garbled=info.filename.replace("\\", "/"))
        except UnicodeError:
            member = member._replace(is_name_unsure=info.filename == info.orig_filename)
    mode = stat.S_IFMT(info.external_attr >> 16)
    if info.filename.endswith(("/", "\\")):
        return member._replace(kind="folder")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # The other decompressors cannot be told to stop at the declared size.
        return member._replace(kind="oddly compressed")
    if mode == stat.S_IFLNK:
        with member.open() as content:
            return member._replace(kind="link", link_target=os.fsdecode(content.read(1024)))
    return member if mode in (0, stat.S_IFREG, stat.S_IFDIR) else member._replace(kind="device")


@contextlib.contextmanager
def _tar_members(
    file: IO[bytes], module: str | None, max_bytes: int, max_members: int
) -> Iterator[list[Member]]:
    import tarfile

    try:
        stream = importlib.import_module(module).open(file) if module else file
    except ImportError:
        raise _Refused(
            f"this Python has no {module} module to unpack it with. Hand in a zip or a .tar.gz."
        ) from None
    metered = _MeteredStream(stream, max_bytes)
    try:
        with stream, tarfile.open(fileobj=cast(IO[bytes], metered), mode="r:", encoding="utf-8") as tar:
            members = []
            for info in tar:
                if info.size < 0:
                    raise ValueError("a size is negative")
                content = cast(Callable[[], IO[bytes]], functools.partial(tar.extractfile, info))
                member = Member(info.name, "folder" if info.isdir() else "file", info.size, content)
                member = member._replace(modified=info.mtime)
                if info.issym():
                    member = member._replace(kind="link", link_target=info.linkname)
                elif info.islnk():
                    to_top = "../" * (len(member.place.parts) - 1)
                    member = member._replace(kind="link", link_target=to_top + info.linkname)
                elif not (info.isdir() or info.isfile()):
                    member = member._replace(kind="device")
                members.append(member)
                if len(members) > max_members:
                    raise _too_many(max_members // _READ_FACTOR)
            metered.finish_listing()
            yield members
    except (tarfile.TarError, IndexError) as error:
        raise ValueError(error) from None


class _MeteredStream:
    """A `_MeteredStream` limits a tarball's length and its headers, which tarfile would read whole."""

    def __init__(self, stream: IO[bytes], max_bytes: int) -> None:
        self._stream = stream
        self._max_bytes = max_bytes
        self._header_bytes: float = max_bytes // _READ_FACTOR
        self.tell = stream.tell

    def finish_listing(self) -> None:
        self._header_bytes = float("inf")
        # The checksum comes at the very end.
        self.seek(self._max_bytes + 1)

    def read(self, size: int) -> bytes:
        self._header_bytes -= size
        if not 0 <= size <= MIB or self._header_bytes < 0:
            raise ValueError("its headers are too long")
        return self._next(size)

    def seek(self, position: int) -> None:
        if position < self.tell():
            self._stream.seek(0)
        while self.tell() < position and self._next(min(MIB, position - self.tell())):
            pass

    def _next(self, size: int) -> bytes:
        check_cancelled()
        try:
            data = self._stream.read(size)
        except Exception as error:
            # Each decompressor has its own kind of error.
            raise ValueError(error) from None
        if self.tell() > self._max_bytes:
            raise _too_large(self._max_bytes // _READ_FACTOR)
        return data


def _wanted(members: list[Member]) -> list[Member]:
    members = [m for m in members if m.kind != "folder" and not any(map(is_clutter, m.place.parts))]
    # As with a folder, the top itself is never foreign.
    top = len(os.path.commonprefix([member.place.parent.parts for member in members]))  # noqa: RUF071
    foreign = {member.place.parent.parts for member in members if member.place.name in FOREIGN_MARKS}

    def is_foreign(parts: tuple[str, ...]) -> bool:
        return any(parts[:depth] in foreign for depth in range(top + 1, min(len(parts), _MAX_DEPTH)))

    return [member for member in members if not is_foreign(member.place.parts)]


def _refuse_unsafe(member: Member) -> None:
    place = member.place
    if place.is_absolute() or ".." in place.parts or member.name[1:2] == ":":
        raise _unsafe(member, "would unpack outside its folder")
    if len(place.parts) > _MAX_DEPTH or any(len(os.fsencode(part)) > 255 for part in place.parts):
        raise _unsafe(member, "has too long a path")
    if member.kind == "device":
        raise _unsafe(member, "is a device or a pipe")
    if member.kind == "oddly compressed":
        raise _unsafe(member, "uses an unusual kind of compression")


def _extract(members: list[Member], target: Path) -> dict[Path, Path]:
    names = PLATFORM.disk_names(str(member.place) for member in members)

    def on_disk(member: Member) -> Path:
        return target / names[str(member.place)]

    for member in members:
        check_cancelled()
        on_disk(member).parent.mkdir(parents=True, exist_ok=True)
        if member.kind == "file":
            with member.open() as source, on_disk(member).open("xb") as copy:
                while chunk := source.read(MIB):
                    check_cancelled()
                    copy.write(chunk)
    # Last, so that nothing is written through one.
    links = [member for member in members if member.kind == "link"]
    for link in links:
        PLATFORM.link(on_disk(link), link.link_target[:1024] or "/", target)
    stand_ins: dict[Path, Path] = {}
    for link in links:
        check_cancelled()
        place = on_disk(link)
        if not os.path.lexists(place):
            raise _unsafe(link, "is a link that cannot be made on this system")
        if not (os.path.exists(place) and Path(os.path.realpath(place)).is_relative_to(target.resolve())):
            raise _unsafe(link, "is a link to something that is not in the archive")
        if not place.is_symlink():
            real = Path(os.path.normpath(place.parent / PLATFORM.disk_name(link.link_target)))
            stand_ins[place] = stand_ins.get(real, real)
    return stand_ins


def _unsafe(member: Member, problem: str) -> _Refused:
    return _Refused(f"'{shorten(printable(member.name), 100)}' {problem}. Zip just the bot's plain files.")


def _too_large(max_bytes: int) -> _Refused:
    return _Refused(f"it is over the limit of {max_bytes // MIB:,} MiB. Leave out what is not needed.")


def _too_many(max_files: int) -> _Refused:
    return _Refused(f"it is over the limit of {max_files:,} files. Leave out what is not needed.")
