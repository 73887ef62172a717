"""Judge what mending each habit gains, and decide which habits need more games."""

from collections.abc import Mapping

import msgspec
import numpy as np

from referee.analysis.outcomes import Floats
from referee.analysis.sequential import Verdict, judge

# How many deals a habit has been played on after each of its rounds. Every round starts new processes,
# so later rounds are longer. No round crosses a multiple of `MATCH_DEALS`.
_FIRST_ROUNDS = (25, 60, 125, 250, 375, 500)
_LATER_ROUND = 250
# In Elo. More games are not spent on a habit that is worth less than this.
SMALL_GAIN = 25
# Or on putting two habits in order, once each one's interval is narrower than this.
_NARROW = 60
# If mending makes the bot forfeit more than this share of its games, the rest are not a fair sample.
_MOST_NEW_FORFEITS = 0.05


class Gain(msgspec.Struct):
    """A `Gain` is what mending one habit was worth."""

    deals: int
    # None if the bot forfeited too many games for them to say anything about the habit.
    verdict: Verdict | None

    @property
    def is_clear(self) -> bool:
        return self.verdict is not None and self.verdict.outcome == "better"


def deals_after_next_round(deals: int) -> int:
    return next((stop for stop in _FIRST_ROUNDS if stop > deals), deals + _LATER_ROUND)


def judge_gain(mended: Floats, own: Floats, tried: int) -> Gain:
    """Compare the bot's share of each win, by deal and seat, with and without one of `tried` habits mended.

    A game that the bot forfeited is NaN, and is left out on both sides.
    """
    deals, seats = mended.shape
    own = own[:deals]
    finished = ~np.isnan(mended + own)
    games = finished.sum(axis=1)
    if not games.any() or np.isnan(mended).mean() - np.isnan(own).mean() > _MOST_NEW_FORFEITS:
        return Gain(deals, None)
    new, old = (
        seats * np.where(finished, shares, 0).sum(axis=1)[games > 0] / games[games > 0]
        for shares in (mended, own)
    )
    return Gain(deals, judge(new, old, seats, SMALL_GAIN, tried))


def in_doubt(gains: Mapping[str, Gain]) -> list[str]:
    """Return the habits whose worth or order is still open, with the most promising first."""
    verdicts = {habit: gain.verdict for habit, gain in gains.items() if gain.verdict}
    promising = {habit: each for habit, each in verdicts.items() if each.high > SMALL_GAIN}

    def needs_games(own: Verdict) -> bool:
        if own.outcome != "better":
            return True
        # Of two habits whose order is open, the one that is known less well plays on.
        rivals = (other for other in promising.values() if other is not own and _width(other) <= _width(own))
        return _width(own) > _NARROW and any(
            other.low < own.high and own.low < other.high for other in rivals
        )

    return sorted(
        (habit for habit, each in promising.items() if needs_games(each)),
        key=lambda habit: -promising[habit].gap,
    )


def _width(verdict: Verdict) -> float:
    return verdict.high - verdict.low


def next_round(gains: Mapping[str, Gain], own_deals: int, deals_left: int) -> dict[str, int]:
    """Return the habits to play next, each with the number of deals that it will then have been played on.

    `deals_left` must pay for their deals, and for those that the bot as it is needs beyond `own_deals`.
    """
    chosen = {}
    for habit in in_doubt(gains):
        stop = deals_after_next_round(gains[habit].deals)
        cost = stop - gains[habit].deals + max(0, stop - own_deals)
        if cost <= deals_left:
            chosen[habit], own_deals, deals_left = stop, max(own_deals, stop), deals_left - cost
    return chosen
