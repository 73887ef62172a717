"""Open the results database, and turn its failures into errors that name their real cause."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from referee.errors import BadInput, DiskFull, RefereeError
from referee.platform import PLATFORM
from referee.results.codecs import Damaged
from referee.results.location import RESULTS_FILE
from referee.results.schema import FORMAT_VERSION, add_temporary_tables, migrate, version_of
from referee.text import printable, shorten

_FULL = "The disk may be full. Free some space and try again; stored games are safe."
_BUSY = "Another program is writing to it. Close that and try again."
_DENIED = "Check its permissions, the disk's free space and the limit on open files (ulimit -n)."
_FIXES = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: _FULL,
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_LOCKED: _BUSY,
    sqlite3.SQLITE_CANTOPEN: _DENIED,
    sqlite3.SQLITE_READONLY: _DENIED,
    sqlite3.SQLITE_PERM: _DENIED,
    sqlite3.SQLITE_PROTOCOL: (
        "Its locks are held by another program, or do not work, as on a network disk. The file itself may be "
        "sound: close that program, or copy the whole folder to a local disk."
    ),
}
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG)
# These come with no code of their own. A salvage may lose part of the list of tables, though that was whole.
_DAMAGE_WORDS = ("Could not decode to UTF-8", "unsupported file format", "no such table", "no such column")
_CANNOT_WRITE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def connect_to_read(folder: Path, salvage: bool = False) -> sqlite3.Connection | None:
    """Return a connection that sees the results at one moment, or None if nothing has been stored yet.

    With `salvage`, SQLite goes on although the file is shorter than it should be.
    """
    file = folder / RESULTS_FILE
    lenient = ["writable_schema = ON"] if salvage else []
    try:
        connection, version = _connect(file, "mode=rw", lenient, "BEGIN")
    except sqlite3.OperationalError as error:
        if _code(error) not in _CANNOT_WRITE:
            raise
        # SQLite writes an index of its log beside a database even to read it, which a full or read-only
        # disk refuses. No run can be writing there either, so go without locks and keep that index in memory.
        query = f"mode=ro&vfs={PLATFORM.sqlite_without_locks}" if _has_log(file) else "immutable=1"
        connection, version = _connect(file, query, [*lenient, "locking_mode = EXCLUSIVE"], "BEGIN")
    with contextlib.ExitStack() as unless_returned:
        unless_returned.callback(connection.close)
        if not version:
            return None
        add_temporary_tables(connection, version)
        connection.execute("PRAGMA query_only = ON")
        unless_returned.pop_all()
    return connection


def connect_to_write(folder: Path) -> sqlite3.Connection:
    """Return a connection in autocommit mode, after migrating the database to the newest format."""
    connection, version = _connect(folder / RESULTS_FILE, "mode=rwc", [])
    try:
        connection.execute("PRAGMA journal_mode = WAL")
        # A power cut may lose the last games, which are then played again, but cannot tear one.
        connection.execute("PRAGMA synchronous = NORMAL")
        migrate(connection, version)
    except BaseException:
        connection.close()
        raise
    return connection


def check_length(connection: sqlite3.Connection, folder: Path) -> None:
    file = folder / RESULTS_FILE
    page, pages = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_size", "page_count"))
    # The last pages may be in the log alone.
    if not _has_log(file) and os.path.getsize(file) < page * pages:
        raise Damaged("its end has been cut off")


def check_pages(connection: sqlite3.Connection, folder: Path) -> None:
    """Raise `Damaged` unless SQLite's own structures are sound."""
    check_length(connection, folder)
    if (verdict := connection.execute("PRAGMA main.integrity_check(1)").fetchone()[0]) != "ok":
        raise Damaged(" ".join(verdict.split()))


def is_damage(error: BaseException) -> bool:
    return isinstance(error, Damaged) or (
        isinstance(error, sqlite3.Error) and (_code(error) in _DAMAGE or str(error).startswith(_DAMAGE_WORDS))
    )


@contextlib.contextmanager
def explained(folder: Path, name: str = RESULTS_FILE) -> Iterator[None]:
    """Turn the database's failures into errors for the user."""
    file = folder / name
    try:
        yield
    except (sqlite3.Error, Damaged) as error:
        cause = shorten(printable(str(error)), 200)
        if is_damage(error) and name != RESULTS_FILE:
            raise BadInput(f"{file} is damaged: {cause}. Restore it from a copy.") from None
        if is_damage(error):
            raise BadInput(
                f"{file} is damaged: {cause}. Restore it from a copy. To save the games that can still be "
                f"read: referee export {PLATFORM.quote(str(folder))} > games.jsonl",
                {"fresh": "To start again, pass {}, which sets the damaged file aside."},
            ) from None
        if _code(error) not in _FIXES:
            raise
        kind = DiskFull if _FIXES[_code(error)] is _FULL else RefereeError
        raise kind(f"{file}: {cause}. {_FIXES[_code(error)]}") from None


def _connect(file: Path, query: str, pragmas: list[str], begin: str = "") -> tuple[sqlite3.Connection, int]:
    # A run uses its connection from one thread at a time, though not always the same one.
    address = f"{file.absolute().as_uri()}?{query}"
    if not address.startswith("file:///"):
        # SQLite wants the server of a network folder in the path.
        address = address.replace("file://", "file:////", 1)
    connection = sqlite3.connect(address, uri=True, timeout=10, isolation_level=None, check_same_thread=False)
    try:
        try:
            for pragma in (*pragmas, "trusted_schema = OFF", "temp_store = MEMORY", "cell_size_check = ON"):
                connection.execute(f"PRAGMA {pragma}")
            connection.execute(begin)
            version = version_of(connection)
        except UnicodeDecodeError:
            # SQLite's complaint quotes the broken text.
            raise Damaged("its list of tables cannot be read") from None
        if version > FORMAT_VERSION:
            raise BadInput(
                f"{file} was written by a newer referee (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade referee."
            )
    except BaseException:
        connection.close()
        raise
    return connection, version


def _has_log(file: Path) -> bool:
    return os.path.exists(f"{file}-wal") and os.path.getsize(f"{file}-wal") > 0


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
