"""Work out each bot's rates of lying and calling, and how far they can be trusted.

The games of one deal share their cards, so a deal is one observation. Results hold no counts by deal, so some
deals are stepped through again to see how much deals differ. Wilson's interval is then taken for the number
of independent occasions that would vary as much (Korn and Graubard's effective sample size).
"""

import collections
import random
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from referee.analysis.intervals import t_quantile, wilson
from referee.analysis.outcomes import Summary
from referee.analysis.turns import tallies_of
from referee.cancelling import check_cancelled
from referee.results.reader import StoredResults
from referee.rules.record import Tally

# About this many games are stepped through, or more where that leaves a bot too few deals.
_GAMES = 2000
_LEAST_DEALS = 24


class Style(msgspec.Struct):
    """A `Style` holds a bot's habits as shares from 0 to 1, or None where there was no occasion."""

    lie_rate: float | None
    chosen_lie_rate: float | None
    caught_rate: float | None
    call_rate: float | None
    right_call_rate: float | None
    optional_lie_rate: float | None


RATES: tuple[str, ...] = Style.__struct_fields__
Interval = tuple[float, float] | tuple[None, None]


def fractions(tally: Tally) -> dict[str, tuple[int, int]]:
    """Return each rate as its part and its whole."""
    # A play that is made without the rank is always a lie.
    forced_lies = tally.lies - tally.chosen_lies
    return {
        "lie_rate": (tally.lies, tally.plays),
        "chosen_lie_rate": (tally.chosen_lies, tally.plays),
        "caught_rate": (tally.caught, tally.lies),
        "call_rate": (tally.calls, tally.asked),
        "right_call_rate": (tally.right_calls, tally.calls),
        "optional_lie_rate": (tally.chosen_lies, tally.plays - forced_lies),
    }


def style_from(tally: Tally) -> Style:
    return Style(
        **{rate: part / whole if whole else None for rate, (part, whole) in fractions(tally).items()}
    )


def style_intervals(
    results: StoredResults, summary: Summary, totals: Mapping[int, Tally]
) -> dict[int, dict[str, Interval]]:
    """Return the 95% interval of each rate. Bots go by their number in `Outcomes`."""
    by_deal = _sample_of_deals(results, summary)
    intervals = {}
    for bot, total in totals.items():
        sample = [fractions(tally) for tally in by_deal[bot]]
        intervals[bot] = {
            rate: rate_interval(part, whole, [each[rate] for each in sample])
            for rate, (part, whole) in fractions(total).items()
        }
    return intervals


def rate_interval(part: int, whole: int, by_deal: Sequence[tuple[int, int]]) -> Interval:
    """Return the interval of `part / whole`. `by_deal` has the same two counts for a sample of deals."""
    if not whole:
        return None, None
    seen = [(some, of) for some, of in by_deal if of]
    if len(seen) < 2:
        return 0.0, 1.0
    seen_whole = sum(of for _, of in seen)
    seen_rate = sum(some for some, _ in seen) / seen_whole
    if 0 < seen_rate < 1:
        scatter = sum((some - seen_rate * of) ** 2 for some, of in seen) * len(seen) / (len(seen) - 1)
        inflation = max(1.0, scatter / (seen_whole * seen_rate * (1 - seen_rate)))
    else:
        # With nothing to tell deals apart, each counts as one occasion.
        inflation = seen_whole / len(seen)
    return wilson(part / whole, whole / inflation, float(t_quantile(np.array(len(seen) - 1.0))))


def _sample_of_deals(results: StoredResults, summary: Summary) -> dict[int, list[Tally]]:
    """Return each bot's tally in each of some deals, which are the same ones every time."""
    outcomes = summary.outcomes
    sample: dict[int, list[Tally]] = collections.defaultdict(list)
    if not len(outcomes.table):
        return sample
    deal_of_game = outcomes.table * (int(outcomes.deal.max()) + 1) + outcomes.deal
    games = deal_of_game.argsort(kind="stable")
    starts = [*np.unique(deal_of_game[games], return_index=True)[1].tolist(), len(games)]
    wanted, current = max(_LEAST_DEALS, _GAMES // len(results.entrants)), len(results.entrants)
    tables, deals = outcomes.tables.tolist(), len(starts) - 1
    for deal in random.Random(0).sample(range(deals), min(deals, 10 * wanted * current)):
        own = games[starts[deal] : starts[deal + 1]]
        bots = tables[outcomes.table[own[0]]]
        if not any(bot < current and len(sample[bot]) < wanted for bot in bots):
            continue
        check_cancelled()
        tallies = [Tally() for _ in bots]
        for number in summary.numbers[own].tolist():
            game = results.game(number)
            for position, tally in zip(game.positions, tallies_of(game), strict=True):
                tallies[position] += tally
        for bot, tally in zip(bots, tallies, strict=True):
            sample[bot].append(tally)
    return sample
