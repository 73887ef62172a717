"""What a match has shown about each alias. Priors carry the first games."""

from collections.abc import Callable, Sequence
from math import exp, log, sqrt
from operator import mul
from typing import NamedTuple

# Each further false card makes a padded play this much rarer.
PADDING_DECAY = 0.35
# Beyond this many false cards, all lies count as equally unlikely.
LONGEST_TAIL = 6
# Never quite zero, so that a wrong guess can be put right.
IMPOSSIBLE = 1e-9

# How often a player may do something, and some priors over those levels.
LEVELS = (0.003, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.997)
HARDLY_EVER = (0.75, 0.15, 0.05, 0.025, 0.015, 0.005, 0.003, 0.002)
SELDOM = (0.25, 0.1, 0.2, 0.2, 0.13, 0.06, 0.03, 0.03)
NEVER_OR_ALWAYS = (0.25, 0.03, 0.03, 0.04, 0.07, 0.08, 0.15, 0.35)
USUALLY = (0.1, 0.02, 0.02, 0.03, 0.05, 0.08, 0.15, 0.55)
# The chance, at each observation, that the player has changed its ways.
DRIFT = 0.0005


def logistic(score: float) -> float:
    return 1 / (1 + exp(-score if score > -30 else 30))


def magnitude(cards: float) -> float:
    """A number of cards on a scale of about 0 to 1, on which small differences matter most."""
    return log(1 + cards) / 3


def tail(goes_on: float, cards: int) -> float:
    """The chance of stopping at `cards`, for a player who adds each further one with chance `goes_on`."""
    return (1 - goes_on) * goes_on ** min(cards - 1, LONGEST_TAIL)


class Share:
    """A running average."""

    def __init__(self, prior: float, weight: float) -> None:
        self.part = prior * weight
        self.whole = weight
        self.value = prior

    def add(self, observed: float) -> None:
        self.part += observed
        self.whole += 1
        self.value = self.part / self.whole


class Tendency:
    """How often a player does something that we seldom see outright, estimated by Bayes' rule."""

    def __init__(self, prior: Sequence[float]) -> None:
        self.prior = self.weights = prior
        self.value: float = sum(map(mul, prior, LEVELS))

    def update(self, likelihood: Callable[[float], float]) -> None:
        """`likelihood` gives the chance of what was seen, for each level."""
        joint = list(map(mul, self.weights, map(likelihood, LEVELS)))
        scale = (1 - DRIFT) / sum(joint)
        self.weights = [now * scale + DRIFT * prior for now, prior in zip(joint, self.prior, strict=True)]
        self.value = sum(map(mul, self.weights, LEVELS))


class Cues(NamedTuple):
    """What may move an opponent to call without proof. The defaults describe a plain lie of one card."""

    constant: float = 1
    suspicion: float = 0.4
    strong_suspicion: float = 0.03
    share_of_rank_held: float = 0.25
    several_cards: float = 0
    share_of_rank_claimed: float = 0.25
    impossible_count: float = 0
    pile: float = 0.6
    nearly_out: float = 0.15
    last: float = 0


class Sight(NamedTuple):
    """How a claim looks to one opponent.

    If it is a lie, the opponent may have proof in its hand, or else by counting the cards that it has seen.
    """

    cues: Cues
    hand_proof: float
    counted_proof: float


