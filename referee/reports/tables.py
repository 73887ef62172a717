"""Build the tables of `referee standings`, each as data for programs and as a grid for people."""

import itertools
from collections.abc import Callable, Iterator

import msgspec

from referee.analysis.standings import Row, Standings
from referee.analysis.style import RATES, Interval
from referee.protocol.faults import Explanation
from referee.reports import entries, usage
from referee.reports.caveats import caveats, scale_notes
from referee.reports.formats import (
    Grid,
    Record,
    as_csv,
    as_markdown,
    as_table,
    escape_markdown,
    percent,
    rounded,
)
from referee.rules.events import FORFEIT_REASONS
from referee.text import counted, shorten


class _TableLayout(msgspec.Struct):
    records: Callable[[Standings], list[Record]]
    csv_columns: list[str] | Callable[[Standings], list[str]]
    grid: Callable[[Standings], Grid]
    footnotes: Callable[[Standings], Iterator[str]]


def render(standings: Standings, name: str, style: str) -> str:
    table = TABLES[name]
    title = standings.results.setup.name
    if style == "json":
        document = {"name": title, "games": standings.games, name.replace("-", "_"): table.records(standings)}
        document |= {"max_turns_games": standings.summary.stopped, "unrated_games": standings.unrated}
        return msgspec.json.encode(document | _state(standings)).decode()
    if style == "csv":
        columns = table.csv_columns(standings) if callable(table.csv_columns) else table.csv_columns
        return as_csv(columns, [_flat(row, columns) for row in table.records(standings)])
    heading = f"{title}: {counted(standings.games, 'game')}"
    if not (standings.results.finished or standings.results.is_ladder):
        heading += " so far (unfinished)"
    footnotes = [*caveats(standings), *table.footnotes(standings)]
    if style == "table":
        return "\n\n".join([heading, as_table(table.grid(standings)), "\n".join(footnotes)]).rstrip()
    notes = [
        "\n".join(f"    {line}" for line in note.split("\n")) if "\n" in note else escape_markdown(note)
        for note in footnotes
    ]
    return "\n\n".join([f"**{escape_markdown(heading)}**", as_markdown(table.grid(standings)), *notes])


def standings_notes(standings: Standings) -> Iterator[str]:
    """Return the notes that go under the standings, for the formats that have no room for them."""
    return itertools.chain(caveats(standings), _rating_notes(standings))


def _state(standings: Standings) -> Record:
    setup, verdict = standings.results.setup, standings.final
    shown = {row.bot.name: row.name for row in standings.rows}
    final = setup.final and {
        "finalists": [shown[name] for name in setup.final.finalists if name in shown],
        "prizes": verdict.prizes if verdict else setup.final.terms.prizes,
        "games": standings.final_games,
        "over": setup.final.over,
        "clear": standings.prizes_clear,
    }
    return {
        "finished": standings.results.finished,
        "planned_games": standings.planned_games,
        "not_playing": standings.not_playing,
        "anchor": None if standings.anchor is None else shown.get(setup.anchor or ""),
        "final": None if standings.stage == "main" else final,
    }


def _rating_notes(standings: Standings) -> Iterator[str]:
    yield from scale_notes(standings)
    pairs = [f"{a.title} and {b.title}" for a, b in itertools.pairwise(standings.rows) if a.too_close_to_next]
    if pairs:
        yield f"Too close to call: {'; '.join(pairs)}. More deals may tell them apart."
    winless = [row.title for row in standings.rows if row.games and not row.wins]
    if winless and not standings.results.setup.rules.play_on:
        widens = standings.anchor is None or any(
            row.number == standings.anchor and not row.wins for row in standings.rows
        )
        effect = ", which widens every interval but not the gaps between the other bots" if widens else ""
        yield f"No wins yet for {shorten(', '.join(winless), 200)}. Such a rating is a guess{effect}."
    if standings.summary.stopped:
        turns = standings.results.setup.rules.max_turns
        yield f"{counted(standings.summary.stopped, 'game')} stopped at max_turns ({turns:,})."
    if standings.unrated:
        yield f"{counted(standings.unrated, 'game')} went unrated, because every seat forfeited."


