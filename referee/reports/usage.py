"""Build the table of what each model and agent has used."""

import collections
from collections.abc import Iterator

import msgspec

from referee.analysis.standings import Row, Standings
from referee.reports.formats import Grid, Record
from referee.results.job import TokenUsage

USAGE_COLUMNS = ["bot", *TokenUsage.__struct_fields__, "cost"]


def usage_records(standings: Standings) -> list[Record]:
    return [
        {"bot": row.name, **msgspec.structs.asdict(used), "cost": cost}
        for row, used, cost in _rows(standings)
    ]


def usage_grid(standings: Standings) -> Grid:
    rows = [
        [row.title, *map(str, msgspec.structs.astuple(used)), "-" if cost is None else f"{cost:.2f}"]
        for row, used, cost in _rows(standings)
    ]
    return Grid(["Bot", "Requests", "Tokens in", "Tokens out", "Bad answers", "Cost"], rows, [0])


def usage_notes(standings: Standings) -> Iterator[str]:
    yield "Only the games in the standings are counted here. A cost needs price_in and price_out."


def _rows(standings: Standings) -> Iterator[tuple[Row, TokenUsage, float | None]]:
    totals: dict[int, TokenUsage] = collections.defaultdict(TokenUsage)
    for game, bot, used in standings.results.usage():
        if standings.summary.holds(game):
            totals[bot] += used
    for row in standings.rows:
        used, provenance = totals[row.bot.id], standings.results.provenance(row.bot)
        prices = provenance.prices if provenance else None
        yield row, used, round(prices.cost(used.tokens_in, used.tokens_out), 6) if prices else None
