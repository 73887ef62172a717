"""The results database: its format, and opening it with errors that a user can act on.

Every later release must open this format. To change it, raise FORMAT_VERSION, add a migration here, and
keep a fixture of each version under tests/fixtures. docs/results.md describes the tables.
"""

import contextlib
import hashlib
import os
import sqlite3
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from referee.bots.limits import Limits
from referee.bots.snapshot import RESULTS_FILE
from referee.errors import BadInput, RefereeError
from referee.rules.record import Tally
from referee.rules.settings import Rules

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"refe")

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
CREATE TABLE bots (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, revision INTEGER NOT NULL, digest TEXT NOT NULL,
    counts INTEGER NOT NULL, log_bytes INTEGER NOT NULL DEFAULT 0, UNIQUE (name, revision));
CREATE TABLE tables (id INTEGER PRIMARY KEY, bots TEXT NOT NULL, label TEXT, planned INTEGER NOT NULL);
CREATE TABLE matches (
    first_game INTEGER PRIMARY KEY, table_id INTEGER NOT NULL, shift INTEGER NOT NULL,
    first_deal INTEGER NOT NULL, deals INTEGER NOT NULL, played INTEGER NOT NULL DEFAULT 0,
    stopped INTEGER NOT NULL DEFAULT 0, places BLOB NOT NULL DEFAULT x'', tallies BLOB NOT NULL DEFAULT x'');
CREATE TABLE games (number INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE faults (
    game INTEGER NOT NULL, seat INTEGER NOT NULL, bot INTEGER NOT NULL, reason TEXT NOT NULL,
    explanation TEXT NOT NULL, PRIMARY KEY (game, seat));
CREATE INDEX faults_by_bot ON faults (bot, reason, game);
CREATE TABLE logs (
    game INTEGER NOT NULL, seat INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (game, seat));
COMMIT;
"""

TALLY_FIELDS = Tally.__struct_fields__
_TALLY = struct.Struct(f"<{len(TALLY_FIELDS)}I")


class Settings(msgspec.Struct, frozen=True):
    name: str
    seed: str
    table_size: int
    rules: Rules
    limits: Limits
    show_names: bool
    schedule: str = "round-robin"
    # Identifies the schedule and field that the planned tables were chosen for.
    plan: str = ""
    # How many tables those are a sample of; 0 if they are no sample.
    population: int = 0


class Damaged(Exception):
    """The database opens, but what it holds makes no sense."""


def default_results(config: Path) -> Path:
    return config.with_name(f"{config.stem}.results")


def table_label(bots: Sequence[tuple[str, int]]) -> str:
    """What a table's deals are keyed on: its bots' names and revisions."""
    return msgspec.json.encode(sorted(bots)).decode()


def table_key(seed: str, label: str) -> bytes:
    return hashlib.blake2b(
        label.encode(), key=hashlib.sha256(seed.encode()).digest(), digest_size=32
    ).digest()


def pack_tallies(tallies: Sequence[Tally]) -> bytes:
    return b"".join(_TALLY.pack(*msgspec.structs.astuple(tally)) for tally in tallies)


def unpack_tallies(data: bytes) -> list[Tally]:
    return [Tally(*values) for values in _TALLY.iter_unpack(data)]


def connect(folder: Path, create: bool = False) -> sqlite3.Connection:
    """A connection in autocommit mode to a database of a known format, or to an empty one."""
    file = Path(os.path.abspath(folder / RESULTS_FILE))
    # SQLite wants to write beside a database even to read it, unless told that nothing can change.
    frozen = not create and not os.access(folder, os.W_OK) and not os.path.exists(f"{file}-wal")
    query = "immutable=1" if frozen else "mode=rwc" if create else "mode=rw"
    connection = sqlite3.connect(f"{file.as_uri()}?{query}", uri=True, timeout=10, isolation_level=None)
    try:
        connection.execute("PRAGMA trusted_schema = OFF")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise BadInput(
                f"{file} was written by a newer referee (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade referee."
            )
        ours = connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
        if not is_empty(connection) and not (ours and version == FORMAT_VERSION):
            raise Damaged("it is not a referee's database")
    except BaseException:
        connection.close()
        raise
    return connection


def is_empty(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master").fetchone()


@contextlib.contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turns the database's failures into errors for the user."""
    file = folder / RESULTS_FILE
    try:
        yield
    except (sqlite3.Error, Damaged, msgspec.DecodeError, struct.error) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            fix = "The disk may be full. Free some space and run the command again; stored games are safe."
        elif code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            fix = "Another program is writing to it. Close that and run the command again."
        elif code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            fix = "Check its permissions, the disk's free space and the limit on open files (ulimit -n)."
        else:
            raise BadInput(
                f"{file} is damaged: {error}. Restore it from a copy, or start again with "
                "referee tournament --fresh, which sets it aside."
            ) from None
        raise RefereeError(f"{file}: {error}. {fix}") from None
