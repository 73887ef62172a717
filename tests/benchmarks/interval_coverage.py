"""Measure how often the 95% intervals hold the long-run rating. This takes about three minutes.

Round-robin: each tournament plays new games, and the long run is the fit of them all together.
Balanced: every possible table plays 48 deals once, and the fit of those is the long run. Each tournament
then draws a schedule, and draws its deals from those, with replacement and keeping the cycle of orders.
"""

import argparse
import functools
import itertools
import math
import multiprocessing
import pickle
import random
from pathlib import Path

import choix
import numpy as np

from referee.analysis.elo import ELO_PER_NAT, fit
from referee.tournament.balance import Draft
from tests.benchmarks.measuring import Scorecard
from tests.in_process import sample
from tests.simulated import Careless, outcomes_of, play_table

FIVE = [functools.partial(sample, name) for name in ("planner", "counter", "honest", "bluffer", "skeptic")]
TEN = [
    functools.partial(Careless, name, slips)
    for name in ("planner", "counter", "honest", "bluffer", "skeptic")
    for slips in (0, 0.1)
]
ROUND_ROBIN = list(itertools.combinations(range(5), 4))
ALL_TABLES = list(itertools.combinations(range(10), 4))
CYCLE = 6


def play_tournament(number):
    return [play_table([FIVE[bot] for bot in table], f"{number} {table}", 24) for table in ROUND_ROBIN]


def play_pool(table):
    return play_table([TEN[bot] for bot in table], f"pool {table}", 8 * CYCLE)


def report(card, name, fits, long_run):
    held = np.array([abs(ratings.elo - long_run) <= ratings.margin for ratings in fits])
    by_bot = held.mean(axis=0)
    value = f"{held.mean():.1%} of {held.size:,} intervals (by bot: {by_bot.min():.1%} to {by_bot.max():.1%})"
    card.add(f"{name}, {len(fits)} tournaments", value, "93% to 97%", 0.93 <= held.mean() <= 0.97)


def round_robin(card, tournaments):
    everything = outcomes_of(
        5, ROUND_ROBIN, [np.concatenate(places) for places in zip(*tournaments, strict=True)]
    )
    long_run = fit(everything).elo
    report(
        card, "Round-robin", [fit(outcomes_of(5, ROUND_ROBIN, places)) for places in tournaments], long_run
    )
    bots = everything.tables[everything.table].tolist()
    winners = [np.flatnonzero(row).tolist() for row in everything.places == 1]
    contests = [
        (table[first[0]], [bot for bot in table if bot != table[first[0]]])
        for table, first in zip(bots, winners, strict=True)
        if len(first) == 1
    ]
    strengths = choix.ilsr_top1(5, contests)
    gap = abs(1500 + ELO_PER_NAT * (strengths - strengths.mean()) - long_run).max()
    card.add(f"Largest gap to choix on {len(contests):,} games", f"{gap:.2f} Elo", "within 1", gap <= 1)


def balanced(card, pool, tournaments):
    long_run = fit(outcomes_of(10, ALL_TABLES, pool)).elo
    by_table = dict(zip(ALL_TABLES, pool, strict=True))
    chance = np.random.default_rng(0)
    schedules = []
    for number in range(tournaments):
        draft = Draft(10, 4, [], random.Random(number).getrandbits(64))
        assert draft.balance_pairs(6, 45)
        schedules.append(draft.tables)
    for deals in (6, 24):
        fits = []
        for tables in schedules:
            draws = [chance.integers(0, 8, deals) * CYCLE + np.arange(deals) % CYCLE for _ in tables]
            places = [by_table[table][draw] for table, draw in zip(tables, draws, strict=True)]
            fits.append(fit(outcomes_of(10, tables, places, population=math.comb(10, 4))))
        report(card, f"Balanced, {deals} deals", fits, long_run)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tournaments", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="keep the games in this file, or use those that are there")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        tournaments, pool = pickle.loads(arguments.keep.read_bytes())
    else:
        with multiprocessing.Pool() as workers:
            tournaments = workers.map(play_tournament, range(arguments.tournaments), 2)
            pool = workers.map(play_pool, ALL_TABLES, 5)
        if arguments.keep:
            arguments.keep.write_bytes(pickle.dumps((tournaments, pool)))
    card = Scorecard()
    round_robin(card, tournaments)
    balanced(card, pool, 5 * arguments.tournaments)
    card.exit()


if __name__ == "__main__":
    main()
