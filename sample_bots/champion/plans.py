"""How soon a hand can go out, given the fixed order in which its ranks will be required.

A last play is always called, so it must be true. A plan therefore picks a rank held to finish on. Each
turn before that without the required rank is a *gap*, which forces a lie and so sheds one card that is
needed too late. Late cards that outnumber the gaps are *excess*, and must go as padding.
"""

from itertools import accumulate
from math import sqrt
from operator import mul
from typing import NamedTuple

from habits import magnitude

# The price of a lie, in turns, at a trusting table and at a watchful one.
BOLD_PRICE = 0.7
CAREFUL_PRICE = 3.1


class Route(NamedTuple):
    turns: int
    gaps: int
    excess: int
    danger: float

    def cost(self, price: float) -> float:
        return self.turns + price * (self.gaps / 2 + self.danger + self.excess)


ALREADY_OUT = Route(turns=0, gaps=0, excess=0, danger=0)
# For a hand with too few cards to last until any of its ranks comes up.
STUCK = Route(turns=13, gaps=4, excess=0, danger=2)
STUCK_COST = 25


def routes(held: list[int], danger: list[float]) -> list[Route]:
    """Every way to finish. Both lists are in the order in which the ranks will be required."""
    found = []
    late = sum(held)
    gaps, total_danger = 0, 0.0
    for turn, count in enumerate(held[:late]):
        if count:
            late -= count
            found.append(Route(turn + 1, gaps, max(0, late - gaps), total_danger))
        else:
            gaps += 1
            total_danger += danger[turn]
    return found


def describe_hand(held: list[int], danger: list[float]) -> dict[str, float]:
    """The features of a hand that we know. `danger` says how easily a lie is caught on each turn."""
    size, ranks = sum(held), 13 - held.count(0)
    choices = routes(held, danger) or [STUCK if size else ALREADY_OUT]
    stuck = choices[0] is STUCK
    bold = min(choices, key=lambda route: route.cost(BOLD_PRICE))
    careful = min(choices, key=lambda route: route.cost(CAREFUL_PRICE))
    true_turns = [*held, 0].index(0)
    return {
        "bold_turns": bold.turns / 8,
        "bold_gaps": bold.gaps / 4,
        "bold_excess": magnitude(bold.excess) * 1.5,
        "careful_turns": careful.turns / 8,
        "careful_gaps": careful.gaps / 4,
        "careful_excess": magnitude(careful.excess) * 1.5,
        "careful_danger": careful.danger / 2,
        "nearness": 4 / (4 + (STUCK_COST if stuck else careful.cost(CAREFUL_PRICE))),
        "stuck": stuck,
        "needs_no_lie": true_turns == ranks,
        "true_turns": magnitude(true_turns),
        "holds_next_rank": held[0] > 0,
        "ranks": ranks / 13,
        "size": magnitude(size),
    }


class Threat(NamedTuple):
    """The prospects of a hand that we can only guess at."""

    size: int
    turns: int
    gaps: float
    lacks_next_rank: float
    needs_no_lie: float

    @property
    def cost(self) -> float:
        return self.turns + 1.5 * self.gaps

    def describe(self) -> dict[str, float]:
        return {
            "nearly_out": 2 / (1 + self.size),
            "size": magnitude(self.size),
            "turns": self.turns / 8,
            "gaps": self.gaps / 4,
            "lacks_next_rank": self.lacks_next_rank,
            "needs_no_lie": sqrt(max(0.0, self.needs_no_lie)),
        }


def assess_threat(expected: list[float], lacking: list[float], size: int, coming: list[int]) -> Threat:
    """`expected` and `lacking` are by rank, as `Belief` gives them."""
    turns, shed, gaps = 0, 0.0, 0.0
    for rank in coming:
        if shed >= size - 0.5:
            break
        turns += 1
        shed += expected[rank] + lacking[rank]
        gaps += lacking[rank]
    lacks = [lacking[rank] for rank in coming]
    holds_all_so_far = accumulate((1 - chance for chance in lacks[:size]), mul)
    holds_none_later = list(accumulate(reversed(lacks[1:]), mul, initial=1.0))[::-1]
    return Threat(size, turns, gaps, lacks[0], sum(map(mul, holds_all_so_far, holds_none_later)))
