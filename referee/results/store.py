"""Write results. Only one `Store` at a time may write to a folder.

A match's games, logs, faults and running totals are written in one transaction, and only in deal order.
So whenever the referee is killed, each game is either wholly stored, once, or not at all.
"""

import contextlib
import functools
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from referee.protocol.faults import Explanation
from referee.protocol.limits import MIB, TIMEOUTS_IN_A_ROW
from referee.results.codecs import Damaged, pack_tallies, to_json, unpack_tallies
from referee.results.database import connect_to_write, explained
from referee.results.files import keep_files
from referee.results.history import known_revisions
from referee.results.job import Batch, MatchJob
from referee.results.keys import table_key
from referee.results.marking import Marking
from referee.results.planning import enrol, plan_final, plan_main_stage, plan_one_table, save_setup
from referee.results.reader import StoredResults, read_if_any, results_if_any
from referee.results.rows import Bot, Provenance, Register, Setup, Stage, Table
from referee.results.verify import check_before_writing

# The most that is kept of the logs, the notes and the details of forfeits, for each revision of a bot.
LOG_BYTES_PER_BOT = 32 * MIB


class Store:
    """A `Store` writes plans and games. Only the modules of this package may use its `db`."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.db = connection
        self.folder = folder
        self._over_log_cap: set[int] = set()

    def read(self) -> StoredResults:
        return StoredResults(self.db, self.folder)

    def read_if_any(self) -> StoredResults | None:
        return read_if_any(self.db, self.folder)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block in a transaction. One that begins inside another is a part of it."""
        if self.db.in_transaction:
            yield
            return
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    def plan(
        self,
        setup: Setup,
        digests: Mapping[str, str],
        tables: Sequence[Sequence[str]] | None,
        label: str | None = None,
        register: Register | None = None,
    ) -> None:
        """Make exactly these bots count, by name, and plan `setup.deals` deals at these tables of them.

        With no `tables`, the plan is the same as the stored one.
        """
        with self.transaction():
            plan_main_stage(self.db, self.read_if_any(), setup, digests, tables, label)
            self.db.execute("DELETE FROM register")
            if register:
                self.db.execute("INSERT INTO register VALUES (1, ?)", (to_json(register),))

    def plan_final(self, setup: Setup, tables: Sequence[Sequence[str]], label: str, deals: int) -> None:
        """Make exactly these the final's tables, with `deals` deals. `label` keeps its deals its own."""
        with self.transaction():
            plan_final(self.db, self.read(), setup, tables, label, deals)

    def enrol(self, setup: Setup, digests: Mapping[str, str]) -> dict[str, Bot]:
        """Make exactly these bots count, for results whose tables are planned by `plan_table`."""
        with self.transaction():
            enrol(self.db, self.read_if_any(), digests)
            # An earlier table may seat a bot that no longer counts.
            self.db.execute("UPDATE tables SET planned = 0")
            save_setup(self.db, setup)
            return known_revisions(self.read(), digests)

    def plan_table(self, bots: Sequence[Bot], label: str, deals: int) -> tuple[Table, list[MatchJob]]:
        """Plan one table's deals up to `deals`, and return it with those of them that are not stored."""
        with self.transaction():
            number = plan_one_table(self.db, [bot.id for bot in bots], label, deals)
        jobs = [job for job, _ in self.missing(only=number) if job.start < deals]
        return Table(number, list(bots), label, planned=True, counts=True), jobs

    def places(self, table: Table, deals: int) -> bytes:
        """Return each position's place in each stored game of the table's first `deals` deals."""
        query = "SELECT first_deal, places FROM matches WHERE table_id = ? AND first_deal < ?"
        rows = self.db.execute(query, (table.id, deals))
        return b"".join(places[: (deals - first) * len(table.bots)] for first, places in rows)

    def save_marking(self, marking: Marking) -> None:
        self.db.execute("REPLACE INTO marking VALUES (1, ?)", (to_json(marking),))

    def table_count(self) -> int:
        """Return how many tables are planned for the main stage."""
        count: int = self.db.execute(
            "SELECT count(*) FROM tables WHERE planned AND id NOT IN finals"
        ).fetchone()[0]
        return count

    def final_deals(self) -> int:
        """Return how many deals have been planned for each of the final's tables."""
        query = """
            SELECT coalesce(max(first_deal + deals), 0) FROM matches JOIN tables ON id = table_id
            WHERE planned AND id IN finals"""
        deals: int = self.db.execute(query).fetchone()[0]
        return deals

    def save_setup(self, setup: Setup) -> None:
        save_setup(self.db, setup)

    def keep_revision(self, bot: Bot, provenance: Provenance, files: Path) -> None:
        """Store the folder `files` as this revision's, unless it has some already."""
        with self.transaction():
            if not self.db.execute("SELECT 1 FROM revisions WHERE bot = ?", (bot.id,)).fetchone():
                keep_files(self.db, bot.id, files)
            self.db.execute("REPLACE INTO revisions VALUES (?, ?)", (bot.id, to_json(provenance)))

    def progress(self, stage: Stage = "main") -> tuple[int, int]:
        """Return how many of the stage's planned games are stored, and how many are planned."""
        query = """
            SELECT total(min(played, :deals - first_deal)), total(min(deals, :deals - first_deal))
            FROM matches JOIN tables ON id = table_id
            WHERE planned AND first_deal < :deals AND (id IN finals) = :final"""
        stored, planned = self.db.execute(query, _stage_values(self.read().setup, stage)).fetchone()
        return int(stored), int(planned)

    def missing(
        self, stage: Stage = "main", trace: bool = False, only: int | None = None
    ) -> Iterator[tuple[MatchJob, Table]]:
        """Yield the rest of each unfinished match in order of game number, or only those of one table."""
        results = self.read()
        setup = results.setup
        query = """
            SELECT first_game, table_id, shift, first_deal, played, min(first_deal + deals, :deals) AS stop
            FROM matches CROSS JOIN tables ON id = table_id
            WHERE first_game > :after AND planned AND first_deal + played < stop AND (id IN finals) = :final
                AND id = coalesce(:only, id)
            ORDER BY first_game LIMIT 1"""
        match = 0
        while row := self.db.execute(
            query, {"after": match, "only": only} | _stage_values(setup, stage)
        ).fetchone():
            match, table_id, shift, first_deal, played, stop = row
            table = results.tables[table_id]
            job = MatchJob(
                match=match,
                bots=[bot.name for bot in table.bots],
                key=table_key(setup.seed, table.label),
                shift=shift,
                start=first_deal + played,
                stop=stop,
                rules=setup.rules,
                limits=setup.limits,
                show_names=setup.show_names,
                timeouts=[self._timeouts_in_a_row(bot.id, match, played) for bot in table.bots],
                trace=trace,
            )
            yield job, table

    def add(self, batch: Batch, table: Table) -> tuple[int, list[Bot]]:
        """Store a batch. Return its first game's number, and the bots whose logs have just become full."""
        capped = set(self._over_log_cap)
        with self.transaction():
            query = "SELECT first_deal, played, places, tallies FROM matches WHERE first_game = ?"
            first_deal, played, places, packed = self.db.execute(query, (batch.match,)).fetchone()
            if batch.start != first_deal + played:
                raise Damaged(f"the match that starts at game {batch.match} was changed during the run")
            first: int = batch.match + played
            self.db.executemany("INSERT INTO games VALUES (?, ?)", enumerate(batch.records, first))
            self.db.execute(
                "INSERT INTO releases VALUES (?, ?) "
                "ON CONFLICT (version) DO UPDATE SET games = games + excluded.games",
                (_own_version(), len(batch.records)),
            )
            tallies = batch.tallies
            if packed:
                tallies = [old + new for old, new in zip(unpack_tallies(packed), tallies, strict=True)]
            self.db.execute(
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
            for deal, seats in batch.starts.items():
                start = (first + deal - batch.start, sum(1 << seat for seat in seats))
                self.db.execute("INSERT INTO starts VALUES (?, ?)", start)
            for fault in batch.faults:
                bot, why = table.bots[fault.position].id, fault.explanation
                text = to_json(why)
                # The first of each kind is always kept whole, for the faults table.
                if not self._fits_in_log(bot, text) and self._has_forfeited(bot, why.reason):
                    text = to_json(Explanation(why.reason, why.problem))
                row = (first + fault.deal - batch.start, fault.seat, bot, why.reason, text)
                self.db.execute("INSERT INTO faults VALUES (?, ?, ?, ?, ?)", row)
            for log in batch.logs:
                if self._fits_in_log(table.bots[log.position].id, log.text):
                    game = first + log.deal - batch.start
                    self.db.execute("INSERT INTO logs VALUES (?, ?, ?)", (game, log.seat, log.text))
            for notes in batch.notes:
                text = to_json(notes.by_turn)
                if self._fits_in_log(table.bots[notes.position].id, text):
                    game = first + notes.deal - batch.start
                    self.db.execute("INSERT INTO notes VALUES (?, ?, ?)", (game, notes.seat, text))
            for used in batch.usage:
                game, bot = first + used.deal - batch.start, table.bots[used.position].id
                self.db.execute(
                    "INSERT INTO usage VALUES (?, ?, ?, ?)", (game, used.seat, bot, to_json(used.usage))
                )
        return first, [bot for bot in table.bots if bot.id in self._over_log_cap - capped]

    def _fits_in_log(self, bot: int, text: str) -> bool:
        update = "UPDATE bots SET log_bytes = log_bytes + :size WHERE id = :bot AND log_bytes + :size <= :cap"
        if self.db.execute(
            update, {"size": len(text.encode()), "bot": bot, "cap": LOG_BYTES_PER_BOT}
        ).rowcount:
            return True
        self._over_log_cap.add(bot)
        return False

    def _has_forfeited(self, bot: int, reason: str) -> bool:
        query = "SELECT 1 FROM faults WHERE bot = ? AND reason = ?"
        return bool(self.db.execute(query, (bot, reason)).fetchone())

    def _timeouts_in_a_row(self, bot: int, match: int, played: int) -> int:
        query = "SELECT 1 FROM faults WHERE bot = ? AND reason = 'timeout' AND game = ?"
        count = 0
        while count < min(played, TIMEOUTS_IN_A_ROW):
            if not self.db.execute(query, (bot, match + played - 1 - count)).fetchone():
                break
            count += 1
        return count


@functools.cache
def _own_version() -> str:
    # This import is slow, and only a run that stores a game needs it.
    from importlib.metadata import version

    return version("referee")


def _stage_values(setup: Setup, stage: Stage) -> dict[str, int]:
    return {"deals": setup.deals_of(stage), "final": stage == "final"}


@contextlib.contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Open a folder's results for writing. An older format is checked, and then migrated.

    The caller must hold `lock_results`.
    """
    with results_if_any(folder) as stored:
        if stored:
            check_before_writing(stored)
    with explained(folder), contextlib.closing(connect_to_write(folder)) as connection:
        yield Store(connection, folder)
