"""What makes a bot pick up cards, beside its rivals in the same games."""

from collections.abc import Sequence

import msgspec
import numpy as np

from referee.analysis.outcomes import Floats
from referee.protocol.replay import Replay

CAUSES = ("forced lie", "chosen lie", "wrong call", "foul")
# Of standard errors: chance alone then names one of the four causes about one time in forty.
_CLEAR = 2.5
_FEWEST_GAMES = 20


class Cost(msgspec.Struct):
    """Cards picked up in a game, on average."""

    cause: str
    own: float
    rivals: float
    # It picks up more than its rivals do, beyond chance.
    clear: bool

    @property
    def excess(self) -> float:
        return self.own - self.rivals


def cards_picked_up(replay: Replay) -> Floats:
    """By seat and cause. A lie is chosen if the liar held the required rank."""
    cards, hands = np.zeros((len(replay.hands), len(CAUSES))), replay.hands
    for step in replay.steps:
        if step.taker is not None:
            lie = "chosen lie" if any(card[0] == step.rank for card in hands[step.player]) else "forced lie"
            cause = "foul" if step.foul else lie if step.lie else "wrong call"
            cards[step.taker, CAUSES.index(cause)] += len(step.taken)
        hands = step.hands
    return cards


def compare_costs(games: Sequence[tuple[Floats, Floats]]) -> list[Cost]:
    """Each game gives the bot's cards and its rivals' mean, by cause. The greatest excess comes first."""
    if len(games) < 2:
        return []
    own, rivals = np.swapaxes(games, 0, 1)
    excess = own - rivals
    clear = excess.mean(axis=0) > _CLEAR * excess.std(axis=0, ddof=1) / np.sqrt(len(games))
    clear &= len(games) >= _FEWEST_GAMES
    costs = map(Cost, CAUSES, own.mean(axis=0).tolist(), rivals.mean(axis=0).tolist(), clear.tolist())
    return sorted(costs, key=lambda cost: -cost.excess)