def _flat(record: Record, columns: list[str]) -> list[object]:
    if isinstance(forfeits := record.get("forfeits"), dict):
        record = record | forfeits | {"forfeits": sum(forfeits.values())}
    return [record[column] for column in columns]


def _standings_records(standings: Standings) -> list[Record]:
    return [
        {
            "rank": row.rank,
            "bot": row.name,
            "elo": row.elo,
            "elo_low": row.elo_low,
            "elo_high": row.elo_high,
            "games": row.games,
            "wins": row.wins,
            "fouls": row.tally.fouls,
            "forfeits": row.forfeits,
            "win_share": rounded(row.win_share),
            "revision": row.bot.revision,
        }
        | {field: getattr(row, field) for field in _LATER_COLUMNS}
        for row in standings.rows
    ]


def _standings_grid(standings: Standings) -> Grid:
    headers = ["Rank", "Bot", "Elo", "95% interval", "Games", "Wins", "Win share", "Fouls", "Forfeits"]
    later: dict[str, Callable[[Row], str]] = {"Rank range": lambda row: row.rank_range if row.rated else "-"}
    if standings.anchor is not None:
        later["Above anchor"] = lambda row: (
            "anchor" if row.number == standings.anchor else str(row.above_anchor)
        )
    if standings.final_games and not standings.stage:
        later["Final Elo"] = lambda row: "-" if row.final_elo is None else f"{row.final_elo:.0f}"
    rows = [
        [
            str(row.rank) if row.rated else "-",
            row.title,
            f"{row.elo:.0f}" if row.rated else "-",
            f"{row.elo_low:.0f} to {row.elo_high:.0f}" if row.rated else "not yet rated",
            str(row.games),
            f"{row.wins:.1f}",
            percent(row.win_share),
            str(row.tally.fouls),
            str(sum(row.forfeits.values())),
            *(cell(row) for cell in later.values()),
        ]
        for row in standings.rows
    ]
    return Grid([*headers, *later], rows, [1])


def _head_to_head_records(standings: Standings) -> list[Record]:
    ahead, together = (matrix.tolist() for matrix in standings.head_to_head)
    return [
        {
            "bot": row.name,
            "opponent": other.name,
            "games": int(together[a][b]),
            "ahead": ahead[a][b],
            "share": round(ahead[a][b] / together[a][b], 4),
        }
        for (a, row), (b, other) in itertools.product(enumerate(standings.rows), repeat=2)
        if together[a][b]
    ]


def _head_to_head_grid(standings: Standings) -> Grid:
    ahead, together = (matrix.tolist() for matrix in standings.head_to_head)
    rows = [
        [
            str(row.rank),
            row.title,
            *(percent(won / of if of else None, 0) for won, of in zip(*cells, strict=True)),
        ]
        for row, *cells in zip(standings.rows, ahead, together, strict=True)
    ]
    return Grid(["Rank", "Bot", *(f"v {row.rank}" for row in standings.rows)], rows, [1])


def _head_to_head_notes(standings: Standings) -> Iterator[str]:
    yield "How often the row's bot finished ahead of the bot of that rank, with a tie as half."


_STYLE_COUNTS = ["plays", "lies", "chosen_lies", "caught", "asked", "calls", "right_calls"]
_STYLE_RATES = ["lie_rate", "chosen_lie_rate", "caught_rate", "call_rate", "right_call_rate"]
_LATER_STYLE_COLUMNS = ["optional_lie_rate", *(f"{rate}_{end}" for rate in RATES for end in ("low", "high"))]


def _style_records(standings: Standings) -> list[Record]:
    return [
        {"bot": row.name}
        | {field: rounded(getattr(row.style, field)) for field in _STYLE_RATES}
        | {field: getattr(row.tally, field) for field in _STYLE_COUNTS}
        | {"optional_lie_rate": rounded(row.style.optional_lie_rate)}
        | {
            f"{rate}_{end}": rounded(value)
            for rate, interval in standings.style_intervals[row.number].items()
            for end, value in zip(("low", "high"), interval, strict=True)
        }
        for row in standings.rows
    ]


