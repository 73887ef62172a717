"""Work out every figure about every bot, in order of rank, for the tables and the web report."""

import functools
import itertools

import msgspec
import numpy as np

from referee.analysis.anchor import AboveAnchor, above_anchor, anchored
from referee.analysis.elo import Ratings, fit
from referee.analysis.final import FinalVerdict, finalists_of, judge_final
from referee.analysis.head_to_head import clearly_outwins, head_to_head
from referee.analysis.outcomes import Floats, Ints, Outcomes, summarise_matches
from referee.analysis.ranks import rank_ranges
from referee.analysis.style import Interval, Style, style_from, style_intervals
from referee.errors import BadInput
from referee.results.reader import StoredResults
from referee.results.rows import Bot, Stage
from referee.rules.events import FORFEIT_REASONS
from referee.rules.record import Tally

# With fewer, a rating has so wide an interval that no gap to it would ever look clear.
_FEW_WINS = 5


class Row(msgspec.Struct, kw_only=True):
    # Its place in `Standings.rows`. Ranks will not do for that, since equal ratings share one.
    index: int = 0
    rank: int = 0
    rank_low: int = 0
    rank_high: int = 0
    # The bot's index in `Outcomes`.
    number: int
    bot: Bot
    # As shown, which in a public report may not be the bot's own.
    name: str
    # False for a bot with no games, whose `elo` is the field's mean.
    rated: bool
    elo: float
    elo_low: float
    elo_high: float
    games: int
    wins: float
    tally: Tally
    too_close_to_next: bool = False
    above_anchor: AboveAnchor | None = None
    # The stage that gave it its rank.
    stage: Stage = "main"
    final_elo: float | None = None

    @property
    def title(self) -> str:
        return titled(self.name, self.bot)

    @property
    def rank_range(self) -> str:
        return (
            f"{self.rank_low} to {self.rank_high}" if self.rank_low < self.rank_high else str(self.rank_low)
        )

    @property
    def win_share(self) -> float | None:
        return _share(self.wins, self.games)

    @property
    def forfeits(self) -> dict[str, int]:
        return {reason: getattr(self.tally, reason) for reason in FORFEIT_REASONS}

    @property
    def style(self) -> Style:
        return style_from(self.tally)