class CallModel:
    """One opponent's calls: on proof, or on a hunch, which is a logistic regression fitted by AdaGrad."""

    PRIOR = Cues(
        constant=-3.6,
        suspicion=1.5,
        strong_suspicion=2.0,
        share_of_rank_held=0.4,
        several_cards=0.0,
        share_of_rank_claimed=0.1,
        impossible_count=1.0,
        pile=-1.3,
        nearly_out=1.8,
        last=8.0,
    )
    # It may know things that the cues miss, so one more weight is for the claim being a lie.
    PRIOR_FOR_LIE = 1.2
    LEARNING_RATE = 0.6

    def __init__(self) -> None:
        self.weights = [*self.PRIOR, self.PRIOR_FOR_LIE]
        self.squared_gradients = [1.0] * len(self.weights)
        self.on_hand_proof = Tendency(USUALLY)
        self.on_counted_proof = Tendency(NEVER_OR_ALWAYS)

    def hunch(self, cues: Cues, lie: bool) -> float:
        return logistic(sum(map(mul, self.weights, (*cues, lie))))

    def passes(self, sight: Sight, lie: bool) -> float:
        return (1 - self.hunch(sight.cues, lie)) * (self._overlooks(sight) if lie else 1)

    def learn(self, sight: Sight, lie: float, called: bool) -> float:
        """`lie` is a chance. Returns by how much the answer raises the odds of proof in the hand."""
        if_true, if_lie = self.hunch(sight.cues, False), self.hunch(sight.cues, True)
        true_passes, lie_passes = (1 - lie) * (1 - if_true), lie * (1 - if_lie)
        overlooked = self._overlooks(sight)
        proof_passes = (1 - if_lie) * (1 - self.on_hand_proof.value)

        def likelihood(overlooked: float) -> float:
            passes = true_passes + lie_passes * overlooked
            return (1 - passes if called else passes) + 1e-6

        def refine(tendency: Tendency, proof: float) -> None:
            otherwise = overlooked + proof * tendency.value
            if lie * proof > 0.01:
                tendency.update(lambda level: likelihood(otherwise - proof * level))

        observed = likelihood(overlooked)
        slope = (1 if called else -1) / observed
        lie_gradient = slope * lie_passes * overlooked * if_lie
        gradient = slope * true_passes * if_true + lie_gradient
        for index, step in enumerate([*(gradient * cue for cue in sight.cues), lie_gradient]):
            self.squared_gradients[index] += step * step
            self.weights[index] += self.LEARNING_RATE * step / sqrt(self.squared_gradients[index])
        refine(self.on_hand_proof, sight.hand_proof)
        refine(self.on_counted_proof, sight.counted_proof)

        proved, with_proof = lie * sight.hand_proof, 1 - proof_passes if called else proof_passes
        if not 0.01 <= proved <= 0.99:
            return 1
        return with_proof * (1 - proved) / (observed - proved * with_proof)

    def _overlooks(self, sight: Sight) -> float:
        by_hand = sight.hand_proof * self.on_hand_proof.value
        return 1 - by_hand - sight.counted_proof * self.on_counted_proof.value


class Habits:
    def __init__(self) -> None:
        self.plays = 0
        # Of the plays made while holding the required rank, those with false cards added.
        self.padding = Tendency(SELDOM)
        # The chance that a forced lie goes on for one more card.
        self.greed = Tendency(SELDOM)
        # Of the true plays made while holding several of the rank, those that kept some.
        self.holding_back = Tendency(HARDLY_EVER)
        # Of the false cards, those chosen for being needed last.
        self.foresight = Tendency(NEVER_OR_ALWAYS)
        # Where the rules allow it: of its plays, those that hide cards, and how many they hide.
        self.hiding = Tendency(HARDLY_EVER)
        self.hidden_cards = Share(3, 1)
        self.caught_hiding = False
        # Whether it has passed a play by somebody who had been caught hiding.
        self.lenient = False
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
        pads, holds = self.padding.value, self.holding_back.value
        likelihoods = [tail(self.greed.value, count)]
        for held in range(1, copies + 1):
            if held > hand_size:
                likelihoods.append(IMPOSSIBLE)
            elif held == count:
                likelihoods.append((1 - pads) * (1 - holds if held > 1 else 1))
            elif held > count:
                likelihoods.append((1 - pads) * holds / (held - 1))
            else:
                likelihoods.append(pads * tail(PADDING_DECAY, count - held))
        return likelihoods

    def hides_unnoticed(self, notice: float) -> float:
        """The chance that a play hides cards, given that we noticed none."""
        unnoticed: float = self.hiding.value * (1 - notice) ** self.hidden_cards.value
        return unnoticed / (unnoticed + 1 - self.hiding.value)

    def note_hidden(self, cards: int) -> None:
        self.hiding.update(lambda level: level if cards else 1 - level)
        if cards:
            self.hidden_cards.add(cards)
            self.caught_hiding = True

    def note_nothing_noticed(self, notice: float) -> None:
        unnoticed = (1 - notice) ** self.hidden_cards.value
        self.hiding.update(lambda level: level * unnoticed + 1 - level)

    def note_play(self, count: int, forced: float, padded: float, held_back: float) -> None:
        """The last three are the chances of each kind of play."""
        self.plays += 1
        honest = max(0.0, 1 - forced - padded) + IMPOSSIBLE
        pads, stops = self.padding.value, tail(self.greed.value, count)
        self.padding.update(lambda level: forced + padded * level / pads + honest * (1 - level) / (1 - pads))
        self.greed.update(lambda level: forced * tail(level, count) / stops + padded + honest)
        holds, played_all = self.holding_back.value, max(0.0, honest - held_back) if count > 1 else 0
        neither = 1 + IMPOSSIBLE - held_back - played_all
        self.holding_back.update(
            lambda level: neither + held_back * level / holds + played_all * (1 - level) / (1 - holds)
        )

    def note_false_card(self, if_planned: float, if_blind: float) -> None:
        """The arguments are the chances of lying with the card that was shown."""
        self.foresight.update(lambda level: level * if_planned + (1 - level) * if_blind)
