"""How our hand can go out, given the fixed order in which its ranks will be required.

A last play is always called, so it must be true. A route therefore picks a rank held to finish on. Each
turn before that without the required rank is a *gap*, which forces a lie and so sheds one card that is
needed too late. Late cards that outnumber the gaps are *excess*, and must go as padding.
"""

from typing import NamedTuple

from options import MOST_PADDING

MOST_EXCESS = 8


class Route(NamedTuple):
    turns: int
    gaps: int
    excess: int
    # The chance that all of its lies get through, with the padding put where it is safest.
    escape: float


ALREADY_OUT = Route(turns=0, gaps=0, excess=0, escape=1)
# For a hand with too few cards to last until any of its ranks comes up.
STUCK = Route(turns=13, gaps=4, excess=0, escape=0)


def routes(held: list[int], escapes: list[list[float]]) -> list[Route]:
    """Every way to finish, soonest first.

    Both lists are by our coming turn. `escapes` has the chance that a lie gets through, by its count.
    """
    late = sum(held)
    if not late:
        return [ALREADY_OUT]
    found, gaps = [], 0
    # By the padding shed so far, the best chance of not having been caught.
    best = [1.0] + [0.0] * MOST_EXCESS
    for turn, (count, escape) in enumerate(zip(held[:late], escapes, strict=False)):
        late -= count
        excess = max(0, late - gaps)
        if count and excess <= MOST_EXCESS:
            found.append(Route(turn + 1, gaps, excess, best[excess]))
        if not late:
            break
        gaps += not count
        before = best[: excess + 1]
        best = before.copy() if count else [chance * escape[1] for chance in before]
        for extra in range(1, MOST_PADDING + 1):
            passes = escape[min(max(1, count) + extra, len(escape) - 1)]
            for padding in range(extra, len(best)):
                if (chance := before[padding - extra] * passes) > best[padding]:
                    best[padding] = chance
    return found or [STUCK]