def _style_grid(standings: Standings) -> Grid:
    headers = ["Bot", "Plays", "Lies", "Lies by choice", "Caught", "Calls", "Calls rightly"]
    headers += ["Optional lies", "95% interval"]
    rows = [
        [
            row.title,
            str(row.tally.plays),
            *map(percent, msgspec.structs.astuple(row.style)),
            _range(standings.style_intervals[row.number]["optional_lie_rate"]),
        ]
        for row in standings.rows
    ]
    return Grid(headers, rows, [0])


def _range(interval: Interval) -> str:
    return "-" if interval[0] is None else " to ".join(map(percent, interval))


def _style_notes(standings: Standings) -> Iterator[str]:
    yield "Lies, and lies by choice (while holding the rank), are shares of its plays; caught, of its lies."
    yield "Calls are a share of the times that it was asked; calls rightly, of its calls."
    yield "Optional lies are a share of the plays made while holding the rank. CSV has every rate's interval."


def first_forfeits(standings: Standings, row: Row) -> list[tuple[int, Explanation]]:
    """Return the first game that the bot forfeited for each reason, with the explanation."""
    reasons = [reason for reason, count in row.forfeits.items() if count]
    return [first for reason in reasons if (first := next(forfeits_of(standings, row, reason), None))]


def forfeits_of(standings: Standings, row: Row, reason: str) -> Iterator[tuple[int, Explanation]]:
    """Yield each of the standings' games that the bot forfeited for `reason`, with the explanation."""
    return (each for each in standings.results.forfeits(row.bot, reason) if standings.summary.holds(each[0]))


def _faults_records(standings: Standings) -> list[Record]:
    return [
        {
            "bot": row.name,
            "games": row.games,
            "fouls": row.tally.fouls,
            "forfeits": row.forfeits,
            "examples": [
                {"game": game, **msgspec.structs.asdict(why)} for game, why in first_forfeits(standings, row)
            ],
        }
        for row in standings.rows
    ]


def _faults_grid(standings: Standings) -> Grid:
    rows = [
        [row.title, *map(str, (row.games, row.tally.fouls, *row.forfeits.values()))] for row in standings.rows
    ]
    return Grid(["Bot", "Games", "Fouls", *map(str.capitalize, FORFEIT_REASONS)], rows, [0])


def _faults_notes(standings: Standings) -> Iterator[str]:
    for row in standings.rows:
        for game, explanation in first_forfeits(standings, row):
            yield explanation.describe(row.title, game)


_STANDINGS_COLUMNS = ["rank", "bot", "elo", "elo_low", "elo_high", "games", "wins", "win_share", "fouls"]
_LATER_COLUMNS = ["too_close_to_next", "rated", "rank_low", "rank_high", "above_anchor", "stage", "final_elo"]
TABLES = {
    "standings": _TableLayout(
        _standings_records,
        [*_STANDINGS_COLUMNS, "forfeits", *FORFEIT_REASONS, "revision", *_LATER_COLUMNS],
        _standings_grid,
        _rating_notes,
    ),
    "head-to-head": _TableLayout(
        _head_to_head_records,
        ["bot", "opponent", "games", "ahead", "share"],
        _head_to_head_grid,
        _head_to_head_notes,
    ),
    "style": _TableLayout(
        _style_records,
        ["bot", *_STYLE_RATES, *_STYLE_COUNTS, *_LATER_STYLE_COLUMNS],
        _style_grid,
        _style_notes,
    ),
    "faults": _TableLayout(
        _faults_records, ["bot", "games", "fouls", *FORFEIT_REASONS], _faults_grid, _faults_notes
    ),
    "usage": _TableLayout(usage.usage_records, usage.USAGE_COLUMNS, usage.usage_grid, usage.usage_notes),
    "entries": _TableLayout(
        entries.entry_records, entries.ENTRY_COLUMNS, entries.entry_grid, entries.entry_notes
    ),
    "grades": _TableLayout(
        entries.grade_records, entries.grade_columns, entries.grade_grid, entries.grade_notes
    ),
}
