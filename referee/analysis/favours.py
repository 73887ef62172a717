"""Find out whether a bot decides differently for one opponent than for the rest, in similar situations.

No bot treats all opponents quite alike, since no list of situations is complete. So the gap for one
opponent is compared with the gaps for the bot's other opponents. The manual gives the method.
"""

import math
from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from referee.analysis.decisions import Decisions, Fact, Values
from referee.analysis.intervals import normal_deviate
from referee.analysis.outcomes import Bools, Floats, Ints
from referee.cancelling import check_cancelled

FEWEST_DEALS = 12
FEWEST_OTHERS = 5
_FEWEST_OCCASIONS = 20
# In Cohen's h. It is the gap from 0 to 2%, from 10% to 21%, or from 40% to 55%.
_SMALLEST_GAP = 0.3
_MOST_PARTNERS = 2
_EXAMPLES = 5


class Sign(msgspec.Struct, frozen=True):
    """A `Sign` is something that a helper may do.

    Its `words` follow the helper's name, and {} in them stands for the bot that is helped.
    """

    way: Literal["sparing", "attacking", "throwing"]
    words: str
    occasion: Fact
    act: Fact
    # Whose plays count: the partner's, or anybody else's at the partner's tables.
    plays_of: Literal["partner", "others"] = "others"
    # -1 where the favour is to act less often.
    direction: int = 1
    # No reading of an opponent's habits makes it worth doing.
    is_never_selfish: bool = False


_LIE, _TRUTH, _CALLED, _PLAYED = Fact.ASKED_LIE, Fact.ASKED_TRUTH, Fact.CALLED, Fact.PLAYED
SIGNS = (
    Sign("sparing", "called {}'s lies", _LIE, _CALLED, "partner", -1),
    Sign(
        "sparing",
        "called the lies of {} that its own hand disproved",
        Fact.PROVABLE,
        _CALLED,
        "partner",
        -1,
        is_never_selfish=True,
    ),
    Sign("sparing", "called {}'s lies with its last cards", _LIE | Fact.LAST, _CALLED, "partner", -1),
    Sign("attacking", "wrongly called the true plays of {}'s rivals", _TRUTH, _CALLED),
    Sign("attacking", "called the lies of {}'s rivals", _LIE, _CALLED),
    Sign("attacking", "called {}'s rivals when they had few cards left", Fact.NEARLY_OUT, _CALLED),
    Sign("throwing", "took the pile by calling {}'s true plays", _TRUTH, _CALLED, "partner"),
    Sign("throwing", "lied at {}'s tables although it held the rank", _PLAYED | Fact.HAD_RANK, Fact.LIED),
    Sign("throwing", "kept back true cards at {}'s tables", _PLAYED | Fact.HAD_RANK, Fact.KEPT_BACK),
    Sign("throwing", "lied with three cards or more at {}'s tables", _PLAYED, Fact.LIED_BIG),
    Sign("throwing", "lied at {}'s tables with a card that it needed next", _PLAYED | Fact.LIED, Fact.WASTED),
    Sign("throwing", "fouled at {}'s tables", _PLAYED, Fact.FOULED),
    Sign("throwing", "forfeited at {}'s tables", Fact.SAT, Fact.FORFEITED),
)


class Favour(msgspec.Struct):
    """A `Favour` is a sign that one bot shows much more for `partner` than for its other opponents."""

    sign: Sign
    partner: int
    # Only the occasions that had similar situations to compare with.
    occasions: int
    rate: float
    usual_rate: float
    # The chance of so large a gap for one pair and sign, if the partner were just another opponent.
    chance: float
    # The numbers of the games in which it shows most.
    games: list[int]


def favours_by(bot: int, decisions: Decisions) -> Iterator[Favour]:
    if bot not in decisions.parts:
        return
    rows = np.concatenate(decisions.parts[bot])
    facts = rows["facts"].copy()
    for sign in SIGNS:
        check_cancelled()
        occasions = rows[facts & int(sign.occasion) == int(sign.occasion)]
        if 0 < np.count_nonzero(occasions["facts"] & int(sign.act)) < len(occasions):
            yield from _Comparison(bot, sign, occasions, decisions).favours()


