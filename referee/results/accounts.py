"""Store a server's accounts and uploads, which outlast its ladder's games.

Like results, it must open in every later release: to change it, raise its version and add a migration here.
"""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from referee.errors import BadInput
from referee.results.codecs import Damaged, from_json, to_json
from referee.results.database import explained
from referee.text import name_key

T = TypeVar("T")

ACCOUNTS_FILE = "accounts.sqlite"
_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"refa")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS accounts (
    key TEXT PRIMARY KEY, name TEXT NOT NULL, token_hash TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS uploads (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, state TEXT NOT NULL, json TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS uploads_by_name ON uploads (name);
CREATE TABLE IF NOT EXISTS contents (name TEXT, sha256 TEXT, data BLOB NOT NULL, PRIMARY KEY (name, sha256));
CREATE TABLE IF NOT EXISTS challenges (id INTEGER PRIMARY KEY, name TEXT NOT NULL, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS effort (name TEXT, digest TEXT, json TEXT NOT NULL, PRIMARY KEY (name, digest));
CREATE TABLE IF NOT EXISTS server (id INTEGER PRIMARY KEY CHECK (id = 1), address TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class Upload(msgspec.Struct, kw_only=True):
    id: int = 0
    name: str
    file_name: str
    # When its last byte arrived.
    received: datetime
    size: int
    sha256: str
    state: Literal["queued", "checking", "accepted", "refused"] = "queued"
    # The build's output and the steps of the check.
    report: list[str] = []
    # Both once it is accepted: its digest as an entry, and its size on disk.
    digest: str | None = None
    unpacked_size: int = 0
    # The earlier upload that this one goes back to.
    restores: int | None = None


class LadderChallenge(msgspec.Struct, kw_only=True):
    name: str
    asked: datetime
    opponents: list[str]
    # The ladder's games, which are numbered in a row.
    first_game: int
    games: int
    # Identifies the ladder that they are in.
    ladder: str


class Effort(msgspec.Struct):
    """An `Effort` is what one version of a bot has used on the ladder, in seconds."""

    games: int = 0
    # Its share of the machine, its own thinking included.
    machine: float = 0.0
    thinking: float = 0.0
    slowest: float = 0.0


class Accounts:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        with explained(self._folder, ACCOUNTS_FILE), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def names(self) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM accounts ORDER BY key")]

    def holder(self, token: str) -> str | None:
        rows = self._rows("SELECT name FROM accounts WHERE token_hash = ?", token_hash(token))
        return rows[0][0] if rows else None

    def set_token(self, name: str, token: str) -> str:
        """Replace the account's token, and return the name as the account spells it."""
        statement = """
            INSERT INTO accounts VALUES (?, ?, ?)
            ON CONFLICT (key) DO UPDATE SET token_hash = excluded.token_hash"""
        self._rows(statement, name_key(name), name, token_hash(token))
        spelt: str = self._rows("SELECT name FROM accounts WHERE key = ?", name_key(name))[0][0]
        return spelt

    def add_upload(self, upload: Upload, data: bytes | None) -> None:
        """Store an upload and give it its id. Without `data`, its content is an earlier upload's."""
        with self.transaction():
            if data is not None:
                self._rows(
                    "INSERT OR IGNORE INTO contents VALUES (?, ?, ?)", upload.name, upload.sha256, data
                )
            upload.id = self._rows("SELECT coalesce(max(id), 0) + 1 FROM uploads")[0][0]
            self.save_upload(upload)

    def save_upload(self, upload: Upload) -> None:
        """Store an upload's new state. The content of a refused one is not kept."""
        with self.transaction():
            self._rows(
                "REPLACE INTO uploads VALUES (?, ?, ?, ?)",
                upload.id,
                upload.name,
                upload.state,
                to_json(upload),
            )
            if upload.state == "refused" and not any(
                other.sha256 == upload.sha256 and other.state != "refused"
                for other in self.uploads(upload.name)
            ):
                self._rows("DELETE FROM contents WHERE name = ? AND sha256 = ?", upload.name, upload.sha256)

    def uploads(self, name: str) -> list[Upload]:
        """Return an entry's uploads, oldest first."""
        return self._values(Upload, "SELECT json FROM uploads WHERE name = ? ORDER BY id", name)

    def unchecked_uploads(self) -> list[Upload]:
        return self._values(
            Upload, "SELECT json FROM uploads WHERE state IN ('queued', 'checking') ORDER BY id"
        )

    def latest_uploads(self) -> list[Upload]:
        """Return each entry's latest upload."""
        return self._values(
            Upload, "SELECT json FROM uploads WHERE id IN (SELECT max(id) FROM uploads GROUP BY name)"
        )

    def content(self, upload: Upload) -> bytes:
        rows = self._rows(
            "SELECT data FROM contents WHERE name = ? AND sha256 = ?", upload.name, upload.sha256
        )
        with explained(self._folder, ACCOUNTS_FILE):
            if not rows or hashlib.sha256(rows[0][0]).hexdigest() != upload.sha256:
                raise Damaged(f"upload {upload.id} is not what was received")
        data: bytes = rows[0][0]
        return data

    def add_challenge(self, challenge: LadderChallenge) -> None:
        self._rows("INSERT INTO challenges (name, json) VALUES (?, ?)", challenge.name, to_json(challenge))

    def challenges(self, name: str, most: int) -> list[LadderChallenge]:
        """Return an entry's challenges, newest first."""
        return self._values(
            LadderChallenge, "SELECT json FROM challenges WHERE name = ? ORDER BY id DESC LIMIT ?", name, most
        )

    def effort(self, name: str, digest: str) -> Effort:
        found = self._values(Effort, "SELECT json FROM effort WHERE name = ? AND digest = ?", name, digest)
        return found[0] if found else Effort()

    def save_efforts(self, efforts: Mapping[tuple[str, str], Effort]) -> None:
        with self.transaction():
            for (name, digest), effort in efforts.items():
                self._rows("REPLACE INTO effort VALUES (?, ?, ?)", name, digest, to_json(effort))

    def forget_efforts(self) -> None:
        self._rows("DELETE FROM effort")

    def address(self) -> str | None:
        """Return  where the server last listened."""
        rows = self._rows("SELECT address FROM server")
        return rows[0][0] if rows else None

    def save_address(self, address: str) -> None:
        self._rows("REPLACE INTO server VALUES (1, ?)", address)

    def _rows(self, statement: str, *values: object) -> list[Any]:
        with explained(self._folder, ACCOUNTS_FILE):
            return self._db.execute(statement, values).fetchall()

    def _values(self, kind: type[T], statement: str, *values: object) -> list[T]:
        with explained(self._folder, ACCOUNTS_FILE):
            return [from_json(text, kind, "a row") for (text,) in self._rows(statement, *values)]


def token_hash(token: str) -> str:
    """Hash a token. Tokens are random and long, so a plain hash cannot be reversed by trying them."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@contextlib.contextmanager
def open_accounts(folder: Path) -> Iterator[Accounts]:
    """Open the accounts, which any number of programs may do at once."""
    folder.mkdir(mode=0o700, exist_ok=True)
    with explained(folder, ACCOUNTS_FILE):
        db = sqlite3.connect(
            folder / ACCOUNTS_FILE, timeout=30, isolation_level=None, check_same_thread=False
        )
    with contextlib.closing(db):
        with explained(folder, ACCOUNTS_FILE):
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise BadInput(f"{folder / ACCOUNTS_FILE} was written by a newer referee. Upgrade referee.")
            db.execute("PRAGMA journal_mode = WAL")
            # An upload that has been acknowledged must outlast a power cut.
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA journal_size_limit = 4000000")
            if not version:
                db.executescript(_SCHEMA)
        yield Accounts(db, folder)
