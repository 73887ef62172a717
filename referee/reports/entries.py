"""Build the host's tables of entries and grades, which have a row for everyone, even if they never played."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from referee.analysis.standings import Row, Standings
from referee.course.marks import Marks
from referee.reports.formats import Grid, Record, rounded
from referee.results.marking import LateResult
from referee.results.rows import Bot, Entry, Provenance
from referee.text import printable, shorten

ENTRY_COLUMNS = [
    *("bot", "status", "reason", "revision", "digest", "received", "late"),
    *("ran", "packages", "first_seen", "doubt"),
]
_GRADE_COLUMNS = [
    *("status", "rank", "elo", "bot", "rank_low", "rank_high", "elo_low", "elo_high", "above_anchor"),
    *("stage", "final_elo", "main_rank", "games", "wins", "win_share", "fouls", "forfeits"),
    *("late", "received", "revision", "reason", "doubt"),
]


_MARK_COLUMNS = {"mark_working": "working", "mark_beats": "beats", "mark_rank": "rank"}


class EntryRow(msgspec.Struct):
    """An `EntryRow` holds an entry, and what the results know about it."""

    entry: Entry
    # The stored revision of its files, if they ever played, and its row, if they count.
    bot: Bot | None
    provenance: Provenance | None
    row: Row | None


def entrants(standings: Standings) -> list[EntryRow]:
    """Return a row for each entry, in the order of the register."""
    results = standings.results
    rows = {row.bot.name: row for row in standings.rows}
    revisions = {(bot.name, bot.digest): bot for bot in results.bots.values()}
    entries = results.register.entries
    listed = {printable(entry.name) for entry in entries}
    unlisted = [
        Entry(bot.name, "playing", digest=bot.digest) for bot in results.entrants if bot.name not in listed
    ]
    # Somebody who joined after the round may have had an extension in it.
    unlisted += [Entry(name, "missing") for name in results.marking.late if printable(name) not in listed]
    everyone = []
    for entry in (*entries, *unlisted):
        name = printable(entry.name)
        row = rows.get(name) if entry.status == "playing" else None
        bot = row.bot if row else revisions.get((name, entry.digest or ""))
        reason = printable(entry.reason, keep="\n")
        shown = msgspec.structs.replace(entry, name=name, reason=reason, doubt=printable(entry.doubt))
        everyone.append(EntryRow(shown, bot, results.provenance(bot) if bot else None, row))
    return everyone


def entry_records(standings: Standings) -> list[Record]:
    return list(map(_entry_record, entrants(standings)))


def entry_grid(standings: Standings) -> Grid:
    rows = [_entry_cells(each) for each in entrants(standings)]
    return Grid(["Bot", "Status", "Revision", "Digest", "Received", "Ran"], rows, [0, 1, 3, 4, 5])


def entry_notes(standings: Standings) -> Iterator[str]:
    for each in entrants(standings):
        entry = each.entry
        if entry.reason and entry.status != "missing":
            yield f"{entry.name} ({entry.status}): {entry.reason}"
        if entry.doubt:
            yield f"{entry.name}: {entry.doubt}"


def grade_columns(standings: Standings) -> list[str]:
    return [*_roster_headers(standings).values(), *_own_columns(standings)]


def grade_records(standings: Standings) -> list[Record]:
    """Return a record of each entrant's result.

    Only `rank`, its range and `final_elo` count the final. The rest come from the main stage, so that
    everyone is on one scale.
    """
    results, headers = standings.results, _roster_headers(standings)
    main = Standings(results, "main") if standings.final_games else standings
    main_rows = {row.bot: row for row in main.rows}
    everyone = {each.entry.name: each for each in entrants(standings)}
    people = [(row.cells, printable(row.entry)) for row in results.register.class_rows()]
    for name, late in results.marking.late.items():
        people += [(row.cells, printable(name)) for row in late.newcomers]
    marks = Marks(standings) if results.marking.points else None
    owned = {name for _, name in people}
    for name, each in everyone.items():
        is_sample = each.provenance and each.provenance.sample
        if name not in owned and not (headers and is_sample):
            people.append(({}, name))
    records = []
    for cells, name in people:
        each = everyone[name]
        record = _entry_record(each)
        if each.row:
            record |= _result(each.row, main_rows[each.row.bot])
        if each.entry.status != "disqualified" and (late_result := results.marking.late.get(name)):
            record |= _late_result(late_result, has_result=each.row is not None)
        if marks and (mark := marks.of(name)):
            record |= {"mark": mark.total} | {
                column: mark.points_for(kind) for column, kind in _MARK_COLUMNS.items()
            }
        roster = {header: cells.get(column, "") for column, header in headers.items()}
        records.append(roster | {column: record.get(column) for column in _own_columns(standings)})
    return records


def grade_grid(standings: Standings) -> Grid:
    """Return the columns of the grades that fit on a screen."""
    roster = list(_roster_headers(standings).values())
    shown = {"status": "Status", "rank": "Rank", "elo": "Elo", "bot": "Bot"}
    if standings.results.setup.anchor is not None:
        shown["above_anchor"] = "Above anchor"
    shown |= {"games": "Games", "forfeits": "Forfeits", "late": "Late"}
    if standings.results.marking.points:
        shown["mark"] = "Mark"
    columns = [*roster, *shown]
    rows = [[_cell(record[column], column) for column in columns] for record in grade_records(standings)]
    words = [
        n for n, column in enumerate(columns) if column not in ("rank", "elo", "games", "forfeits", "mark")
    ]
    return Grid([*map(printable, roster), *shown.values()], rows, words)


def grade_notes(standings: Standings) -> Iterator[str]:
    if standings.final_games:
        yield "Rank counts the final. Elo, games and forfeits are the main stage's, which everyone played."
    yield from entry_notes(standings)
    yield from mark_notes(standings)


def mark_notes(standings: Standings) -> Iterator[str]:
    marking = standings.results.marking
    if marking.points and marking.is_trial:
        yield "These games were played before the deadline, so the marks are only a trial."
    if marking.points or marking.late:
        yield from Marks(standings).notes()


def moment(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}".strip() if time else "-"


def _entry_cells(each: EntryRow) -> list[str]:
    record = _entry_record(each)
    return [
        record["bot"],
        record["status"],
        str(record["revision"] or "-"),
        (record["digest"] or "-")[:12],
        f"{moment(each.entry.received)}{' (late)' if record['late'] else ''}",
        shorten(printable(record["ran"] or "-"), 60),
    ]


def _entry_record(each: EntryRow) -> Record:
    entry, provenance = each.entry, each.provenance or Provenance(None)
    return {
        "bot": entry.name,
        "status": entry.status,
        "reason": entry.reason,
        "revision": each.bot and each.bot.revision,
        "digest": entry.digest,
        "received": _iso(entry.received),
        "late": entry.late,
        "ran": provenance.ran,
        "packages": provenance.pins,
        "first_seen": _iso(provenance.first_seen),
        "doubt": entry.doubt,
    }


def _result(row: Row, main: Row) -> Record:
    """Return the fields of a grade that come from the games.

    A bot with no games gets no rating, so that a gradebook cannot take the starting 1500 for a result.
    """
    played = {"games": main.games, "wins": main.wins, "win_share": rounded(main.win_share)}
    faults = {"fouls": main.tally.fouls, "forfeits": main.tally.forfeits()}
    ranked = (
        "rank",
        "elo",
        "rank_low",
        "rank_high",
        "elo_low",
        "elo_high",
        "above_anchor",
        "stage",
        "final_elo",
    )
    rating = {field: getattr(row, field) for field in ranked} | {"main_rank": main.rank}
    return played | faults | (rating if row.rated else {})


def _late_result(late: LateResult, has_result: bool) -> Record:
    """Return the fields that a late version replaces. One that cannot start leaves any result alone."""
    sent = {"received": _iso(late.received), "late": False}
    if late.problem:
        return {} if has_result else sent | {"status": "broken", "reason": printable(late.problem, keep="\n")}
    figures = ("rank", "elo", "elo_low", "elo_high", "games", "wins", "fouls", "forfeits")
    unknown = ("rank_low", "rank_high", "above_anchor", "final_elo", "revision")
    return (
        sent
        | {field: getattr(late, field) for field in figures}
        | dict.fromkeys(unknown)
        | {"status": "playing", "stage": "main", "main_rank": late.rank, "reason": "", "doubt": ""}
        | {"win_share": rounded(late.wins / late.games)}
    )


def _own_columns(standings: Standings) -> list[str]:
    return [*_GRADE_COLUMNS, "mark", *_MARK_COLUMNS] if standings.results.marking.points else _GRADE_COLUMNS


def _roster_headers(standings: Standings) -> dict[str, str]:
    """Return the header for each column of the roster, renamed if the grades have one of that name."""
    columns = standings.results.register.roster_columns
    headers: dict[str, str] = {}
    for column in columns:
        header = column
        while header in _own_columns(standings) or (header != column and header in columns):
            header = f"roster_{header}"
        headers[column] = header
    return headers


def _iso(time: datetime | None) -> str | None:
    return time.isoformat(timespec="seconds") if time else None


def _cell(value: object, column: str) -> str:
    if column == "mark" and isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, bool):
        return "late" if value else ""
    if isinstance(value, float):
        return f"{value:.0f}"
    return "-" if value is None else printable(str(value))
