"""Write a ladder, whose bots come and go, and whose tables are planned one at a time and played once."""

import secrets
import sqlite3
from collections.abc import Collection, Mapping, Sequence

import msgspec

from referee.results.codecs import from_json, to_json
from referee.results.history import known_revisions
from referee.results.job import MatchJob
from referee.results.keys import table_key
from referee.results.planning import add_revision, enrol, save_setup
from referee.results.rows import CHALLENGE, LADDER, Bot, Setup, Table
from referee.results.store import Store
from referee.rules.seating import seating

# Fitting takes the cube of the number of revisions, so the games of older ones than these stop counting.
MOST_RETIRED = 600
# Of each bot, this many of the latest versions keep their files and logs.
KEPT_VERSIONS = 5


def enrol_ladder(
    store: Store, setup: Setup, digests: Mapping[str, str], guests: Mapping[str, str], barred: Collection[str]
) -> dict[str, Bot]:
    """Make only the bots of `digests` count, and return them and the `guests` by name.

    Guests may sit at unrated tables. No game of any revision of a `barred` name counts.
    """
    db, everyone = store.db, {**guests, **digests}
    with store.transaction():
        ids = enrol(db, store.read_if_any(), everyone)
        db.executemany(
            "UPDATE bots SET counts = 0 WHERE id = ?", [(ids[name],) for name in everyone.keys() - digests]
        )
        save_setup(db, setup)
        results = store.read()
        retired = sorted(
            bot.id for bot in results.bots.values() if not bot.counts and bot.id not in ids.values()
        )
        out = {*retired[:-MOST_RETIRED], *(bot.id for bot in results.bots.values() if bot.name in barred)}
        db.execute("DELETE FROM benched")
        for number, seated, label in db.execute("SELECT id, bots, label FROM tables").fetchall():
            if str(label).startswith(CHALLENGE) or not out.isdisjoint(
                from_json(seated, list[int], "a table")
            ):
                db.execute("INSERT INTO benched VALUES (?)", (number,))
        return known_revisions(results, everyone)


def free_old_versions(store: Store, current: Collection[Bot]) -> None:
    """Delete the files and logs of each bot's older versions, and the games that no longer inform a rating.

    A server keeps the uploads themselves with its accounts.
    """
    db, bots, in_use = store.db, store.read().bots.values(), {bot.id for bot in current}
    newest = {bot.name: bot.revision for bot in bots}
    old = {bot.id for bot in bots if bot.revision <= newest[bot.name] - KEPT_VERSIONS} - in_use
    old &= {bot for (bot,) in db.execute("SELECT bot FROM revisions")}
    if not old:
        return
    forgotten = set(sorted(bot.id for bot in bots if bot.id not in in_use)[:-MOST_RETIRED])
    for name in ("revisions", "files"):
        db.executemany(f"DELETE FROM {name} WHERE bot = ?", zip(old))
    db.execute("DELETE FROM contents WHERE sha256 NOT IN (SELECT sha256 FROM files WHERE sha256 NOT NULL)")
    db.executemany("UPDATE bots SET log_bytes = 0 WHERE id = ?", zip(old))
    seated = {
        number: from_json(ids, list[int], "a table")
        for number, ids in db.execute("SELECT id, bots FROM tables")
    }
    query = "SELECT first_game, table_id, shift, first_deal, played FROM matches ORDER BY first_game"
    matches = db.execute(query).fetchall()
    for first, table, shift, first_deal, played in matches:
        # The last match stays, since the next one's games are numbered after it.
        if first != matches[-1][0] and not forgotten.isdisjoint(seated[table]):
            _delete_match(db, first, played)
        elif not old.isdisjoint(seated[table]):
            for game in range(played):
                positions = seating(len(seated[table]), first_deal + game, shift)
                seats = [
                    (first + game, seat) for seat, at in enumerate(positions) if seated[table][at] in old
                ]
                for name in ("logs", "notes"):
                    db.executemany(f"DELETE FROM {name} WHERE game = ? AND seat = ?", seats)


def _delete_match(db: sqlite3.Connection, first: int, played: int) -> None:
    games = (first, first + played)
    db.execute("DELETE FROM games WHERE number >= ? AND number < ?", games)
    for name in ("logs", "notes", "faults", "starts", "usage"):
        db.execute(f"DELETE FROM {name} WHERE game >= ? AND game < ?", games)
    db.execute("DELETE FROM matches WHERE first_game = ?", (first,))


def with_copies(store: Store, bots: Sequence[Bot]) -> list[Bot]:
    """Return the bots, with a guest called NAME/2, NAME/3 and so on wherever one of them sits again."""
    seated = []
    with store.transaction():
        for index, bot in enumerate(bots):
            if earlier := bots[:index].count(bot):
                name = f"{bot.name}/{earlier + 1}"
                if name not in known_revisions(store.read(), {name: bot.digest}):
                    add_revision(store.db, name, bot.digest, counts=False)
                bot = known_revisions(store.read(), {name: bot.digest})[name]
            seated.append(bot)
    return seated


def add_table(
    store: Store, setup: Setup, bots: Sequence[Bot], deals: int, rated: bool
) -> tuple[Table, list[MatchJob]]:
    """Add a table, and return it with its matches.

    A random label gives it deals of its own. It is never resumed, so it is not marked as planned.
    """
    db, label = store.db, f"{LADDER if rated else CHALLENGE} {secrets.token_hex(16)}"
    with store.transaction():
        insert = "INSERT INTO tables (bots, label, planned) VALUES (?, ?, 0)"
        number = db.execute(insert, (to_json([bot.id for bot in bots]), label)).lastrowid or 0
        if not rated:
            db.execute("INSERT INTO benched VALUES (?)", (number,))
        last = db.execute(
            "SELECT first_game + deals FROM matches ORDER BY first_game DESC LIMIT 1"
        ).fetchone()
        names, key = [bot.name for bot in bots], table_key(setup.seed, label)
        first = MatchJob(
            last[0] if last else 1, names, key, 0, 0, deals, setup.rules, setup.limits, setup.show_names
        )
        jobs = [
            msgspec.structs.replace(first, match=first.match + n * deals, shift=n) for n in range(len(bots))
        ]
        insert = "INSERT INTO matches (first_game, table_id, shift, first_deal, deals) VALUES (?, ?, ?, 0, ?)"
        db.executemany(insert, [(job.match, number, job.shift, deals) for job in jobs])
    return Table(number, list(bots), label, planned=False, counts=rated), jobs
