"""Measure how often `compare` is wrong and how many games it takes, in about three minutes.

Three bots really play the same 4,000 deals against compare's default opponents: two copies of a careless
`honest` with independent luck, and a careful one. Each run draws deals from those, with replacement. The
bot that is 30 Elo better plays like the careful one in just enough games to be so.
"""

import argparse
import collections
import functools
import multiprocessing
from statistics import median

import numpy as np

from referee.analysis.elo import ELO_PER_NAT
from referee.analysis.sequential import DEALS_PER_LOOK, DEFAULT_MARGIN, judge
from tests.benchmarks.measuring import Scorecard
from tests.in_process import sample
from tests.simulated import Careless, play_table

VERSIONS = [(0.15, "one"), (0.15, "other"), (0, "")]
MOST_DEALS = 25_000


def play_block(block):
    """Return each version's share of the win, by version, deal and shift."""
    opponents = [functools.partial(sample, name) for name in ("bluffer", "counter", "honest")]
    makers = [functools.partial(Careless, "honest", *version) for version in VERSIONS]
    first = np.array([play_table([maker, *opponents], f"block {block}", 100) for maker in makers]) == 1
    return first[..., 0] / first.sum(axis=-1)


def one_run(wins, careful_share, paired, chance):
    deals = chance.integers(0, wins.shape[1], MOST_DEALS)
    # Either copy may be the new one, so they are exactly equal.
    copy = chance.integers(0, 2, MOST_DEALS)
    new = np.where(chance.random((MOST_DEALS, 4)) < careful_share, wins[2, deals], wins[copy, deals]).sum(
        axis=1
    )
    old = wins[1 - copy, deals if paired else chance.permutation(deals)].sum(axis=1)
    for played in range(DEALS_PER_LOOK, MOST_DEALS + 1, DEALS_PER_LOOK):
        if (verdict := judge(new[:played], old[:played], 4, DEFAULT_MARGIN)).outcome != "undecided":
            break
    return verdict, 8 * played


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--blocks", type=int, default=40, help="of 100 deals")
    arguments = parser.parse_args()
    with multiprocessing.Pool() as workers:
        wins = np.concatenate(workers.map(play_block, range(arguments.blocks), 1), axis=1)
    careless, careful = wins[:2].mean(), wins[2].mean()
    odds = careless / (1 - careless) * np.exp(30 / ELO_PER_NAT)
    share = (odds / (1 + odds) - careless) / (careful - careless)
    assert 0 < share <= 1, "the careful bot is not 30 Elo better"
    card = Scorecard()
    card.add("Win shares", f"careless {careless:.1%}, careful {careful:.1%}")
    chance = np.random.default_rng(0)
    for paired in (True, False):
        for gap in (0, 30):
            runs = [one_run(wins, share if gap else 0, paired, chance) for _ in range(arguments.runs)]
            outcomes = collections.Counter(verdict.outcome for verdict, _ in runs)
            rate = (outcomes["better"] + (0 if gap else outcomes["worse"])) / len(runs)
            held = sum(verdict.low <= gap <= verdict.high for verdict, _ in runs) / len(runs)
            card.add(
                f"{'Paired' if paired else 'Unpaired'}, true gap {gap}",
                f"{'finds it' if gap else 'names a winner'} in {rate:.1%}, median "
                f"{median(games for _, games in runs):,.0f} games, interval holds the gap in {held:.1%}",
                "at least 90%" if gap else "at most 5%",
                rate >= 0.9 if gap else rate <= 0.05,
            )
    card.exit()


if __name__ == "__main__":
    main()
