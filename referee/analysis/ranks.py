"""Find which bots are clearly stronger than which, and the ranks that each bot may therefore have."""

from statistics import NormalDist

import numpy as np

from referee.analysis.elo import ELO_PER_NAT, Ratings
from referee.analysis.intervals import normal_deviate
from referee.analysis.outcomes import Floats, Ints

ERROR_RATE = 0.05


def leads(ratings: Ratings, bots: list[int]) -> Floats:
    """Return, for each pair of `bots`, how many standard errors the first is ahead, on the normal scale."""
    elo, spread = ratings.elo[bots], ratings.covariance[np.ix_(bots, bots)]
    gap = (elo[:, None] - elo) / ELO_PER_NAT
    variance = spread.diagonal()[:, None] + spread.diagonal() - 2 * spread
    error = np.sqrt(np.maximum(variance, 1e-12)) / ELO_PER_NAT
    freedom, deals = (np.minimum.outer(each[bots], each[bots]) for each in (ratings.freedom, ratings.deals))
    # A bot that never wins has a vast error, but only downwards. The score test, which takes the error
    # where the two would be equal, sees that; it may claim no more than a clean sweep of their deals would.
    score = np.minimum(normal_deviate(2 * np.sinh(abs(gap) / 2) / error, freedom), np.sqrt(deals))
    lead: Floats = np.sign(gap) * np.maximum(normal_deviate(abs(gap) / error, freedom), score)
    return lead


def threshold(tests: int) -> float:
    """Return the lead that chance gives in any of this many tests no more often than `ERROR_RATE`."""
    return -NormalDist().inv_cdf(ERROR_RATE / 2 / tests)


def rank_ranges(ratings: Ratings, bots: list[int]) -> tuple[Ints, Ints]:
    """Return the best and worst rank that each of `bots` may have, by Holm's test of its gaps.

    Holm's test starts from the clearest gap, so a bot that is far from the rest costs them nothing.
    """
    lead = leads(ratings, bots)
    clearest_first = np.take_along_axis(lead, np.argsort(-abs(lead), axis=1), axis=1)[:, :-1]
    needed = np.array([threshold(left) for left in range(len(bots) - 1, 0, -1)])
    clear = np.logical_and.accumulate(abs(clearest_first) > needed, axis=1)
    above, below = ((clear & side).sum(axis=1) for side in (clearest_first < 0, clearest_first > 0))
    return 1 + above, len(bots) - below
