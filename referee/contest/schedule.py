"""Which tables a tournament has."""

import hashlib
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import msgspec

from referee.errors import BadInput
from referee.results.history import earlier_plan, inherited_tables
from referee.results.job import MATCH_DEALS
from referee.results.reader import Results
from referee.results.rows import Setup

SCHEDULES = ("round-robin", "balanced", "gauntlet")
ASK_ABOVE_TABLES = 2000
MAX_MATCHES = 5_000_000


class Schedule(msgspec.Struct, frozen=True):
    kind: str = "round-robin"
    meetings: int = 6
    challenger: str | None = None

    def population(self, bots: int, size: int) -> int:
        """How many tables it may choose from."""
        return math.comb(bots - 1, size - 1) if self.challenger else math.comb(bots, size)

    def table_count(self, bots: int, size: int) -> int:
        """For a field that enters at once."""
        wanted = self.population(bots, size)
        if self.kind == "balanced":
            even = math.ceil(self.meetings * math.comb(bots, 2) / math.comb(size, 2) - 0.5)
            # No fewer than it takes to link the whole field, or to cover every pair of a small one.
            wanted = max(even, math.ceil(bots / (size - 1)), min(3, self.meetings + 1))
        elif self.kind == "gauntlet":
            wanted = math.ceil(self.meetings * (bots - 1) / (size - 1))
        return min(wanted, self.population(bots, size))

    def fingerprint(self, digests: Mapping[str, str], size: int) -> str:
        return hashlib.sha256(msgspec.json.encode([self, sorted(digests.items()), size])).hexdigest()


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
    stored: Results | None,
    note: Callable[[str], None],
) -> list[Sequence[str]]:
    """Tables of names, each in order of name. Tables that already have games that count are kept."""
    names, size = sorted(digests), setup.table_size
    challenger = [schedule.challenger] if schedule.challenger else []
    others = [name for name in names if name not in challenger]
    if schedule.table_count(len(names), size) == schedule.population(len(names), size):
        return [
            sorted([*challenger, *rest]) for rest in itertools.combinations(others, size - len(challenger))
        ]
    if stored and (earlier := earlier_plan(stored, schedule.fingerprint(digests, size))):
        return [[bot.name for bot in table.bots] for table in earlier]

    from referee.contest import balance

    index = {name: number for number, name in enumerate(others)}
    kept = [
        tuple(index[name] for name in table if name in index)
        for table in (games_by_table(stored, digests) if stored else ())
        if all(name in table for name in challenger)
    ]
    seed = int.from_bytes(hashlib.sha256(f"schedule {setup.seed}".encode()).digest())
    draft = balance.Draft(len(others), size - len(challenger), kept, seed)
    if challenger:
        draft.seat_each_bot(schedule.meetings)
    elif kept:
        draft.top_up_pairs(schedule.meetings)
    elif not draft.balance_pairs(schedule.meetings, schedule.table_count(len(names), size)):
        low, high = draft.meeting_range()
        note(f"No closer balance was found for this field: pairs meet from {low} to {high} times.")
    return [sorted([*challenger, *(others[number] for number in table)]) for table in sorted(draft.tables)]


def games_by_table(
    stored: Results, digests: Mapping[str, str], deals: int | None = None
) -> dict[tuple[str, ...], int]:
    """Stored games, within `deals`, that will still count once the bots with `digests` are enrolled."""
    inherited = {table.id for table in inherited_tables(stored, digests)}
    games: dict[tuple[str, ...], int] = {}
    for match in stored.matches(counted_only=False):
        if match.table_id in inherited:
            names = tuple(bot.name for bot in stored.tables[match.table_id].bots)
            within = match.played if deals is None else max(0, min(match.played, deals - match.first_deal))
            games[names] = games.get(names, 0) + within
    return games
