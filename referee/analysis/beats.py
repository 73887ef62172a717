"""Decide whether a bot wins clearly more than a fair share against copies of another.

This is Wald's sequential test, of an equal bot against one that is `EDGE_ELO` better.
docs/developer/statistics.md gives the method in words.
"""

import math

from referee.analysis.elo import ELO_PER_NAT

EDGE_ELO = 50
# Below the 5% that is promised for each kind of error, to leave room for the limit on games.
_ERROR_RATE = 0.03
# The games after which the test looks, as multiples of those in which an equal bot gives one nat of evidence.
_LOOKS = (0.4, 0.8, 1.6, 3.2, 5.2, 7.8, 10.4, 13)


def deals_at_looks(seats: int) -> list[int]:
    """Return after how many deals the test looks. Each deal is played once from every seat."""
    for_win, for_loss = _evidence(seats)
    games_a_nat = -1 / (for_win / seats + for_loss * (1 - 1 / seats))
    return [math.ceil(look * games_a_nat / seats) for look in _LOOKS]


def judge_beats(wins: float, deals: int, seats: int) -> bool | None:
    """Return the verdict after `deals` deals, or None if more must be played."""
    for_win, for_loss = _evidence(seats)
    evidence = wins * for_win + (deals * seats - wins) * for_loss
    is_clear = abs(evidence) >= math.log((1 - _ERROR_RATE) / _ERROR_RATE)
    return evidence > 0 if is_clear or deals >= deals_at_looks(seats)[-1] else None


def _evidence(seats: int) -> tuple[float, float]:
    """Return the log of how much likelier a win, and a loss, is for the better bot."""
    strength = math.exp(EDGE_ELO / ELO_PER_NAT)
    fair, better = 1 / seats, strength / (strength + seats - 1)
    return math.log(better / fair), math.log((1 - better) / (1 - fair))
