"""The one writer of a results folder.

A match's games, logs, faults and running totals are written in one transaction, and only in deal order.
So whenever the referee is killed, each game is either wholly stored, once, or not at all.
"""

import contextlib
import fcntl
import itertools
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from referee.bots.faults import Explanation
from referee.bots.limits import MIB
from referee.bots.snapshot import RESULTS_FILE
from referee.errors import BadInput, RefereeError
from referee.match.job import MATCH_DEALS, Batch, MatchJob
from referee.match.lineup import TIMEOUTS_IN_A_ROW
from referee.tournament.database import (
    SCHEMA,
    Damaged,
    Settings,
    connect,
    explained,
    is_empty,
    pack_tallies,
    table_key,
    unpack_tallies,
)
from referee.tournament.results import Results, Table

# For each revision of a bot: its logs and the wire details of its forfeits.
LOG_BYTES_PER_BOT = 32 * MIB
# Larger databases would take seconds to check at each start; `referee verify` checks any size.
_CHECKED_BYTES = 64 * MIB


class Store:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._db = connection
        self.folder = folder
        self.bots_over_log_cap: set[int] = set()

    def read(self) -> Results:
        return Results(self._db, self.folder)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def save_settings(self, settings: Settings) -> None:
        self._db.execute("REPLACE INTO settings VALUES (1, ?)", (msgspec.json.encode(settings).decode(),))

    def enrol(self, digests: Mapping[str, str]) -> dict[str, int]:
        """Make exactly these bots count, by name. Returns the revision of each one that has changed."""
        changed = {}
        self._db.execute("UPDATE bots SET counts = 0")
        for name, digest in sorted(digests.items()):
            query = "SELECT revision, digest FROM bots WHERE name = ? ORDER BY revision DESC LIMIT 1"
            revision, stored_digest = self._db.execute(query, (name,)).fetchone() or (0, None)
            if stored_digest == digest:
                self._db.execute(
                    "UPDATE bots SET counts = 1 WHERE name = ? AND revision = ?", (name, revision)
                )
                continue
            insert = "INSERT INTO bots (name, revision, digest, counts) VALUES (?, ?, ?, 1)"
            self._db.execute(insert, (name, revision + 1, digest))
            if revision:
                changed[name] = revision + 1
        return changed

    def plan_tables(self, tables: Sequence[Sequence[str]], label: str | None = None) -> None:
        """Make exactly these tables of enrolled bots the planned ones."""
        ids = dict(self._db.execute("SELECT name, id FROM bots WHERE counts"))
        known = dict(self._db.execute("SELECT bots, id FROM tables"))
        self._db.execute("UPDATE tables SET planned = 0")
        for table in tables:
            bots = msgspec.json.encode([ids[name] for name in table]).decode()
            if bots in known:
                self._db.execute("UPDATE tables SET planned = 1 WHERE id = ?", (known[bots],))
            else:
                self._db.execute("INSERT INTO tables (bots, label, planned) VALUES (?, ?, 1)", (bots, label))

    def plan_matches(self, size: int, deals: int) -> None:
        """Number the games of every planned table up to `deals` now, so no order of play changes them."""
        reached = dict(self._db.execute("SELECT table_id, max(first_deal + deals) FROM matches GROUP BY 1"))
        number = self._db.execute("SELECT coalesce(max(first_game + deals), 1) FROM matches").fetchone()[0]
        insert = "INSERT INTO matches (first_game, table_id, shift, first_deal, deals) VALUES (?, ?, ?, ?, ?)"
        tables = [row[0] for row in self._db.execute("SELECT id FROM tables WHERE planned ORDER BY id")]
        for block, table in itertools.product(range(0, deals, MATCH_DEALS), tables):
            start, stop = max(block, reached.get(table, 0)), min(block + MATCH_DEALS, deals)
            for shift in range(size if start < stop else 0):
                self._db.execute(insert, (number, table, shift, start, stop - start))
                number += stop - start

    def progress(self, deals: int) -> tuple[int, int]:
        """How many planned games are stored, and how many there are."""
        query = """
            SELECT total(min(played, :deals - first_deal)), total(min(deals, :deals - first_deal))
            FROM matches JOIN tables ON id = table_id WHERE planned AND first_deal < :deals"""
        stored, planned = self._db.execute(query, {"deals": deals}).fetchone()
        return int(stored), int(planned)

    def missing(self, deals: int, trace: bool = False) -> Iterator[tuple[MatchJob, Table]]:
        """The rest of each unfinished match, in order of game number."""
        results = self.read()
        settings = results.settings
        query = """
            SELECT first_game, table_id, shift, first_deal, played, min(first_deal + deals, :deals) AS stop
            FROM matches CROSS JOIN tables ON id = table_id
            WHERE first_game > :after AND planned AND first_deal + played < stop
            ORDER BY first_game LIMIT 1"""
        match = 0
        while row := self._db.execute(query, {"after": match, "deals": deals}).fetchone():
            match, table_id, shift, first_deal, played, stop = row
            table = results.tables[table_id]
            job = MatchJob(
                match=match,
                bots=[bot.name for bot in table.bots],
                key=table_key(settings.seed, table.label),
                shift=shift,
                start=first_deal + played,
                stop=stop,
                rules=settings.rules,
                limits=settings.limits,
                show_names=settings.show_names,
                timeouts=[self._timeouts_in_a_row(bot.id, match, played) for bot in table.bots],
                trace=trace,
            )
            yield job, table

    def add(self, batch: Batch, table: Table) -> int:
        """Store a batch, and return the number of its first game."""
        with self.transaction():
            query = "SELECT first_deal, played, places, tallies FROM matches WHERE first_game = ?"
            first_deal, played, places, packed = self._db.execute(query, (batch.match,)).fetchone()
            if batch.start != first_deal + played:
                raise Damaged(f"the match that starts at game {batch.match} was changed during the run")
            first: int = batch.match + played
            self._db.executemany("INSERT INTO games VALUES (?, ?)", enumerate(batch.records, first))
            tallies = batch.tallies
            if packed:
                tallies = [old + new for old, new in zip(unpack_tallies(packed), tallies, strict=True)]
            self._db.execute(
                "UPDATE matches SET played = played + ?, stopped = stopped + ?, places = ?, tallies = ? "
                "WHERE first_game = ?",
                (
                    len(batch.records),
                    batch.stopped,
                    places + batch.places,
                    pack_tallies(tallies),
                    batch.match,
                ),
            )
            for fault in batch.faults:
                bot, why = table.bots[fault.position].id, fault.explanation
                text = msgspec.json.encode(why).decode()
                # The first of each kind is always kept whole, for the faults table.
                if not self._fits_in_log(bot, text) and self._has_forfeited(bot, why.reason):
                    text = msgspec.json.encode(Explanation(why.reason, why.problem)).decode()
                row = (first + fault.deal - batch.start, fault.seat, bot, why.reason, text)
                self._db.execute("INSERT INTO faults VALUES (?, ?, ?, ?, ?)", row)
            for log in batch.logs:
                if self._fits_in_log(table.bots[log.position].id, log.text):
                    game = first + log.deal - batch.start
                    self._db.execute("INSERT INTO logs VALUES (?, ?, ?)", (game, log.seat, log.text))
        return first

    def _fits_in_log(self, bot: int, text: str) -> bool:
        update = "UPDATE bots SET log_bytes = log_bytes + :size WHERE id = :bot AND log_bytes + :size <= :cap"
        if self._db.execute(
            update, {"size": len(text.encode()), "bot": bot, "cap": LOG_BYTES_PER_BOT}
        ).rowcount:
            return True
        self.bots_over_log_cap.add(bot)
        return False

    def _has_forfeited(self, bot: int, reason: str) -> bool:
        query = "SELECT 1 FROM faults WHERE bot = ? AND reason = ?"
        return bool(self._db.execute(query, (bot, reason)).fetchone())

    def _timeouts_in_a_row(self, bot: int, match: int, played: int) -> int:
        query = "SELECT 1 FROM faults WHERE bot = ? AND reason = 'timeout' AND game = ?"
        count = 0
        while count < min(played, TIMEOUTS_IN_A_ROW):
            if not self._db.execute(query, (bot, match + played - 1 - count)).fetchone():
                break
            count += 1
        return count


