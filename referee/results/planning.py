"""Write a plan: which bots count, at which tables, and the numbers of their games.

The caller must have begun a transaction. The games of a table that is listed in `benched` stay stored, but
do not count.
"""

import itertools
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from referee.cancelling import check_cancelled
from referee.results.codecs import to_json
from referee.results.history import field_key, inherited_tables, known_revisions
from referee.results.job import MATCH_DEALS
from referee.results.keys import table_label
from referee.results.reader import StoredResults
from referee.results.rows import Setup


def save_setup(db: sqlite3.Connection, setup: Setup) -> None:
    db.execute("REPLACE INTO settings VALUES (1, ?)", (to_json(setup),))


def plan_main_stage(
    db: sqlite3.Connection,
    before: StoredResults | None,
    setup: Setup,
    digests: Mapping[str, str],
    tables: Sequence[Sequence[str]] | None,
    label: str | None,
) -> None:
    assert setup.deals
    if before and before.setup.table_size != setup.table_size:
        # The size may change only while no game is stored, so nothing is lost here.
        for name in ("tables", "matches", "plans", "benched", "finals"):
            db.execute(f"DELETE FROM {name}")
    elif before and before.setup.plan != setup.plan:
        _remember(db, before)
        _stop_counting_fill_ins(db, before, digests)
    ids = enrol(db, before, digests)
    save_setup(db, setup)
    if tables is not None:
        db.execute("UPDATE tables SET planned = 0 WHERE id NOT IN finals")
        planned = _plan_tables(db, (([ids[name] for name in table], label) for table in tables))
        _plan_matches(db, planned, setup.table_size, setup.deals)
    if not (setup.final and setup.final.finalists):
        _stop_counting_final(db)


def plan_final(
    db: sqlite3.Connection,
    results: StoredResults,
    setup: Setup,
    tables: Sequence[Sequence[str]],
    label: str,
    deals: int,
) -> None:
    save_setup(db, setup)
    _stop_counting_final(db)
    bots = {bot.name: bot for bot in results.entrants}
    seated = ([bots[name] for name in table] for table in tables)
    planned = _plan_tables(
        db,
        (
            ([bot.id for bot in table], f"{label} {table_label([(bot.name, bot.revision) for bot in table])}")
            for table in seated
        ),
    )
    db.executemany("INSERT OR IGNORE INTO finals VALUES (?)", zip(planned))
    _plan_matches(db, planned, setup.table_size, deals)


def plan_one_table(db: sqlite3.Connection, bots: list[int], label: str, deals: int) -> int:
    """Plan `deals` deals at one table, beside whatever else is planned, and return its id."""
    (table,) = _plan_tables(db, [(bots, label)])
    _plan_matches(db, [table], len(bots), deals)
    return table


def _remember(db: sqlite3.Connection, results: StoredResults) -> None:
    """Note the plan that is being replaced, in case the same bots come back."""
    tables = [table for table in results.tables.values() if table.stage == "main" and table.counts]
    planned = [table.id for table in tables if table.planned]
    row = (results.setup.plan, field_key(results.entrants), to_json(planned), to_json([t.id for t in tables]))
    db.execute("REPLACE INTO plans VALUES (?, ?, ?, ?)", row)


def _stop_counting_fill_ins(
    db: sqlite3.Connection, results: StoredResults, digests: Mapping[str, str]
) -> None:
    """Stop counting the tables of the new field's bots that it does not inherit."""
    bots = set(known_revisions(results, digests).values())
    inherited = {table.id for table in inherited_tables(results, digests)}
    _count_again(db, inherited)
    for table in results.tables.values():
        if table.id not in inherited and table.stage == "main" and bots.issuperset(table.bots):
            db.execute("INSERT OR IGNORE INTO benched VALUES (?)", (table.id,))


def _count_again(db: sqlite3.Connection, tables: Iterable[int]) -> None:
    benched = {number for (number,) in db.execute("SELECT table_id FROM benched")}
    db.executemany("DELETE FROM benched WHERE table_id = ?", zip(benched.intersection(tables)))


def _stop_counting_final(db: sqlite3.Connection) -> None:
    db.execute("UPDATE tables SET planned = 0 WHERE id IN finals")
    db.execute("INSERT OR IGNORE INTO benched SELECT table_id FROM finals")


def enrol(db: sqlite3.Connection, before: StoredResults | None, digests: Mapping[str, str]) -> dict[str, int]:
    """Make exactly these bots count, and return their ids. Files that played before keep their revision."""
    ids = {name: bot.id for name, bot in known_revisions(before, digests).items()} if before else {}
    for name in sorted(digests.keys() - ids.keys()):
        ids[name] = add_revision(db, name, digests[name], counts=True)
    db.execute("UPDATE bots SET counts = 0")
    db.executemany("UPDATE bots SET counts = 1 WHERE id = ?", zip(ids.values()))
    return ids


def add_revision(db: sqlite3.Connection, name: str, digest: str, counts: bool) -> int:
    """Store a bot's next revision, and return its id."""
    insert = """
        INSERT INTO bots (name, revision, digest, counts)
        SELECT :name, coalesce(max(revision), 0) + 1, :digest, :counts FROM bots WHERE name = :name"""
    return db.execute(insert, {"name": name, "digest": digest, "counts": counts}).lastrowid or 0


def _plan_tables(db: sqlite3.Connection, tables: Iterable[tuple[list[int], str | None]]) -> list[int]:
    """Mark the tables as planned, and return their ids. Each is given as its bots' ids and its label."""
    known = {
        (bots, label): number for number, bots, label in db.execute("SELECT id, bots, label FROM tables")
    }
    planned = []
    for ids, label in tables:
        check_cancelled()
        key = to_json(ids), label
        if key in known:
            planned.append(known[key])
            db.execute("UPDATE tables SET planned = 1 WHERE id = ?", (known[key],))
        else:
            planned.append(
                db.execute("INSERT INTO tables (bots, label, planned) VALUES (?, ?, 1)", key).lastrowid
            )
    _count_again(db, planned)
    return sorted(planned)


def _plan_matches(db: sqlite3.Connection, tables: list[int], size: int, deals: int) -> None:
    """Number the tables' games up to `deals` now, so that no order of play changes them."""
    reached = dict(db.execute("SELECT table_id, max(first_deal + deals) FROM matches GROUP BY 1"))
    number = db.execute("SELECT coalesce(max(first_game + deals), 1) FROM matches").fetchone()[0]
    insert = "INSERT INTO matches (first_game, table_id, shift, first_deal, deals) VALUES (?, ?, ?, ?, ?)"
    for block, table in itertools.product(range(0, deals, MATCH_DEALS), tables):
        check_cancelled()
        start, stop = max(block, reached.get(table, 0)), min(block + MATCH_DEALS, deals)
        if start >= stop:
            continue
        for shift in range(size):
            db.execute(insert, (number, table, shift, start, stop - start))
            number += stop - start
