"""Unpacks a stranger's zip, or refuses it."""

import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MAX_BOT_BYTES, MAX_BOT_FILES, MIB
from referee.text import printable, shorten

_CLUTTER = frozenset(
    {".git", ".hg", ".svn", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".cache"}
    | {".ipynb_checkpoints", "__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}
)
_MAX_DEPTH = 32


def is_clutter(name: str) -> bool:
    return name in _CLUTTER or name.startswith("._")


def unzip(archive: Path, target: Path) -> Path:
    """Unpack into the new folder `target`, and return the folder that is left inside any wrapping ones."""
    try:
        if archive.stat().st_size > MAX_BOT_BYTES:
            raise _too_large(archive)
        with zipfile.ZipFile(archive) as zipped:
            members = zipped.infolist()
            # zipfile never yields more than a member declares, so the declared sizes are a true bound.
            if len(members) > MAX_BOT_FILES or sum(member.file_size for member in members) > MAX_BOT_BYTES:
                raise _too_large(archive)
            places = [_safe_place(archive, member) for member in members]
            target.mkdir()
            for member, place in zip(members, places, strict=True):
                if not (member.filename.endswith(("/", "\\")) or any(map(is_clutter, place.parts))):
                    _extract(zipped, member, target / place)
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise BrokenBot(f"{archive.name} holds two things of one name. Zip the bot's folder again.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise BrokenBot(
            f"{archive.name} is not a readable zip ({shorten(printable(str(error)), 100)}). "
            "Zip the bot's folder again, without a password."
        ) from None
    while len(inside := list(target.iterdir())) == 1 and inside[0].is_dir():
        target = inside[0]
    return target


def _safe_place(archive: Path, member: zipfile.ZipInfo) -> PurePosixPath:
    place = PurePosixPath(member.filename.replace("\\", "/"))
    problem = None
    if place.is_absolute() or ".." in place.parts or member.filename[1:2] == ":":
        problem = "would unpack outside its folder"
    elif stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        problem = "is a link or a device"
    elif len(place.parts) > _MAX_DEPTH or any(len(part.encode()) > 200 for part in place.parts):
        problem = "has too long a path"
    elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # The other decompressors cannot be told to stop at the declared size.
        problem = "uses an unusual kind of compression"
    if problem:
        name = shorten(printable(member.filename), 100)
        raise BrokenBot(f"{archive.name} is refused: '{name}' {problem}. Zip just the bot's plain files.")
    return place


def _extract(zipped: zipfile.ZipFile, member: zipfile.ZipInfo, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with zipped.open(member) as source, file.open("xb") as copy:
        while chunk := source.read(MIB):
            copy.write(chunk)


def _too_large(archive: Path) -> BrokenBot:
    return BrokenBot(
        f"{archive.name} is refused: it passes the limit of {MAX_BOT_BYTES // MIB} MiB or "
        f"{MAX_BOT_FILES:,} files. Leave out what the bot does not need."
    )
