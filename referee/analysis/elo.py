"""Fit Luce's model to all games at once. The manual gives the method in words.

Strengths are natural logs here, and become Elo only on the way out.
"""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from referee.analysis.intervals import covariance, t_quantile
from referee.analysis.outcomes import Floats, Ints, Outcomes

ELO_PER_NAT = 400 / math.log(10)
MEAN_ELO = 1500
PRIOR_ELO = 1000
_PRIOR_PRECISION = (ELO_PER_NAT / PRIOR_ELO) ** 2


class Ratings(msgspec.Struct):
    elo: Floats
    covariance: Floats
    # By bot: the degrees of freedom of its error, and the deals that it has played.
    freedom: Floats
    deals: Floats

    @property
    def reach(self) -> Floats:
        """This is, for each bot, how many standard errors make a 95% interval."""
        return t_quantile(self.freedom)

    @property
    def margin(self) -> Floats:
        margin: Floats = self.reach * np.sqrt(np.maximum(self.covariance.diagonal(), 0))
        return margin

    def about(self, bots: list[int]) -> "Ratings":
        """Return a copy with the mean of `bots`, if there are any, at 1500, and errors for gaps to it."""
        if not bots:
            return msgspec.structs.replace(self)
        shared = self.covariance[bots].mean(axis=0)
        return msgspec.structs.replace(
            self,
            elo=self.elo - self.elo[bots].mean() + MEAN_ELO,
            covariance=self.covariance - shared - shared[:, None] + shared[bots].mean(),
        )

    def too_close(self, a: int, b: int) -> bool:
        """Return whether the 95% interval of the gap between two bots includes zero."""
        variance = self.covariance[a, a] + self.covariance[b, b] - 2 * self.covariance[a, b]
        reach = t_quantile(self.freedom[[a, b]]).max()
        return bool(abs(self.elo[a] - self.elo[b]) <= reach * math.sqrt(max(variance, 0)))


class _Contests:
    """A `_Contests` treats each place as a contest among the seats still in, and merges equal contests."""

    def __init__(self, outcomes: Outcomes) -> None:
        self._outcomes = outcomes
        size = outcomes.places.shape[1]
        self._places = range(1, size if outcomes.play_on else 2)
        bits = 1 << np.arange(size)
        keys = [outcomes.table << size | (outcomes.places >= place) @ bits for place in self._places]
        kinds, inverse = np.unique(np.concatenate(keys), return_inverse=True)
        # By place and game: the kind of contest.
        self._kind: Ints = inverse.reshape(len(keys), -1)
        self.bots: Ints = outcomes.tables[kinds >> size]
        self._present = (kinds[:, None] & bits) > 0
        self.won = np.zeros(self.bots.shape)
        for place, kind in zip(self._places, self._kind, strict=True):
            for position, winners in enumerate(self._winners(place).T):
                self.won[:, position] += np.bincount(kind, winners, len(kinds))
        self.held = self.won.sum(axis=1, keepdims=True)

    def _winners(self, place: int) -> Floats:
        # Breslow's rule counts each tied seat in full; a shared win is shared.
        outcomes = self._outcomes
        return (outcomes.places == place).astype(np.float64) if outcomes.play_on else outcomes.win_shares()

    def chances(self, strength: Floats) -> Floats:
        weights = np.exp(strength - strength.max())[self.bots] * self._present
        chances: Floats = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        return chances

    def log_posterior(self, strength: Floats) -> float:
        fit = self.won * np.log(np.maximum(self.chances(strength), 1e-300))
        return float(fit.sum() - _PRIOR_PRECISION * strength @ strength / 2)

    def slope_and_curvature(self, strength: Floats) -> tuple[Floats, Floats]:
        count = len(strength)
        chances = self.chances(strength)
        expected = self.held * chances
        slope = np.bincount(self.bots.ravel(), (self.won - expected).ravel(), count)
        curvature: Floats = np.diag(
            np.bincount(self.bots.ravel(), expected.ravel(), count) + _PRIOR_PRECISION
        )
        for bots, weights in zip(self.bots.T, expected.T, strict=True):
            cells = (bots[:, None] * count + self.bots).ravel()
            curvature -= np.bincount(cells, (weights[:, None] * chances).ravel(), count**2).reshape(
                count, count
            )
        return slope - _PRIOR_PRECISION * strength, curvature

    def surprises(self, strength: Floats) -> Floats:
        """Return, by game and position, the places won less those that the model expects."""
        chances = self.chances(strength)
        total = np.zeros(self._outcomes.places.shape)
        for place, kind in zip(self._places, self._kind, strict=True):
            winners = self._winners(place)
            total += winners
            total -= winners.sum(axis=1, keepdims=True) * chances[kind]
        return total


def place_newcomer(outcomes: Outcomes, known: Sequence[float | None]) -> float:
    """Return the Elo of the one bot whose rating is None, with every other bot's held as it is."""
    newcomer, contests = list(known).index(None), _Contests(outcomes)
    mean = float(np.mean([elo for elo in known if elo is not None]))
    strength = np.array([0.0 if elo is None else (elo - mean) / ELO_PER_NAT for elo in known])
    for _ in range(200):
        slope, curvature = contests.slope_and_curvature(strength)
        # Newton's step overshoots where a bot almost never wins.
        step = np.clip(slope[newcomer] / curvature[newcomer, newcomer], -0.5, 0.5)
        strength[newcomer] += step
        if abs(step) < 1e-6:
            break
    return mean + ELO_PER_NAT * float(strength[newcomer])


def fit(outcomes: Outcomes) -> Ratings:
    contests = _Contests(outcomes)
    strength = np.zeros(outcomes.bots)
    height = contests.log_posterior(strength)
    for _ in range(200):
        slope, curvature = contests.slope_and_curvature(strength)
        step = np.linalg.solve(curvature, slope)
        if np.abs(step).max() < 1e-6:
            break
        # Newton's step overshoots where a bot almost never wins.
        while (higher := contests.log_posterior(strength + step)) < height - 1e-9 * (1 + abs(height)):
            step /= 2
        strength, height = strength + step, higher
    spread, freedom = covariance(outcomes, contests.surprises(strength), curvature)
    elo = MEAN_ELO + ELO_PER_NAT * (strength - strength.mean())
    return Ratings(elo, ELO_PER_NAT**2 * spread, freedom, outcomes.games() / outcomes.tables.shape[1])
