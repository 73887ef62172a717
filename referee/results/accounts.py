"""Store a contest's people and a server's uploads, which outlast any games.

`account_schema` has its tables and its migrations.
"""

import contextlib
import hashlib
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from referee.errors import BadInput
from referee.results import account_schema
from referee.results.codecs import Damaged, from_json, to_json
from referee.results.database import explained
from referee.results.people import Directory, Entrant, Person

T = TypeVar("T")

ACCOUNTS_FILE = "accounts.sqlite"


class Upload(msgspec.Struct, kw_only=True):
    id: int = 0
    # The entry's.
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
    # The name of the person who sent it, which format 1 did not note.
    sent_by: str | None = None
    # Its content was removed to make room for a later upload.
    dropped: bool = False
    # The round under whose rules it is checked.
    round: str | None = None


class Draft(msgspec.Struct):
    """A `Draft` is what an entry has in the editor."""

    # Text by path.
    files: dict[str, str]
    # The upload whose other files go with it, such as those that are not text.
    rest_from: int | None
    # It rises with each save. A copy has the one that it was made from.
    revision: int
    saved_by: str
    # Identifies the page that saved it.
    tab: str
    saved: datetime | None = None


class Change(msgspec.Struct):
    """A `Change` is something that the host or a member of staff did."""

    when: datetime
    who: str
    what: str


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
    # By the name of a bot that the marks name: whether this version beats it on practice deals.
    beats: dict[str, bool] = {}
    # The steps that it failed when it was checked again for a later round. None until that has been done.
    failed_check: list[str] | None = None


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

    def directory(self) -> Directory:
        # One statement, so that all of it is from one moment.
        rows = self._rows(
            "SELECT 'people', json FROM people UNION ALL SELECT 'entrants', json FROM entrants "
            "UNION ALL SELECT 'directory', json FROM directory"
        )

        def decoded(table: str, kind: type[T]) -> list[T]:
            return [from_json(text, kind, "a row") for name, text in rows if name == table]

        with explained(self._folder, ACCOUNTS_FILE):
            if not (found := decoded("directory", Directory)):
                raise Damaged("its list of people is missing")
            directory = found[0]
            directory.people = {person.id: person for person in decoded("people", Person)}
            directory.entrants = {entrant.id: entrant for entrant in decoded("entrants", Entrant)}
        return directory

    def save_directory(self, directory: Directory) -> None:
        """Store what has changed. The caller read the directory in this same transaction."""
        stored = self.directory()
        for table, old, new in (
            ("people", stored.people, directory.people),
            ("entrants", stored.entrants, directory.entrants),
        ):
            for number in old.keys() - new.keys():
                self._rows(f"DELETE FROM {table} WHERE id = ?", number)
        for person in directory.people.values():
            if person != stored.people.get(person.id):
                self._rows(
                    "REPLACE INTO people VALUES (?, ?, ?)", person.id, person.token_hash, to_json(person)
                )
        for entrant in directory.entrants.values():
            if entrant != stored.entrants.get(entrant.id):
                self._rows("REPLACE INTO entrants VALUES (?, ?)", entrant.id, to_json(entrant))
        if directory != stored:
            rest = msgspec.structs.replace(directory, people={}, entrants={})
            self._rows("REPLACE INTO directory VALUES (1, ?)", to_json(rest))

    def holder(self, token: str) -> tuple[Person, Entrant | None] | None:
        """Return the person whose token this is, and their entrant unless they are staff."""
        query = """
            SELECT json_array(json(people.json), json(entrants.json)) FROM people
            LEFT JOIN entrants ON entrants.id = json_extract(people.json, '$.entrant') WHERE token_hash = ?"""
        found = self._values(tuple[Person, Entrant | None], query, token_hash(token))
        return found[0] if found else None

    def record_change(self, who: str, what: str) -> None:
        change = Change(datetime.now(UTC).replace(microsecond=0), who, what)
        self._rows("INSERT INTO changes (json) VALUES (?)", to_json(change))

    def changes(self, most: int) -> list[Change]:
        """Return the latest changes, newest first."""
        return self._values(Change, "SELECT json FROM changes ORDER BY id DESC LIMIT ?", most)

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
        row = (upload.id, upload.name, upload.state, to_json(upload))
        self._rows("REPLACE INTO uploads VALUES (?, ?, ?, ?)", *row)

    def drop_content(self, name: str, sha256: str) -> None:
        """Remove a content, and mark each of the entry's uploads that had it."""
        with self.transaction():
            for upload in self.uploads(name):
                if upload.sha256 == sha256:
                    self.save_upload(msgspec.structs.replace(upload, dropped=True))
            self._rows("DELETE FROM contents WHERE name = ? AND sha256 = ?", name, sha256)

    def kept_contents(self, name: str) -> set[str]:
        """Return the hash of each of the entry's contents that is stored."""
        return {sha256 for (sha256,) in self._rows("SELECT sha256 FROM contents WHERE name = ?", name)}

    def upload(self, number: int) -> Upload | None:
        found = self._values(Upload, "SELECT json FROM uploads WHERE id = ?", number)
        return found[0] if found else None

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

    def playing_uploads(self) -> list[Upload]:
        """Return each entry's latest accepted upload."""
        query = """
            SELECT json FROM uploads
            WHERE id IN (SELECT max(id) FROM uploads WHERE state = 'accepted' GROUP BY name)"""
        return self._values(Upload, query)

    def content(self, upload: Upload) -> bytes:
        rows = self._rows(
            "SELECT data FROM contents WHERE name = ? AND sha256 = ?", upload.name, upload.sha256
        )
        with explained(self._folder, ACCOUNTS_FILE):
            if not rows or hashlib.sha256(rows[0][0]).hexdigest() != upload.sha256:
                raise Damaged(f"upload {upload.id} is not what was received")
        data: bytes = rows[0][0]
        return data

    def draft(self, name: str) -> Draft | None:
        found = self._values(Draft, "SELECT json FROM drafts WHERE name = ?", name)
        return found[0] if found else None

    def save_draft(self, name: str, draft: Draft) -> None:
        self._rows("REPLACE INTO drafts VALUES (?, ?)", name, to_json(draft))

    def draft_copies(self, name: str, with_files: bool = True) -> dict[int, Draft]:
        """Return the copies that are kept of an entry's draft by their ids, newest first."""
        column = "json" if with_files else "summary"
        query = f"SELECT json_array(id, json({column})) FROM draft_copies WHERE name = ? ORDER BY id DESC"
        return dict(self._values(tuple[int, Draft], query, name))

    def add_draft_copy(self, name: str, copy: Draft, others: Collection[int]) -> None:
        """Add a copy, and remove the entry's earlier ones except for `others`."""
        with self.transaction():
            for number in self.draft_copies(name, with_files=False).keys() - set(others):
                self._rows("DELETE FROM draft_copies WHERE id = ?", number)
            summary = to_json(msgspec.structs.replace(copy, files={}))
            self._rows("INSERT INTO draft_copies VALUES (NULL, ?, ?, ?)", name, summary, to_json(copy))

    def add_challenge(self, challenge: LadderChallenge) -> None:
        self._rows("INSERT INTO challenges (name, json) VALUES (?, ?)", challenge.name, to_json(challenge))

    def challenges(self, name: str, most: int) -> list[LadderChallenge]:
        """Return an entry's challenges, newest first."""
        return self._values(
            LadderChallenge, "SELECT json FROM challenges WHERE name = ? ORDER BY id DESC LIMIT ?", name, most
        )

    def efforts(self, ladder: str, name: str) -> dict[str, Effort]:
        """Return the effort of each of an entry's versions on one ladder, by digest."""
        query = "SELECT json_array(digest, json(json)) FROM efforts WHERE ladder = ? AND name = ?"
        return dict(self._values(tuple[str, Effort], query, ladder, name))

    def save_efforts(self, ladder: str, efforts: Mapping[tuple[str, str], Effort]) -> None:
        with self.transaction():
            for (name, digest), effort in efforts.items():
                self._rows("REPLACE INTO efforts VALUES (?, ?, ?, ?)", ladder, name, digest, to_json(effort))

    def claim_efforts(self, ladder: str) -> None:
        """Give this ladder the efforts that format 1 stored, which named none."""
        self._rows("UPDATE efforts SET ladder = ? WHERE ladder = ''", ladder)

    def address(self) -> str | None:
        """Return where the server last listened."""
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
            version = account_schema.version_of(db)
            if version > account_schema.VERSION:
                raise BadInput(f"{folder / ACCOUNTS_FILE} was written by a newer referee. Upgrade referee.")
            db.execute("PRAGMA journal_mode = WAL")
            # An upload that has been acknowledged must outlast a power cut.
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA journal_size_limit = 4000000")
            if version < account_schema.VERSION:
                account_schema.migrate(db)
        yield Accounts(db, folder)
