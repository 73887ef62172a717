"""Keep each paid answer until its game is stored, and count the tokens that have been spent.

This is a database of its own, because a ladder, tries and a tournament all write to it at the same time.
"""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from referee.results.database import explained

ANSWERS_FILE = "answers.sqlite"
_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS answers (
    game BLOB NOT NULL, request BLOB NOT NULL, json BLOB NOT NULL, PRIMARY KEY (game, request));
CREATE TABLE IF NOT EXISTS spent (
    provider TEXT NOT NULL, entrant TEXT NOT NULL, tokens INTEGER NOT NULL, PRIMARY KEY (provider, entrant));
"""


class Answers:
    """`Answers` belong to one results folder, or are only in memory. Any thread may use them."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._turn = folder or Path(), threading.Lock()
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with explained(self._folder, ANSWERS_FILE):
            file = folder / ANSWERS_FILE if folder else ":memory:"
            self._db = sqlite3.connect(file, timeout=10, check_same_thread=False)
            try:
                self._db.executescript(_SETUP)
            except BaseException:
                self._db.close()
                raise

    def of_game(self, game: bytes) -> dict[bytes, bytes]:
        with self._transaction() as db:
            return dict(db.execute("SELECT request, json FROM answers WHERE game = ?", (game,)))

    def keep(self, game: bytes, answers: Mapping[bytes, bytes]) -> None:
        with self._transaction() as db:
            db.executemany("REPLACE INTO answers VALUES (?, ?, ?)", [(game, *row) for row in answers.items()])

    def forget(self, game: bytes) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM answers WHERE game = ?", (game,))

    def spend(self, provider: str, entrant: str | None, tokens: int) -> None:
        with self._transaction() as db:
            db.execute(
                "INSERT INTO spent VALUES (?, ?, ?) "
                "ON CONFLICT (provider, entrant) DO UPDATE SET tokens = tokens + excluded.tokens",
                (provider, entrant or "", tokens),
            )

    def spent(self, provider: str | None = None, entrant: str | None = None) -> int:
        """Return the tokens that have been spent at `provider`, or by `entrant`."""
        query = "SELECT total(tokens) FROM spent WHERE provider = ? OR entrant = ?"
        with self._transaction() as db:
            return int(db.execute(query, (provider, entrant)).fetchone()[0])

    def close(self) -> None:
        self._db.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._turn, explained(self._folder, ANSWERS_FILE), self._db:
            yield self._db


def tokens_spent(folder: Path, provider: str | None = None, entrant: str | None = None) -> int:
    """Return what `Answers.spent` would for these results, without making any file."""
    if not (folder / ANSWERS_FILE).exists():
        return 0
    with contextlib.closing(Answers(folder)) as answers:
        return answers.spent(provider, entrant)
