"""Test whether one bot beats another on paired deals, in a way that may be looked at any number of times.

The interval is Robbins's normal-mixture confidence sequence: the chance that it ever misses the true gap,
over all looks, is about `ERROR_RATE`.
"""

import math
from typing import Literal

import msgspec
import numpy as np

from referee.analysis.elo import ELO_PER_NAT
from referee.analysis.outcomes import Floats

ERROR_RATE = 0.04
DEALS_PER_LOOK = 100
DEFAULT_MARGIN = 20
# The size of gap, in Elo, to which the test is most sensitive.
_TUNED_GAP = 30
# An interval that reaches down to no wins at all ends at this many, to stay finite.
_LEAST_WINS = 0.01


class Verdict(msgspec.Struct):
    outcome: Literal["better", "worse", "same", "undecided"]
    gap: float
    low: float
    high: float


def judge(new: Floats, old: Floats, seats: int, margin: float, pairs: int = 1) -> Verdict:
    """Judge two bots by their wins on each deal, out of `seats` games on that deal.

    The error rate is shared among as many `pairs` as might be judged.
    """
    # Two imaginary deals, one won by each bot, keep the interval open when nothing has differed yet.
    new, old = np.append(new, (1, 0)) / seats, np.append(old, (0, 1)) / seats
    # The test is on the lead in win share. On the Elo scale, a bot that never wins has no bounded error.
    lead, middle = float((new - old).mean()), float((new + old).mean()) / 2
    variance = float((new - old).var(ddof=1)) / len(new)
    ratio = (_TUNED_GAP / ELO_PER_NAT * middle * (1 - middle)) ** 2 / variance
    reach = math.sqrt(variance * (1 + 1 / ratio) * math.log((1 + ratio) / (ERROR_RATE / pairs) ** 2))
    rarest = _LEAST_WINS / (len(new) * seats)
    gap, low, high = (_as_elo(middle, value, rarest) for value in (lead, lead - reach, lead + reach))
    if low > 0 or high < 0:
        return Verdict("better" if low > 0 else "worse", gap, low, high)
    return Verdict("same" if -margin < low and high < margin else "undecided", gap, low, high)


def _as_elo(middle: float, lead: float, rarest: float) -> float:
    """Return a lead in win share as a gap in Elo.

    Against the same opponents, Luce's model makes a bot's odds of winning proportional to its strength.
    """
    new, old = (min(max(middle + side * lead / 2, rarest), 1 - rarest) for side in (1, -1))
    return ELO_PER_NAT * math.log(new / (1 - new) * (1 - old) / old)
