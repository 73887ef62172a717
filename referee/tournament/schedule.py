"""Choose the tables of a tournament."""

import hashlib
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

from referee.config.schedule import Schedule
from referee.errors import BadInput
from referee.results.history import earlier_plan, inherited_tables
from referee.results.job import MATCH_DEALS
from referee.results.reader import StoredResults
from referee.results.rows import Setup
from referee.text import shorten

ASK_ABOVE_TABLES = 2000
MAX_MATCHES = 5_000_000


class CannotSeparate(BadInput):
    """No schedule keeps the pairs apart."""


def check_scale(schedule: Schedule, bots: int, size: int, deals: int, confirmed: bool) -> None:
    tables = schedule.table_count(bots, size)
    if schedule.kind == "round-robin" and tables > ASK_ABOVE_TABLES and not confirmed:
        balanced = Schedule("balanced").table_count(bots, size)
        raise BadInput(
            f"a round-robin of {bots} bots has {tables:,} tables and {tables * size * deals:,} games. Put "
            f'schedule = "balanced" in the config ({balanced:,} tables).',
            {"confirmed": "Or pass {} to play them all.", "estimate": "{} estimates the time."},
        )
    if tables * size * math.ceil(deals / MATCH_DEALS) > MAX_MATCHES:
        raise BadInput(
            f"{tables:,} tables of {deals:,} deals pass the limit of {MAX_MATCHES:,} matches. "
            'Use schedule = "balanced", or fewer meetings or deals.'
        )


def choose_tables(
    schedule: Schedule,
    digests: Mapping[str, str],
    setup: Setup,
    stored: StoredResults | None,
    note: Callable[[str], None],
) -> list[Sequence[str]]:
    """Return the tables, each as its names in order. Tables that have games that count are kept."""
    tables = _tables(schedule, digests, setup, stored, note)
    if setup.apart:
        _require_linked(tables, sorted(digests), setup, schedule)
    return tables


def _require_linked(tables: list[Sequence[str]], names: list[str], setup: Setup, schedule: Schedule) -> None:
    """Raise unless shared tables link all the bots, since only then can their ratings be compared."""
    groups = {name: {name} for name in names}
    for first, *others in tables:
        for other in others:
            if other not in groups[first]:
                joined = groups[first] | groups[other]
                groups |= dict.fromkeys(joined, joined)
    if stranded := sorted(set(names) - max(groups.values(), key=len)):
        pairs = shorten("; ".join(" and ".join(pair) for pair in setup.apart), 200)
        why = (
            "the challenger sits at every table"
            if schedule.challenger
            else f"a table seats {setup.table_size}"
        )
        raise CannotSeparate(
            f"{pairs} cannot be kept apart: {why}, so {shorten(', '.join(stranded), 200)} would never "
            "meet the rest. Lower table_size, add bots, or disqualify one of them."
        )


def _tables(
    schedule: Schedule,
    digests: Mapping[str, str],
    setup: Setup,
    stored: StoredResults | None,
    note: Callable[[str], None],
) -> list[Sequence[str]]:
    names, size = sorted(digests), setup.table_size
    challenger = [schedule.challenger] if schedule.challenger else []
    others = [name for name in names if name not in challenger and setup.may_share([name, *challenger])]
    if schedule.is_exhaustive(len(names), size):
        every = (
            sorted([*challenger, *rest]) for rest in itertools.combinations(others, size - len(challenger))
        )
        return list(filter(setup.may_share, every))
    if stored and (earlier := earlier_plan(stored, schedule.fingerprint(digests, setup))):
        return [[bot.name for bot in table.bots] for table in earlier]

    from referee.tournament import balance

    index = {name: number for number, name in enumerate(others)}
    kept = [
        tuple(index[name] for name in table if name in index)
        for table in (_tables_to_keep(stored, schedule, digests) if stored else ())
        if all(name in table for name in challenger) and setup.may_share(table)
    ]
    apart = [
        (index[first], index[second]) for first, second in setup.apart if first in index and second in index
    ]
    seed = int.from_bytes(hashlib.sha256(f"schedule {setup.seed}".encode()).digest())
    draft = balance.Draft(len(others), size - len(challenger), kept, seed, apart)
    if challenger:
        draft.seat_each_bot(schedule.meetings)
    elif kept:
        draft.top_up_pairs(schedule.meetings)
    elif not draft.balance_pairs(schedule.meetings, schedule.table_count(len(names), size)):
        low, high = draft.meeting_range()
        note(f"No closer balance was found for this field: pairs meet from {low} to {high} times.")
    return [sorted([*challenger, *(others[number] for number in table)]) for table in sorted(draft.tables)]


def _tables_to_keep(
    stored: StoredResults, schedule: Schedule, digests: Mapping[str, str]
) -> set[tuple[str, ...]]:
    """Return the stored tables that a new plan keeps.

    These are the ones with games. If only the field has changed, so are those that a stopped run had yet to
    play.
    """
    kept = set(games_by_table(stored, digests))
    before = {bot.name: bot.digest for bot in stored.entrants}
    if kept and stored.setup.plan == schedule.fingerprint(before, stored.setup):
        waiting = (table for table in inherited_tables(stored, digests) if table.planned)
        kept.update(tuple(bot.name for bot in table.bots) for table in waiting)
    return kept


def games_by_table(
    stored: StoredResults, digests: Mapping[str, str], deals: int | None = None
) -> dict[tuple[str, ...], int]:
    """Count the stored games, within `deals`, that still count once the bots with `digests` are enrolled."""
    inherited = {table.id for table in inherited_tables(stored, digests)}
    games: dict[tuple[str, ...], int] = {}
    for match in stored.matches(counted_only=False):
        if match.table_id in inherited:
            names = tuple(bot.name for bot in stored.tables[match.table_id].bots)
            within = match.played if deals is None else max(0, min(match.played, deals - match.first_deal))
            games[names] = games.get(names, 0) + within
    return games
