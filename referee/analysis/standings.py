"""Every figure about every bot, in order of rank. Terminal tables and the web report both show these."""

import functools
import itertools

import msgspec

from referee.analysis.elo import fit
from referee.analysis.head_to_head import clearly_outwins, head_to_head
from referee.analysis.outcomes import Floats, summarise
from referee.results.reader import Results
from referee.results.rows import Bot
from referee.rules.events import FORFEIT_REASONS
from referee.rules.record import Tally

# With fewer, a rating has so wide an interval that no gap to it would ever look clear.
_FEW_WINS = 5


class Style(msgspec.Struct):
    """Shares from 0 to 1, or None where there was no occasion."""

    lie_rate: float | None
    chosen_lie_rate: float | None
    caught_rate: float | None
    call_rate: float | None
    right_call_rate: float | None


class Row(msgspec.Struct):
    rank: int
    # The bot's index in `Outcomes`.
    number: int
    bot: Bot
    elo: float
    elo_low: float
    elo_high: float
    games: int
    wins: float
    tally: Tally
    too_close_to_next: bool = False

    @property
    def title(self) -> str:
        return self.bot.name if self.bot.revision == 1 else f"{self.bot.name} (rev {self.bot.revision})"

    @property
    def win_share(self) -> float | None:
        return _share(self.wins, self.games)

    @property
    def forfeits(self) -> dict[str, int]:
        return {reason: getattr(self.tally, reason) for reason in FORFEIT_REASONS}

    @property
    def style(self) -> Style:
        tally = self.tally
        return Style(
            lie_rate=_share(tally.lies, tally.plays),
            chosen_lie_rate=_share(tally.chosen_lies, tally.plays),
            caught_rate=_share(tally.caught, tally.lies),
            call_rate=_share(tally.calls, tally.asked),
            right_call_rate=_share(tally.right_calls, tally.calls),
        )


class Standings:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.summary = summarise(results)
        outcomes = self.summary.outcomes
        self.games = len(outcomes.table)
        # Games in which every seat forfeited.
        self.unrated = int((outcomes.places.min(axis=1) > 1).sum())
        ratings = fit(outcomes)
        elo, margin = ratings.elo.tolist(), ratings.margin.tolist()
        games, wins = outcomes.games().tolist(), outcomes.by_bot(outcomes.win_shares()).tolist()
        self.rows = [
            Row(
                rank=rank,
                number=n,
                bot=results.entrants[n],
                elo=round(elo[n], 1),
                elo_low=round(elo[n] - margin[n], 1),
                elo_high=round(elo[n] + margin[n], 1),
                games=games[n],
                wins=round(wins[n], 6),
                tally=Tally(*(int(counts[n]) for counts in self.summary.tallies.values())),
            )
            for rank, n in enumerate(sorted(range(outcomes.bots), key=lambda n: -round(elo[n], 4)), start=1)
        ]
        for row, below in itertools.pairwise(self.rows):
            row.too_close_to_next = ratings.too_close(row.number, below.number) and not (
                below.wins < _FEW_WINS and clearly_outwins(outcomes, row.number, below.number)
            )

    @functools.cached_property
    def head_to_head(self) -> tuple[Floats, Floats]:
        """By rank and rank: games finished ahead, with a tie as half, and games together."""
        order = [row.number for row in self.rows]
        ahead, together = head_to_head(self.summary.outcomes)
        return ahead[order][:, order], together[order][:, order]


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
