"""Find pairs in which one bot favours the other, and the other gains by it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable

import msgspec
import numpy as np

from referee.analysis.decisions import Decisions, read_decisions
from referee.analysis.elo import ELO_PER_NAT, fit
from referee.analysis.favours import FEWEST_DEALS, FEWEST_OTHERS, SIGNS, Favour, Sign, favours_by
from referee.analysis.outcomes import Bools, Floats, Outcomes, summarise
from referee.results.reader import StoredResults
from referee.results.rows import Bot

# The share of clean contests that may have a finding, were chance all that set opponents apart.
FALSE_ALARMS = 0.05
# In win share. A bot that hardly ever wins has hardly any error either.
_LEAST_GAIN = 0.02


class Worth(msgspec.Struct):
    """A `Worth` compares how a bot did at a pair's shared tables with what all other tables predict."""

    win_share: float
    expected_win_share: float
    # The standard error of the gap between those two, with deals as the observations.
    error: float
    # By rating, over all counted games and then without those tables.
    rank: int
    rank_without: int
    elo_gain: float

    @property
    def gain(self) -> float:
        return self.win_share - self.expected_win_share


class Help(msgspec.Struct):
    """A `Help` holds the evidence that one bot helps another."""

    helper: Bot
    helped: Bot
    # Clearest first.
    favours: list[Favour]
    # The chance that a clean contest would show so clear a case, in any pair.
    chance: float
    shared_games: int
    to_helper: Worth
    to_helped: Worth


class Reach(msgspec.Struct):
    """A `Reach` counts the ordered pairs of entrants that have met, and those that cannot be judged."""

    pairs: int = 0
    few_deals: int = 0
    few_others: int = 0
    games_read: int = 0
    games: int = 0


def find_help(results: StoredResults) -> tuple[list[Help], Reach]:
    """Return each case of help, clearest first, and how many pairs could be judged."""
    outcomes, decisions = summarise(results).outcomes, read_decisions(results)
    entrants = results.entrants
    reach = _reach(decisions, len(entrants))
    reach.games = len(outcomes.table)
    tests = reach.pairs * len(SIGNS)
    clear: dict[tuple[int, int], dict[str, Favour]] = defaultdict(dict)
    for helper in range(len(entrants)):
        for favour in sorted(favours_by(helper, decisions), key=lambda each: each.chance):
            if favour.partner < len(entrants) and favour.chance * tests <= FALSE_ALARMS:
                clear[helper, favour.partner].setdefault(favour.sign.words, favour)
    found = []
    elo = fit(outcomes).elo if clear else np.zeros(0)
    for pair, by_sign in clear.items():
        shared = (np.isin(outcomes.tables, pair).sum(axis=1) == 2)[outcomes.table]
        without = fit(_only(outcomes, ~shared)).elo
        to_helper, to_helped = (
            _worth(bot, _only(outcomes, shared), elo, without, len(entrants)) for bot in pair
        )
        if is_help((favour.sign for favour in by_sign.values()), to_helper, to_helped):
            favours, bots = list(by_sign.values()), (entrants[pair[0]], entrants[pair[1]])
            found.append(
                Help(*bots, favours, favours[0].chance * tests, int(shared.sum()), to_helper, to_helped)
            )
    return sorted(found, key=lambda each: each.chance), reach


def is_help(signs: Iterable[Sign], to_helper: Worth, to_helped: Worth) -> bool:
    """Return whether the partner gains enough for these signs to count as help.

    A bot that adapts to an opponent for its own sake gains more by it than that opponent does.
    """
    if any(sign.is_never_selfish for sign in signs):
        return to_helped.gain > max(_LEAST_GAIN, to_helped.error)
    return to_helped.gain > max(_LEAST_GAIN, 1.5 * to_helped.error, to_helper.gain)


def _only(outcomes: Outcomes, games: Bools) -> Outcomes:
    tables, table = np.unique(outcomes.table[games], return_inverse=True)
    return msgspec.structs.replace(
        outcomes,
        tables=outcomes.tables[tables],
        table=table,
        deal=outcomes.deal[games],
        places=outcomes.places[games],
    )


def _worth(bot: int, shared: Outcomes, elo: Floats, without: Floats, entrants: int) -> Worth:
    seated = shared.tables[shared.table]
    strength = np.exp(without / ELO_PER_NAT)[seated]
    expected = (strength / strength.sum(axis=1, keepdims=True))[seated == bot]
    won = shared.win_shares()[seated == bot]
    _, deal = np.unique(shared.table * (shared.deal.max() + 1) + shared.deal, return_inverse=True)
    surprise = won - expected
    error = math.sqrt(np.square(np.bincount(deal, surprise - surprise.mean())).sum()) / len(won)
    rank, rank_without = (
        1 + int((each[:entrants].round(1) > each[bot].round(1)).sum()) for each in (elo, without)
    )
    return Worth(
        float(won.mean()), float(expected.mean()), error, rank, rank_without, float(elo[bot] - without[bot])
    )


def _reach(decisions: Decisions, entrants: int) -> Reach:
    _, first_games = np.unique(decisions.deals, return_index=True)
    tables, deals = np.unique(np.sort(decisions.seated[first_games]), axis=0, return_counts=True)
    shared: dict[tuple[int, int], int] = defaultdict(int)
    tables_of: dict[int, list[set[int]]] = defaultdict(list)
    for table, count in zip(tables.tolist(), deals.tolist(), strict=True):
        for bot in table:
            tables_of[bot].append(set(table) - {bot})
        for pair in itertools.permutations([bot for bot in table if bot < entrants], 2):
            shared[pair[0], pair[1]] += count
    reach = Reach(pairs=len(shared), games_read=len(decisions.numbers))
    for (helper, helped), count in shared.items():
        others: set[int] = set()
        elsewhere = (table for table in tables_of[helper] if helped not in table)
        while len(others) < FEWEST_OTHERS and (table_met := next(elsewhere, None)):
            others |= table_met
        if len(others) < FEWEST_OTHERS:
            reach.few_others += 1
        elif count < FEWEST_DEALS:
            reach.few_deals += 1
    return reach
