"""Search ranges of parameters for the best noisy score, by CMA-ES."""

from collections.abc import Sequence

import msgspec
import numpy as np

from referee.analysis.outcomes import Floats

# Candidates in a round. Many rough scores steer CMA-ES through noise better than a few exact ones.
POPULATION = 32
# The search may stray this far past a range, to where the range's end is played: the best is often there.
_OVERHANG = 0.25


class Parameter(msgspec.Struct, frozen=True):
    name: str
    low: float
    high: float
    whole: bool = False

    def value(self, position: float) -> int | float:
        """Return the value at `position`, which runs from 0 to 1 over the range."""
        position = min(max(position, 0), 1)
        if self.whole:
            return min(int(self.low) + int(position * (self.high - self.low + 1)), int(self.high))
        digits = 3 - int(np.floor(np.log10(self.high - self.low)))
        return min(max(round(self.low + position * (self.high - self.low), digits), self.low), self.high)


class Round(msgspec.Struct):
    points: list[list[float]]
    scores: list[float]


def rounds_wanted(parameters: int) -> int:
    return 9 + parameters


class Search:
    """A `Search` proposes values. The same seed and rounds give the same next round, so it can be resumed."""

    def __init__(self, parameters: Sequence[Parameter], seed: int) -> None:
        # This import is slow wherever SciPy is installed, so only a search pays for it.
        from cmaes import CMA  # type: ignore[import-untyped]

        self._parameters, self._seed = parameters, seed
        box = np.tile([-_OVERHANG, 1 + _OVERHANG], (len(parameters), 1))
        self._optimiser = CMA(np.full(len(parameters), 0.5), 0.3, box, population_size=POPULATION)
        self._centres: list[Floats] = [self._optimiser.mean.copy()]

    def ask(self) -> list[list[float]]:
        self._optimiser.reseed_rng((self._seed + len(self._centres)) % 2**32)
        return [self._optimiser.ask().tolist() for _ in range(POPULATION)]

    def tell(self, played: Round) -> None:
        self._optimiser.tell(
            [(np.array(p), -score) for p, score in zip(played.points, played.scores, strict=True)]
        )
        self._centres.append(self._optimiser.mean.copy())

    def values(self, point: Sequence[float]) -> dict[str, int | float]:
        return {
            each.name: each.value(position) for each, position in zip(self._parameters, point, strict=True)
        }

    def best(self) -> dict[str, int | float]:
        """Return the mean centre of the later rounds, because the top scorer is mostly lucky."""
        return self.values(np.mean(self._centres[len(self._centres) // 2 :], axis=0).tolist())
