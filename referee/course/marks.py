"""Work out each entry's mark from a tournament's results and the host's points."""

import itertools
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Literal

import msgspec

from referee.analysis.standings import Row, Standings
from referee.course.extensions import rows_in_round
from referee.results.marking import LateResult, Points
from referee.results.people import Person
from referee.results.reader import StoredResults
from referee.text import counted, printable, shorten

# An entry works if it forfeits at most one game in this many.
GAMES_A_FORFEIT = 20


class Part(msgspec.Struct):
    """A `Part` is one part of a mark, with a sentence for its entrant that says why."""

    kind: Literal["working", "beats", "rank"]
    title: str
    points: float
    out_of: float
    why: str


class Mark(msgspec.Struct):
    # None while there is nothing to mark yet.
    total: float | None
    out_of: float
    parts: list[Part] = []
    # Why there is no total, or what else the entrant should know.
    remark: str = ""

    def points_for(self, kind: str) -> float | None:
        return None if self.total is None else round(sum(p.points for p in self.parts if p.kind == kind), 2)


class _Played(msgspec.Struct):
    digest: str
    games: int
    forfeits: int
    elo: float
    # None for a late version, which has no row in the standings.
    rank: int | None

    @property
    def works(self) -> bool:
        return self.games > 0 and self.forfeits * GAMES_A_FORFEIT <= self.games


def marked_entries(results: StoredResults) -> list[str]:
    """Return the names of the playing entries that get a mark: the entrants', and not the host's own bots."""
    kept = {bot.name: results.provenance(bot) for bot in results.entrants}
    owned = {row.entry for row in results.register.class_rows()}
    submitted = {name for name, provenance in kept.items() if provenance and provenance.submitted}
    if owned or submitted:
        return [name for name in kept if name in owned or name in submitted]
    return [name for name, provenance in kept.items() if not (provenance and provenance.sample)]


def entries_then(people: list[Person], today: Mapping[int, str], results: StoredResults) -> dict[int, str]:
    """Return the entry that each person had in the results, by their id. It is empty for one who had none.

    `today` has their entries now. Somebody who joined later may have had an extension under that name.
    """
    newcomers = [row for late in results.marking.late.values() for row in late.newcomers]
    register = msgspec.structs.replace(results.register, people=[*results.register.class_rows(), *newcomers])
    rows, others = (
        rows_in_round([each for each in people if each.cells], register),
        {row.entry for row in register.people},
    )
    entries = {person.id: "" if today[person.id] in others else today[person.id] for person in people}
    return entries | {number: row.entry for number, row in rows.items()}


class Marks:
    """`Marks` gives the mark of any entry of the results, which must have points."""

    def __init__(self, standings: Standings) -> None:
        results = standings.results
        whole = Standings(results) if standings.stage else standings
        main = Standings(results, "main") if whole.final_games else whole
        self._results, self._marking = results, results.marking
        self._points = results.marking.points or Points()
        marked, ranks = set(marked_entries(results)), {row.bot: row.rank for row in whole.rows}
        self._on_time = {
            row.bot.name: _Played(row.bot.digest, row.games, row.tally.forfeits(), row.elo, ranks[row.bot])
            for row in main.rows
            if row.bot.name in marked
        }
        # An entry that is nobody's on the roster must not push the class down.
        class_list = {row.entry for row in results.register.class_rows()} or marked
        self._working = {
            name: each for name, each in self._on_time.items() if each.works and name in class_list
        }
        self._rows = [row for row in whole.rows if row.bot.name in self._working]
        self._hosts = {row.bot.name for row in whole.rows} - marked
        self._statuses = {entry.name: entry.status for entry in results.register.entries}

    def of(self, name: str) -> Mark | None:
        """Return the entry's mark, or None for one of the host's own bots."""
        if name in self._hosts:
            return None
        points, late = self._points, self._marking.late.get(name)
        mark = Mark(None, points.working + points.rank + sum(points.beats.values()))
        is_out = self._statuses.get(name) == "disqualified"
        played = _late_play(late) if late and not late.problem and not is_out else self._on_time.get(name)
        extension = self._marking.extensions.get(name)
        is_extended = extension is not None and extension > datetime.now(UTC) and not is_out
        if not self._results.finished:
            mark.remark = "The games have not all been played yet."
        elif played is None and is_extended:
            mark.remark = "Your extension is still running, and nothing has been marked yet."
        elif played is None:
            mark.total = 0.0
            mark.remark = "The entry was disqualified." if is_out else "No entry of yours played."
        elif points.beats.keys() - self._marking.beats.get(played.digest, {}).keys():
            mark.remark = "The games for the marks have not all been played yet."
        else:
            mark.parts = [part for part in self._parts(name, played) if part.out_of]
            mark.total = round(sum(part.points for part in mark.parts), 2)
            if played.rank is None:
                mark.remark = "This is the mark of the version that came within your extension."
        return mark

    def notes(self) -> Iterator[str]:
        """Yield what the host should know before handing the marks out."""
        if self._points.rank:
            close = [
                f"{a.title} and {b.title}" for a, b in itertools.pairwise(self._rows) if _too_close(a, b)
            ]
            if close:
                yield (
                    "The order of these neighbours is too close to call, so luck may decide their points for "
                    f"rank: {shorten('; '.join(close), 2000)}. More deals may tell them apart."
                )
        marks = (self.of(name) for name in self._on_time)
        if self._results.finished and any(mark and mark.total is None for mark in marks):
            yield "Some games for the marks have not been played. Run the tournament again to play them."
        for name, late in self._marking.late.items():
            outcome = "cannot start" if late.problem else "was rated against the finished field"
            yield f"{printable(name)} has an extension, and its late version {outcome}."

    def _parts(self, name: str, played: _Played) -> Iterator[Part]:
        points, seats = self._points, self._results.setup.table_size
        why = (
            f"It forfeited {played.forfeits:,} of its {counted(played.games, 'game')}. "
            f"A working entry forfeits at most one game in {GAMES_A_FORFEIT}."
        )
        yield Part("working", "Working", points.working if played.works else 0.0, points.working, why)
        for bot, out_of in points.beats.items():
            result = self._marking.beats[played.digest][bot]
            verdict = "clearly more" if result.beats else "not clearly more"
            why = (
                f"It won {result.wins / result.games:.0%} of {result.games:,} games against copies of {bot}. "
                f"That is {verdict} than a fair share, which is {1 / seats:.0%}."
            )
            yield Part("beats", f"Beats {bot}", out_of if result.beats else 0.0, out_of, why)
        if not played.works:
            yield Part("rank", "Rank", 0.0, points.rank, "Only working entries get points for their rank.")
            return
        others = [each for other, each in self._working.items() if other != name]
        if played.rank is None:
            ahead = sum(each.elo > played.elo for each in others)
        else:
            ahead = sum((each.rank or 0) < played.rank for each in others)
        share = 1 - ahead / len(others) if others else 1.0
        why = (
            f"It is number {ahead + 1} of {counted(len(others) + 1, 'working entry', 'working entries')}. "
            "The first gets all of these points, and they fall evenly to none for the last."
        )
        yield Part("rank", "Rank", round(share * points.rank, 2), points.rank, why)


def _late_play(late: LateResult) -> _Played:
    return _Played(late.digest or "", late.games, late.forfeits, late.elo, None)


def _too_close(upper: Row, lower: Row) -> bool:
    if upper.rank == lower.rank:
        return False
    # The standings test only their own neighbours, and a sample may stand between these two.
    return upper.too_close_to_next if lower.index == upper.index + 1 else upper.rank_high >= lower.rank
