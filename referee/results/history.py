"""Find what earlier runs leave to a new one: revisions to use again, and tables that still count."""

import hashlib
from collections.abc import Iterable, Mapping

from referee.results.codecs import from_json, to_json
from referee.results.reader import StoredResults
from referee.results.rows import Bot, Table


def known_revisions(results: StoredResults, digests: Mapping[str, str]) -> dict[str, Bot]:
    """Return the stored revision with each name and digest. If format 1 holds two, return the later."""
    ranked = sorted(results.bots.values(), key=lambda bot: (bot.counts, bot.revision))
    return {bot.name: bot for bot in ranked if digests.get(bot.name) == bot.digest}


def field_key(bots: Iterable[Bot]) -> str:
    return hashlib.sha256(to_json(sorted(bot.id for bot in bots)).encode()).hexdigest()


def inherited_tables(results: StoredResults, digests: Mapping[str, str]) -> list[Table]:
    """Return the stored tables of the main stage that count for the bots with these `digests`.

    A field that has played before gets back just what counted then. So tables that filled in for an absent
    bot stop counting when it returns.
    """
    bots = set(known_revisions(results, digests).values())
    tables = [table for table in results.tables.values() if table.stage == "main"]
    tables = [table for table in tables if bots.issuperset(table.bots)]
    if len(bots) == len(digests) and bots != set(results.entrants):
        rows = results.db.execute("SELECT counted FROM plans WHERE field = ?", (field_key(bots),)).fetchall()
        if rows:
            counted = {number for (ids,) in rows for number in from_json(ids, list[int], "an earlier plan")}
            return [table for table in tables if table.id in counted]
    benched = {number for (number,) in results.db.execute("SELECT table_id FROM benched")}
    return [table for table in tables if table.id not in benched]


def earlier_plan(results: StoredResults, fingerprint: str) -> list[Table] | None:
    """Return the tables that were chosen for this same schedule and field, if any were."""
    if results.setup.plan == fingerprint:
        return [table for table in results.tables.values() if table.planned and table.stage == "main"]
    row = results.db.execute("SELECT planned FROM plans WHERE fingerprint = ?", (fingerprint,)).fetchone()
    planned = set(from_json(row[0], list[int], "an earlier plan")) if row else set()
    return [table for table in results.tables.values() if table.id in planned] or None
