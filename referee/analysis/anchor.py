"""Give ratings as gaps to one bot, so that they stay comparable when the rest of the field changes."""

from typing import Literal, TypeAlias

import numpy as np

from referee.analysis.elo import ELO_PER_NAT, MEAN_ELO, Ratings
from referee.analysis.outcomes import Floats

AboveAnchor: TypeAlias = Literal["yes", "no", "unclear"]


def anchored(ratings: Ratings, anchor: int) -> tuple[Floats, Floats, Floats]:
    """Return each bot's rating with the anchor at 1500, and the ends of the 95% interval of that gap."""
    gaps = ratings.about([anchor])
    gaps.freedom = np.minimum(gaps.freedom, gaps.freedom[anchor])
    elo, margin = gaps.elo, gaps.margin
    # The end nearer to the anchor uses the score test of `leads`, in case one of the two hardly ever wins.
    score = 2 * ELO_PER_NAT * np.arcsinh(margin / ELO_PER_NAT / 2)
    inwards = np.where(np.minimum(gaps.deals, gaps.deals[anchor]) >= gaps.reach**2, score, margin)
    above = elo > MEAN_ELO
    return elo, elo - np.where(above, inwards, margin), elo + np.where(above, margin, inwards)


def above_anchor(low: float, high: float) -> AboveAnchor:
    """Return whether an interval lies above the anchor. The anchor's own interval does not."""
    if low > MEAN_ELO:
        return "yes"
    return "no" if high <= MEAN_ELO else "unclear"
