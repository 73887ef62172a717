"""A test of whether one bot beats another on paired deals, which may be looked at as often as one likes.

The interval is Robbins's normal-mixture confidence sequence: the chance that it ever misses the true gap,
over all looks, is about `ERROR_RATE`.
"""

import math
from typing import Literal

import msgspec
import numpy as np

from referee.ratings.elo import ELO_PER_NAT
from referee.ratings.outcomes import Floats

ERROR_RATE = 0.04
DEALS_PER_LOOK = 100
DEFAULT_MARGIN = 20
# The size of gap, in Elo, at which the test is most keen.
_TUNED_GAP = 30


class Verdict(msgspec.Struct):
    outcome: Literal["better", "worse", "same", "undecided"]
    gap: float
    low: float
    high: float


def judge(new: Floats, old: Floats, seats: int, margin: float) -> Verdict:
    """`new` and `old` are each bot's wins by deal, out of `seats` games on that deal."""
    # Two imaginary deals, one won by each bot, keep the interval open when nothing has differed yet.
    shares = np.stack([np.append(new, (1, 0)), np.append(old, (0, 1))]) / seats
    mean = shares.mean(axis=1).clip(max=1 - 1e-9)
    gap = ELO_PER_NAT * float(np.log(mean / (1 - mean)) @ (1, -1))
    influence = ELO_PER_NAT * (shares[0] / (mean[0] * (1 - mean[0])) - shares[1] / (mean[1] * (1 - mean[1])))
    variance = float(influence.var(ddof=1)) / len(influence)
    ratio = _TUNED_GAP**2 / variance
    reach = math.sqrt(variance * (1 + 1 / ratio) * math.log((1 + ratio) / ERROR_RATE**2))
    low, high = gap - reach, gap + reach
    if low > 0 or high < 0:
        return Verdict("better" if low > 0 else "worse", gap, low, high)
    return Verdict("same" if -margin < low and high < margin else "undecided", gap, low, high)
