"""Choose a ladder's next table, so that newcomers play first and machine time is shared out evenly."""

import random
import statistics
from collections.abc import Callable, Collection, Mapping

import msgspec

from referee.results.accounts import Effort

# A version has played enough once it has had this much of the machine, however few games that came to.
MOST_SECONDS = 1800
# A bot is slow if its games cost this many times the usual, and more than this many seconds.
_SLOW_TIMES, _SLOW_SECONDS = 4, 0.25
_MATCH_SECONDS = 2
_MOST_DEALS = 12
# Taken for a bot that has not played yet.
_UNKNOWN_SECONDS = 0.2


class Pairing(msgspec.Struct):
    # The bot for whose sake the table is played.
    lead: str
    # In the order of their positions.
    names: list[str]
    deals: int


def slow_bots(efforts: Mapping[str, Effort]) -> set[str]:
    costs = {name: _cost(effort) for name, effort in efforts.items() if effort.games}
    usual = statistics.median_low(costs.values()) if costs else 0.0
    return {name for name, cost in costs.items() if cost > max(_SLOW_SECONDS, _SLOW_TIMES * usual)}


def choose_table(
    efforts: Mapping[str, Effort],
    leads: Collection[str],
    size: int,
    enough: int,
    chance: random.Random,
    may_share: Callable[[Collection[str]], bool] = lambda names: True,
) -> Pairing | None:
    """Choose a table for whichever of `leads` has had least of the machine.

    Return None if they have all played enough.
    """
    wanting = [
        name for name in leads if efforts[name].games < enough and efforts[name].machine < MOST_SECONDS
    ]
    if not wanting or len(efforts) < size:
        return None
    lead = min(wanting, key=lambda name: (efforts[name].games > 0, efforts[name].machine))
    slow, is_new = slow_bots(efforts), not efforts[lead].games

    def reluctance(name: str) -> tuple[bool, float]:
        # A slow bot plays only for its own sake, so it takes nobody's time but its own.
        effort = efforts[name]
        return name in slow, _cost(effort) if is_new else (effort.machine + 1) * chance.random()

    names = [lead]
    for name in sorted((name for name in efforts if name != lead), key=reluctance):
        if len(names) < size and may_share([*names, name]):
            names.append(name)
    if len(names) < size:
        return choose_table(efforts, set(leads) - {lead}, size, enough, chance, may_share)
    seconds = sum(_cost(efforts[name]) for name in names)
    chance.shuffle(names)
    return Pairing(lead, names, 1 if is_new else max(1, min(_MOST_DEALS, int(_MATCH_SECONDS / seconds))))


def _cost(effort: Effort) -> float:
    """Return the seconds that a bot takes for each game, with a little for the referee's part."""
    return 0.001 + effort.thinking / effort.games if effort.games else _UNKNOWN_SECONDS