class Standings:
    """A `Standings` ranks the bots in one stage, or in the whole tournament.

    In the whole, the final orders its finalists and the rest follow. Ratings are the main stage's, while
    games, wins and tallies count both stages.
    """

    def __init__(self, results: StoredResults, stage: Stage | None = None) -> None:
        self.results, self.stage = results, stage
        finalists = [] if stage == "main" else finalists_of(results)
        if stage == "final" and not finalists:
            raise BadInput(
                "the final has not begun." if results.setup.final else "these results have no final."
            )
        matches = list(results.matches(stage=stage))
        self.summary = summarise_matches(results, matches, stage)
        outcomes = self.summary.outcomes
        self.games = len(outcomes.table)
        self._wins = outcomes.by_bot(outcomes.win_shares())
        # Games in which every seat forfeited.
        self.unrated = int((outcomes.places.min(axis=1) > 1).sum())

        def of_stage(wanted: Stage) -> Outcomes:
            own = [match for match in matches if results.tables[match.table_id].stage == wanted]
            return outcomes if stage == wanted else summarise_matches(results, own, wanted).outcomes

        final = of_stage("final") if finalists else None
        self.final_games = len(final.table) if final else 0
        self.final = judge_final(results, final) if final else None
        rated_on = of_stage("main") if self.final_games and not stage else outcomes
        games = rated_on.games()
        played = np.flatnonzero(games[: len(results.entrants)]).tolist()
        # A bot with no games has only the prior, whose vast error would widen every other's interval.
        ratings = self.final.ratings if self.final and stage else fit(rated_on).about(played)
        anchor = results.setup.anchor if stage != "final" else None
        # None also where the anchor has not played.
        self.anchor = next((n for n in played if results.entrants[n].name == anchor), None)
        rows = self._unranked_rows(ratings, games, has_anchor=anchor is not None)

        # On a ladder: replaced revisions, which have ratings but no rank.
        self.retired = rows[len(results.entrants) :]
        self.rows: list[Row] = []
        # Until its first game the final has nothing to say, and the main stage's order stands.
        if self.final and final and (self.final_games or stage):
            self._rank_finalists([rows[n] for n in self.final.order], self.final, final)
        if stage != "final":
            rest = [row for row in rows if row.stage == "main" and row.bot.counts]
            self._rank([(row, row.elo if row.rated else None) for row in rest], ratings, rated_on)

    @property
    def planned_games(self) -> int:
        final = self.results.setup.final
        playing = "final" if final and final.finalists else "main"
        return self.games + (self.results.games_to_play if self.stage in (None, playing) else 0)

    @property
    def not_playing(self) -> int:
        """This counts the entries, and the people on the roster, that have no row."""
        return sum(entry.status != "playing" for entry in self.results.register.entries)

    @property
    def prizes_clear(self) -> bool:
        return bool(self.final and self.final.clear and self.results.finished)

    @functools.cached_property
    def head_to_head(self) -> tuple[Floats, Floats]:
        """These are the games finished ahead (a tie is half) and the games together, by `Row.index`."""
        order = [row.number for row in self.rows]
        ahead, together = head_to_head(self.summary.outcomes)
        return ahead[order][:, order], together[order][:, order]

    @functools.cached_property
    def style_intervals(self) -> dict[int, dict[str, Interval]]:
        """These are the 95% intervals of each bot's rates, by `Row.number`."""
        return style_intervals(self.results, self.summary, {row.number: row.tally for row in self.rows})

    def _unranked_rows(self, ratings: Ratings, rated_games: Ints, has_anchor: bool) -> list[Row]:
        """Return a row for each bot, in the order of `Outcomes`."""
        if self.anchor is None:
            ends = ratings.elo, ratings.elo - ratings.margin, ratings.elo + ratings.margin
        else:
            ends = anchored(ratings, self.anchor)
        elo, low, high = (np.round(each, 1).tolist() for each in ends)
        outcomes = self.summary.outcomes
        games, wins = outcomes.games().tolist(), self._wins.tolist()
        rows = [
            Row(
                number=n,
                bot=bot,
                name=bot.name,
                rated=bool(rated_games[n]),
                elo=elo[n],
                elo_low=low[n],
                elo_high=high[n],
                games=games[n],
                wins=round(wins[n], 6),
                tally=Tally(*(int(counts[n]) for counts in self.summary.tallies.values())),
            )
            for n, bot in enumerate([*self.results.entrants, *self.results.retired])
        ]
        if has_anchor:
            for row in rows:
                is_known = row.rated and self.anchor is not None
                row.above_anchor = above_anchor(row.elo_low, row.elo_high) if is_known else "unclear"
        return rows

    def _rank_finalists(self, rows: list[Row], verdict: FinalVerdict, outcomes: Outcomes) -> None:
        for row in rows:
            row.stage = "final"
            if verdict.ratings.deals[row.number]:
                row.final_elo = round(float(verdict.ratings.elo[row.number]), 1)
        self._rank([(row, row.final_elo) for row in rows], verdict.ratings, outcomes)
        # A prize place is held to the final's own rule, which is the stricter.
        by_number = {row.number: row for row in rows if row.final_elo is not None}
        for upper, lower in ((by_number[a], by_number[b]) for a, b in verdict.doubts if b in by_number):
            upper.rank_high = max(upper.rank_high, lower.rank)
            lower.rank_low = min(lower.rank_low, upper.rank)
            upper.too_close_to_next |= lower.index == upper.index + 1

    def _rank(self, group: list[tuple[Row, float | None]], ratings: Ratings, outcomes: Outcomes) -> None:
        """Add rows below those that are there, in order of their ratings as shown. Unrated bots come last."""
        above = len(self.rows)
        shown = {row.number: elo for row, elo in group if elo is not None}
        rated = [row for row, elo in group if elo is not None]
        rated.sort(key=lambda row: (-shown[row.number], -round(ratings.elo[row.number], 4)))
        lows, highs = rank_ranges(ratings, [row.number for row in rated])
        first_with: dict[float, int] = {}
        for rank, (row, low, high) in enumerate(
            zip(rated, lows.tolist(), highs.tolist(), strict=True), above + 1
        ):
            row.rank = first_with.setdefault(shown[row.number], rank)
            row.rank_low, row.rank_high = min(above + low, row.rank), above + high
        wins = self._wins if outcomes is self.summary.outcomes else outcomes.by_bot(outcomes.win_shares())
        for row, below in itertools.pairwise(rated):
            row.too_close_to_next = ratings.too_close(row.number, below.number) and not (
                wins[below.number] < _FEW_WINS and clearly_outwins(outcomes, row.number, below.number)
            )
        unrated = [row for row, elo in group if elo is None]
        for row in unrated:
            row.rank, row.rank_low, row.rank_high = above + len(rated) + 1, above + 1, above + len(group)
        for row in (*rated, *unrated):
            row.index = len(self.rows)
            self.rows.append(row)


def titled(name: str, bot: Bot) -> str:
    return name if bot.revision == 1 else f"{name} (rev {bot.revision})"


def style_of(rows: list[Row]) -> Style:
    """Return the style of these bots taken together."""
    return style_from(sum((row.tally for row in rows), Tally()))


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