@contextlib.contextmanager
def lock_results(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and keep other writers out. The kernel frees the lock on any exit."""
    try:
        # Private, because the database holds the seed.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise BadInput(
            f"{folder} cannot hold results ({error.strerror}). Choose a folder with --results."
        ) from None
    with (folder / f"{RESULTS_FILE}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RefereeError(
                f"another referee is already running on {folder}. Wait for it, or choose another folder with "
                "--results. referee standings works meanwhile."
            ) from None
        yield


def set_aside(folder: Path) -> Path | None:
    """Move the locked folder's results into a new folder inside it, which is returned."""
    if not (folder / RESULTS_FILE).exists():
        return None
    aside = next(path for n in itertools.count(1) if not os.path.lexists(path := folder / f"old-{n}"))
    aside.mkdir(mode=0o700)
    for name in (RESULTS_FILE, f"{RESULTS_FILE}-wal", f"{RESULTS_FILE}-shm"):
        with contextlib.suppress(FileNotFoundError):
            (folder / name).rename(aside / name)
    return aside


@contextlib.contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The caller holds `lock_results`."""
    with explained(folder), contextlib.closing(connect(folder, create=True)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        # A power cut may lose the last games, which are then played again, but cannot tear one.
        connection.execute("PRAGMA synchronous = NORMAL")
        if is_empty(connection):
            connection.executescript(SCHEMA)
        elif (folder / RESULTS_FILE).stat().st_size < _CHECKED_BYTES:
            check_integrity(connection)
        yield Store(connection, folder)


def check_integrity(connection: sqlite3.Connection) -> None:
    if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise Damaged(" ".join(verdict.split()))
