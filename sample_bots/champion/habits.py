"""What a match has shown about each alias. Every estimate starts from a prior worth a few observations."""

from collections.abc import Sequence
from math import exp, log1p, sqrt
from operator import mul
from typing import NamedTuple

# Each further false card makes a padded play this much rarer.
PADDING_DECAY = 0.35
HOLD_BACK_CHANCE = 0.03
# Beyond this many false cards, all lies count as equally unlikely.
LONGEST_TAIL = 6


def logistic(score: float) -> float:
    return 1 / (1 + exp(-max(-30.0, min(30.0, score))))


def magnitude(cards: int) -> float:
    """A number of cards on a scale of about 0 to 1, on which small differences matter most."""
    return log1p(cards) / 3


class Share:
    """A running ratio."""

    def __init__(self, prior: float, weight: float) -> None:
        self.part = prior * weight
        self.whole = weight
        self.value = prior

    def add(self, part: float, whole: float = 1) -> None:
        self.part += part
        self.whole += whole
        self.value = self.part / self.whole


class Cues(NamedTuple):
    """What may move an opponent to call a claim."""

    constant: float
    suspicion: float
    strong_suspicion: float
    holds_proof: float
    share_of_rank_held: float
    several_cards: float
    share_of_rank_claimed: float
    impossible_count: float
    pile: float
    nearly_out: float
    last: float
    lie: float


_PLAIN_LIE = Cues(
    constant=1,
    suspicion=0.4,
    strong_suspicion=0.03,
    holds_proof=0,
    share_of_rank_held=0.25,
    several_cards=0,
    share_of_rank_claimed=0.25,
    impossible_count=0,
    pile=0.6,
    nearly_out=0.15,
    last=0,
    lie=1,
)
_PAIR = _PLAIN_LIE._replace(suspicion=0.7, strong_suspicion=0.24, several_cards=1, share_of_rank_claimed=0.5)
# Asking the call models about these shows how watchful a table is.
TYPICAL_LIES = {
    "plain_lie": _PLAIN_LIE,
    "false_pair": _PAIR,
    "evident_lie": _PLAIN_LIE._replace(suspicion=1, strong_suspicion=1),
    "late_lie": _PLAIN_LIE._replace(suspicion=0.6, strong_suspicion=0.13, nearly_out=0.5),
    "provable_lie": _PAIR._replace(holds_proof=1, share_of_rank_held=0.75),
}


class CallModel:
    """A logistic regression for one opponent's calls, refitted a step at a time by AdaGrad."""

    PRIOR = Cues(
        constant=-3.3,
        suspicion=1.5,
        strong_suspicion=2.0,
        holds_proof=4.3,
        share_of_rank_held=0.4,
        several_cards=0.0,
        share_of_rank_claimed=0.1,
        impossible_count=2.0,
        pile=-1.3,
        nearly_out=1.8,
        last=6.0,
        lie=1.2,
    )
    LEARNING_RATE = 0.6

    def __init__(self) -> None:
        self.weights = list(self.PRIOR)
        self.squared_gradients = [1.0] * len(self.weights)

    def chance(self, cues: Sequence[float]) -> float:
        return logistic(sum(map(mul, self.weights, cues)))

    def learn(self, cues: Sequence[float], called: bool) -> None:
        error = called - self.chance(cues)
        for index, cue in enumerate(cues):
            if gradient := error * cue:
                self.squared_gradients[index] += gradient * gradient
                self.weights[index] += self.LEARNING_RATE * gradient / sqrt(self.squared_gradients[index])


class Habits:
    def __init__(self) -> None:
        self.plays = 0
        # Of the plays made while holding the required rank, those with false cards added.
        self.padding = Share(0.15, 6)
        # The chance that a forced lie goes on for one more card.
        self.greed = Share(0.2, 4)
        # Of the false cards, those chosen for being needed last.
        self.foresight = Share(0.6, 3)
        # Of the plays turned over, the lies.
        self.lying = Share(0.5, 4)
        # How much more often its plays were lies than we expected: all that were called, and our own calls.
        self.surprise = Share(0, 6)
        self.surprise_when_we_call = Share(0, 6)
        self.calling = Share(0.1, 5)
        self.calling_rightly = Share(0.5, 4)
        # Of the claims that it was asked about, the true ones that it called, last plays aside.
        self.guessing = Share(0.02, 10)
        self.call_model = CallModel()

    @property
    def familiarity(self) -> float:
        return self.plays / (self.plays + 30)

    def claim_likelihoods(self, count: int, hand_size: int, copies: int) -> list[float]:
        """The chance of claiming `count` cards, by how many of the required rank the hand held."""
        padding, greed = self.padding.value, self.greed.value
        likelihoods = [(1 - greed) * greed ** min(count - 1, LONGEST_TAIL)]
        for held in range(1, copies + 1):
            if held > hand_size:
                likelihoods.append(1e-9)
            elif held == count:
                likelihoods.append(1 - padding)
            elif held > count:
                likelihoods.append(HOLD_BACK_CHANCE / (held - 1))
            else:
                tail = PADDING_DECAY ** min(count - held - 1, LONGEST_TAIL)
                likelihoods.append(padding * (1 - PADDING_DECAY) * tail)
        return likelihoods

    def note_play(self, count: int, forced: float, padded: float) -> None:
        """`forced` and `padded` are chances, unless the play was turned over."""
        self.plays += 1
        extra_cards = min(count - 1, 3)
        self.greed.add(forced * extra_cards, forced * (extra_cards + 1))
        self.padding.add(padded, 1 - forced)