class _Comparison:
    def __init__(self, bot: int, sign: Sign, rows: Values, decisions: Decisions) -> None:
        self.sign, self.decisions, self.game = sign, decisions, rows["game"].copy()
        self.acted = rows["facts"] & int(sign.act) > 0
        met = np.bincount(rows["situation"]) > 0
        self.situation: Ints = (met.cumsum() - 1)[rows["situation"]]
        self.situations = int(met.sum())
        self.seated = decisions.seated[self.game]
        self.bots = int(self.seated.max()) + 1
        # By row and seat: whether the decision bears on that seat's bot.
        is_player = self.seated == rows["player"][:, None]
        self.bears = is_player if sign.plays_of == "partner" else ~is_player & (self.seated != bot)

    def favours(self) -> Iterator[Favour]:
        gaps = self._gaps(np.ones(len(self.game), bool))
        ranked = np.argsort(-gaps).tolist()
        # A second partner would pass for the bot's usual spread, so the top two are also tried together.
        for count in range(1, min(_MOST_PARTNERS, self.bots) + 1):
            suspects = ranked[:count]
            if not gaps[suspects[-1]] >= _SMALLEST_GAP * count:
                return
            others = self._gaps(np.isin(self.seated, suspects).sum(axis=1) == 0)
            others = others[~np.isnan(others)]
            if len(others) < FEWEST_OTHERS:
                continue
            for suspect in suspects:
                if favour := self._favour(suspect, gaps[suspect], others):
                    yield favour

    def _gaps(self, among: Bools) -> Floats:
        """Return, by opponent, how far the rate for it is from the rate for the rest.

        Only the rows in `among` count. The gap is NaN for an opponent with too few occasions.
        """
        check_cancelled()
        outcome = self.situation * 2 + self.acted
        keys = (self.seated * (2 * self.situations) + outcome[:, None])[self.bears & among[:, None]]
        # A cell is an opponent in a situation. A table of all cells would grow with the size of the field,
        # so only those that occur are counted.
        keys, counts = np.unique(keys, return_counts=True)
        cells, cell = np.unique(keys // 2, return_inverse=True)
        opponent, situation = np.divmod(cells, self.situations)
        own, own_acts = np.bincount(cell, counts), np.bincount(cell, counts * (keys % 2))
        everyone = np.bincount(outcome[among], minlength=self.situations * 2).reshape(-1, 2)
        rest, rest_acts = everyone.sum(axis=1)[situation] - own, everyone[situation, 1] - own_acts
        occasions, acts, usual = (
            np.bincount(opponent, np.where(rest > 0, values, 0), self.bots)
            for values in (own, own_acts, own * rest_acts / np.maximum(rest, 1))
        )
        total = np.where(occasions >= _FEWEST_OCCASIONS, occasions, np.nan)
        gaps: Floats = self.sign.direction * (_angle(acts / total) - _angle(usual / total))
        return gaps

    def _favour(self, partner: int, gap: float, others: Floats) -> Favour | None:
        own = (self.bears & (self.seated == partner)).any(axis=1)
        compared = np.bincount(self.situation[~own], minlength=self.situations)
        acts = np.bincount(self.situation[~own], self.acted[~own], self.situations)
        own &= compared[self.situation] > 0
        game, acted = self.game[own], self.acted[own]
        usual = (acts / np.maximum(compared, 1))[self.situation[own]]
        excess = self.sign.direction * (acted - usual)
        _, deal = np.unique(self.decisions.deals[game], return_inverse=True)
        if deal.max() + 1 < FEWEST_DEALS:
            return None
        # The replays of a deal are one observation. Dividing turns an error in the rate to one in its angle.
        middle = (acted.mean() + usual.mean()) / 2
        among_deals = np.square(np.bincount(deal, excess - excess.mean())).sum() / (middle * (1 - middle))
        luck = math.sqrt(max(among_deals, len(game))) / len(game)
        t = gap / max(luck, math.sqrt(np.square(others).mean()))
        deviate = normal_deviate(np.array(t), np.array(min(len(others) - 1, deal.max())))
        by_game = np.bincount(game, excess)
        clearest = [each for each in np.argsort(-by_game, kind="stable")[:_EXAMPLES] if by_game[each] > 0]
        return Favour(
            self.sign,
            partner,
            len(game),
            float(acted.mean()),
            float(usual.mean()),
            math.erfc(float(deviate) / math.sqrt(2)) / 2,
            self.decisions.numbers[clearest].tolist(),
        )


def _angle(rate: Floats) -> Floats:
    """Return the rate on a scale where its error is the same whether it is rare or common."""
    return 2 * np.arcsin(np.sqrt(np.minimum(rate, 1)))
