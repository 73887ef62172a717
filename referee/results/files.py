"""Store and read the files of each revision. Equal contents are stored once, compressed."""

import hashlib
import os
import sqlite3
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import msgspec

from referee.cancelling import check_cancelled
from referee.platform import PLATFORM
from referee.protocol.limits import MAX_BOT_BYTES, MIB
from referee.results.codecs import Damaged, from_row
from referee.results.reader import StoredResults
from referee.results.rows import Bot


class StoredFile(msgspec.Struct):
    """A `StoredFile` is a file or a link. With neither `data` nor `link`, it is a folder."""

    path: PurePosixPath
    data: bytes | None
    link: str | None


def keep_files(db: sqlite3.Connection, bot: int, folder: Path) -> None:
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            check_cancelled()
            link = _as_stored(path.readlink()) if path.is_symlink() else None
            sha256 = _keep_content(db, path.read_bytes()) if link is None and path.is_file() else None
            row = (bot, _as_stored(path.relative_to(folder)), link, sha256)
            db.execute("INSERT INTO files VALUES (?, ?, ?, ?)", row)


def stored_files(results: StoredResults, bot: Bot) -> Iterator[StoredFile]:
    """Yield the revision's files in order of path, so that a folder comes before what it holds."""
    what, folders = f"a file of {bot.name}", {PurePosixPath()}
    query = """
        SELECT path, link, sha256, data FROM files LEFT JOIN contents USING (sha256)
        WHERE bot = ? ORDER BY path"""
    for row in results.db.execute(query, (bot.id,)):
        check_cancelled()
        name, link, sha256, packed = from_row(row, tuple[bytes, bytes | None, str | None, bytes | None], what)
        path = PurePosixPath(_from_stored(name))
        # Results may come from anybody, so no file may lead outside, or through a link.
        if path.parent not in folders or path.name in ("", "..") or b"\0" in name + (link or b""):
            raise Damaged(f"{what} has an impossible path")
        if link is None and sha256 is None:
            folders.add(path)
        data = None if sha256 is None else _unpacked(packed, sha256, what)
        yield StoredFile(path, data, None if link is None else _from_stored(link))


def write_files(results: StoredResults, bot: Bot, folder: Path) -> int:
    """Write the revision's files into an empty `folder`, and return how many there are."""
    count = 0
    links: dict[Path, str] = {}
    names = PLATFORM.disk_names(str(file.path) for file in stored_files(results, bot))
    for file in stored_files(results, bot):
        target = folder / names[str(file.path)]
        if file.link is not None:
            links[target] = file.link
        elif file.data is None:
            target.mkdir()
            continue
        else:
            with target.open("xb") as stream:
                stream.write(file.data)
            # Every file was executable in the snapshot that played.
            target.chmod(0o755)
        count += 1
    # Last, because a system without links needs the files that they lead to.
    for place, link in links.items():
        PLATFORM.link(place, link, folder)
    return count


def _as_stored(path: Path) -> bytes:
    return os.fsencode(PLATFORM.true_name(path.as_posix()))


def _from_stored(path: bytes) -> str:
    # Windows itself would refuse a name from Linux that is not UTF-8.
    return path.decode(sys.getfilesystemencoding(), "surrogateescape")


def _keep_content(db: sqlite3.Connection, data: bytes) -> str:
    sha256 = hashlib.sha256(data).hexdigest()
    if not db.execute("SELECT 1 FROM contents WHERE sha256 = ?", (sha256,)).fetchone():
        packer, parts = zlib.compressobj(1), []
        for start in range(0, len(data), MIB):
            check_cancelled()
            parts.append(packer.compress(data[start : start + MIB]))
        db.execute("INSERT INTO contents VALUES (?, ?)", (sha256, b"".join([*parts, packer.flush()])))
    return sha256


def _unpacked(packed: bytes | None, sha256: str, what: str) -> bytes:
    try:
        # Converted from UTF-16, a file may be half as large again as the limit.
        data = zlib.decompressobj().decompress(packed or b"", 2 * MAX_BOT_BYTES)
    except zlib.error:
        raise Damaged(f"{what} cannot be unpacked") from None
    if hashlib.sha256(data).hexdigest() != sha256:
        raise Damaged(f"{what} is not what was stored")
    return data
