"""Decide when to look at a final, and whether its prizes are clear. The manual gives the rule in words."""

import math

import msgspec
import numpy as np

from referee.analysis.elo import Ratings, fit
from referee.analysis.outcomes import Outcomes, summarise
from referee.analysis.ranks import leads, threshold
from referee.results.reader import StoredResults
from referee.results.rows import FinalTerms
from referee.rules.seating import order_cycle

_FIRST_LOOK = 12


class FinalVerdict(msgspec.Struct):
    """A `FinalVerdict` says how a final stands. Bots are numbered as in `Outcomes`."""

    # Of the final's games alone, about the finalists' mean.
    ratings: Ratings
    # The finalists, best first; those with no game in the final come last.
    order: list[int]
    prizes: int
    # Each prize place's bot that is not clear of all below it, with the nearest of those.
    doubts: list[tuple[int, int]]
    clear: bool


def looks(table_size: int, terms: FinalTerms) -> list[int]:
    """Return how many deals each table has played at each look.

    The numbers double, because every look starts all the processes again.
    """
    cycle = len(order_cycle(table_size))
    deals, early = cycle * max(2, math.ceil(_FIRST_LOOK / cycle)), []
    while deals * 1.5 <= terms.deals:
        early.append(deals)
        deals *= 2
    return [*early, terms.deals]


def next_look(deals_so_far: int, table_size: int, terms: FinalTerms) -> int:
    """Return how many deals each table should have played at the next look, up to `terms.deals`."""
    return next((deals for deals in looks(table_size, terms) if deals > deals_so_far), terms.deals)


def finalists_of(results: StoredResults) -> list[int]:
    """Return the finalists' numbers in `Outcomes`, in the order of the main stage."""
    final = results.setup.final
    number_of = {bot.name: number for number, bot in enumerate(results.entrants)}
    return [number_of[name] for name in dict.fromkeys(final.finalists if final else ()) if name in number_of]


def judge_final(results: StoredResults, outcomes: Outcomes | None = None) -> FinalVerdict:
    """Judge the stored final, using its `outcomes` if they are given. Between two looks, nothing is clear."""
    assert results.setup.final
    outcomes = outcomes or summarise(results, "final").outcomes
    verdict = judge_outcomes(outcomes, finalists_of(results), results.setup.final.terms)
    return msgspec.structs.replace(verdict, clear=False) if results.games_to_play else verdict


def judge_outcomes(outcomes: Outcomes, finalists: list[int], terms: FinalTerms) -> FinalVerdict:
    """Judge whether the bot in each prize place clearly leads every finalist below it.

    A wrong order is called clear only if all of those tests pass at once, so their number costs nothing
    (Hung and Fithian's rank verification). The error rate is shared out evenly between the looks.
    """
    games = outcomes.games()
    ratings = fit(outcomes).about([bot for bot in finalists if games[bot]])
    elo = ratings.elo.round(4).tolist()
    order = sorted(finalists, key=lambda bot: (not games[bot], -elo[bot]))
    lead = leads(ratings, order)
    needed = threshold(len(looks(outcomes.tables.shape[1], terms)))
    prizes = min(terms.prizes, len(order))
    doubts = [
        (order[place], order[place + 1 + near[0]])
        for place in range(prizes)
        if len(near := np.flatnonzero(lead[place, place + 1 :] <= needed))
    ]
    return FinalVerdict(ratings, order, prizes, doubts, clear=bool(order) and not doubts)
