"""Work out why a bot picks up cards, compared with its rivals in the same games."""

from collections.abc import Sequence

import msgspec
import numpy as np

from referee.analysis.outcomes import Floats
from referee.protocol.replay import Replay, Step

CAUSES = ("forced lie", "chosen lie", "wrong call", "foul")
# In standard errors. Chance alone then names one of the four causes about one time in forty.
_CLEAR = 2.5
_FEWEST_GAMES = 20


class Cost(msgspec.Struct):
    """A `Cost` is the mean number of cards that a bot and its rivals pick up in a game, for one cause."""

    cause: str
    own: float
    rivals: float
    # It picks up more than its rivals do, beyond chance.
    clear: bool

    @property
    def excess(self) -> float:
        return self.own - self.rivals


def cards_picked_up(replay: Replay) -> Floats:
    """Return the cards that were picked up, by seat and cause."""
    cards = np.zeros((len(replay.hands), len(CAUSES)))
    for step in replay.steps:
        if step.taker is not None:
            cards[step.taker, CAUSES.index(_cause(step))] += len(step.taken)
    return cards


def _cause(step: Step) -> str:
    if step.foul:
        return "foul"
    if step.lie:
        return "chosen lie" if step.chosen_lie else "forced lie"
    return "wrong call"


def compare_costs(games: Sequence[tuple[Floats, Floats]]) -> list[Cost]:
    """Return the cost of each cause, with the greatest excess over the rivals first.

    Each of `games` gives the bot's cards and its rivals' mean, by cause.
    """
    if len(games) < 2:
        return []
    own, rivals = np.swapaxes(games, 0, 1)
    excess = own - rivals
    clear = excess.mean(axis=0) > _CLEAR * excess.std(axis=0, ddof=1) / np.sqrt(len(games))
    clear &= len(games) >= _FEWEST_GAMES
    costs = map(Cost, CAUSES, own.mean(axis=0).tolist(), rivals.mean(axis=0).tolist(), clear.tolist())
    return sorted(costs, key=lambda cost: -cost.excess)
