"""The prospects of a rival's hand, which we can only guess at."""

from collections.abc import Sequence
from math import exp, pi, prod, sqrt
from operator import mul

from habits import logistic
from whereabouts import count_chances


class Holding:
    """How many cards of one rank a hand holds."""

    def __init__(self, chances: Sequence[float]) -> None:
        self.exactly = count_chances(chances)
        self.lacking = self.exactly[0]
        self.mean = sum(chances)
        self.variance = self.mean - sum(map(mul, chances, chances))


class Threat:
    """What happens if the rival plays all its true cards each turn, or else one false card."""

    def __init__(self, holdings: list[Holding], size: int, coming: list[int]) -> None:
        """`holdings` are by rank, and `coming` has the ranks of its turns."""
        self.size, self.coming = size, coming
        by_turn = [holdings[rank] for rank in coming]
        # By turn: the chances that it must lie then, and that it has gone out with a true play.
        self.lies, self.out_by = [0.0] * 13, [0.0] * 13
        self.turns = 0.0
        # Roughly the chance that none of its lies is plain to us.
        self.slips_through = 1.0
        shed, variance, still_in, out = 0.0, 0.0, float(size > 0), float(size == 0)
        for turn, holding in enumerate(by_turn):
            if still_in > 0.01:
                self.turns += still_in
                self.lies[turn] = still_in * holding.lacking
                self.slips_through *= 1 - self.lies[turn] * holding.lacking
                shed += holding.mean + holding.lacking
                variance += holding.variance
                lasts = logistic((size - 0.5 - shed) / sqrt(0.01 + 0.14 * variance))
                lasts = min(still_in, lasts) if turn + 1 < size else 0
                out += (still_in - lasts) * (1 - holding.lacking)
                still_in = lasts
            self.out_by[turn] = out
        self.gaps = sum(self.lies)
        self.cost = self.turns + 1.5 * self.gaps
        self.needs_no_lie = clean_run(by_turn, size)


def clean_run(by_turn: list[Holding], size: int) -> float:
    """The chance that the hand is an unbroken run of its coming ranks, and nothing else."""
    lacking = [holding.lacking for holding in by_turn]
    chance = float(size == 0)
    holds_all, shed, spread = 1.0, 0.0, 0.0
    for turn, holding in enumerate(by_turn[:size]):
        if holds_all <= 1e-3:
            break
        # The cards shed so far, given that every rank was held, are taken to be normally distributed.
        holds = 1 + 1e-6 - holding.lacking
        mean = holding.mean / holds
        holds_all *= holds
        shed += mean
        spread += max(0.0, (holding.variance + holding.mean**2) / holds - mean**2)
        fits = exp(-((size - shed) ** 2) / (0.2 + 2 * spread)) / sqrt(1 + 2 * pi * spread)
        chance += holds_all * prod(lacking[turn + 1 :]) * fits
    # Independent slots add up to the hand's size only some of the time, but we know that they do.
    return min(1.0, chance * sqrt(1 + 2 * pi * sum(holding.variance for holding in by_turn)))
