"""Measure how often rank ranges hold, how often a final errs, and the games that it saves.

Games are really played once, at every table of six kinds of bot, and contests draw whole deals from those.
A contest's bot has a skill on a ladder of five of the kinds: at 2.3, it is the third kind in 70% of its deals
and the fourth in the rest. So bots can be as close as wanted, or exactly equal. The sixth kind never wins.
This takes about five minutes.
"""

import argparse
import functools
import itertools
import math
import pickle
import statistics
from pathlib import Path

import numpy as np

from referee.analysis.elo import fit
from referee.analysis.final import judge_outcomes, looks
from referee.analysis.ranks import rank_ranges
from referee.results.rows import FinalTerms
from referee.tournament.balance import Draft
from tests.benchmarks.measuring import Scorecard
from tests.simulated import Careless, outcomes_of, play_table

KINDS = [("random", 0), ("bluffer", 0.1), ("honest", 0.1), ("honest", 0), ("planner", 0.1), ("planner", 0)]
HOPELESS, WEAKEST, BEST = 0, 1, len(KINDS) - 1
SEATS, POOL_DEALS = 4, 150
TERMS = FinalTerms()
# The top is where a real class has it: thinner than the middle.
CLASS = np.array([3 + 0.93 * statistics.NormalDist().inv_cdf((n + 0.5) / 30) for n in range(30)])
CLOSE_CLASS = np.linspace(WEAKEST, BEST, 30)


def play_pool():
    """Return the places, by the four kinds in rising order and then by deal, shift and position."""
    pool = np.zeros((*[len(KINDS)] * SEATS, POOL_DEALS, SEATS, SEATS), np.uint8)
    for kinds in itertools.combinations_with_replacement(range(len(KINDS)), SEATS):
        if kinds.count(HOPELESS) < 2:
            makers = [functools.partial(Careless, *KINDS[kind], salt) for salt, kind in enumerate(kinds)]
            pool[kinds] = play_table(makers, f"pool {kinds}", POOL_DEALS)
    return pool


class Field:
    def __init__(self, pool, skills):
        self.pool, self.skills, self.size = pool, np.array(skills, float), len(skills)
        self.chance = np.random.default_rng(0)
        self.all_tables = np.array(list(itertools.combinations(range(self.size), SEATS)))

    def play(self, tables, deals):
        """Return the places, by table, deal, shift and position."""
        shape = (len(tables), deals, SEATS)
        kinds = (self.skills[tables][:, None] + self.chance.random(shape)).astype(int)
        # Bots of one kind take its positions at random, which makes them exactly equal.
        order = (kinds + self.chance.random(shape)).argsort(axis=2)
        rising = np.moveaxis(np.take_along_axis(kinds, order, axis=2), 2, 0)
        places = self.pool[(*rising, self.chance.integers(0, POOL_DEALS, shape[:2]))]
        return np.take_along_axis(places, order.argsort(axis=2)[:, :, None], axis=3)

    def outcomes(self, tables, places):
        return outcomes_of(self.size, tables, places, population=len(self.all_tables))

    @functools.cached_property
    def long_run(self):
        """These are the ratings from about two million games at all tables."""
        tables = self.all_tables
        return fit(self.outcomes(tables, self.play(tables, 500_000 // len(tables)))).elo

    @functools.cached_property
    def _schedule(self):
        draft = Draft(self.size, SEATS, [], 0)
        draft.balance_pairs(6, min(math.comb(self.size, 2), len(self.all_tables)))
        return np.array(draft.tables)

    def schedule(self):
        """Return the default balanced schedule, with the bots in new places."""
        return self.chance.permutation(self.size)[self._schedule]

    def main_stage(self, deals):
        tables = self.schedule()
        return self.outcomes(tables, self.play(tables, deals))

    def final(self, finalists, terms=TERMS):
        """Return the last verdict, and the number of games that it took."""
        tables = np.array(list(itertools.combinations(finalists, SEATS)))
        places = self.play(tables, 0)
        for deals in looks(SEATS, terms):
            places = np.concatenate([places, self.play(tables, deals - places.shape[1])], axis=1)
            verdict = judge_outcomes(outcomes_of(self.size, tables, places), finalists, terms)
            if verdict.clear:
                break
        return verdict, places.size // SEATS

    def games_with_no_final(self, deals):
        """Return the games needed to meet the final's rule by doubling the tables, or infinity."""
        tables = self.schedule()
        places = self.play(tables, deals)
        for look in range(len(looks(SEATS, TERMS))):
            if look:
                more = np.concatenate([self.schedule() for _ in range(2 ** (look - 1))])
                tables, places = (
                    np.concatenate([tables, more]),
                    np.concatenate([places, self.play(more, deals)]),
                )
            if judge_outcomes(self.outcomes(tables, places), list(range(self.size)), TERMS).clear:
                return places.size // SEATS
        return math.inf

    def is_wrong(self, verdict):
        """Return whether a clear verdict is wrong. Between equal bots, any order is wrong."""
        skills = self.skills[verdict.order]
        prized = verdict.order[: verdict.prizes]
        falling = (np.diff(skills[: verdict.prizes]) < 0).all()
        return verdict.clear and not (
            falling and self.skills[prized].min() > np.delete(self.skills, prized).max()
        )


def coverage(card, name, field, deals, contests):
    ranks = 1 + (-field.long_run).argsort().argsort()
    bots = list(range(field.size))
    low, high = np.swapaxes([rank_ranges(fit(field.main_stage(deals)), bots) for _ in range(contests)], 0, 1)
    held = (low <= ranks) & (ranks <= high)
    width = (high - low + 1)[:, field.skills > HOPELESS].mean()
    value = f"{held.mean():.1%} (worst bot {held.mean(axis=0).min():.1%}), {width:.1f} ranks wide"
    card.add(f"Ranges that hold: {name}, {deals} deals", value, "at least 95%", held.mean() >= 0.95)


def equal_finalists(card, name, field, prizes, contests):
    terms = FinalTerms(top=field.size, prizes=prizes)
    wrong = np.mean([field.is_wrong(field.final(list(range(field.size)), terms)[0]) for _ in range(contests)])
    card.add(f"Wrong order called clear: {name}", f"{wrong:.1%}", "at most 5%", wrong <= 0.05)


def whole_contests(card, name, field, contests, deals=6):
    wrong, games = [], []
    for _ in range(contests):
        main = field.main_stage(deals)
        verdict, in_final = field.final((-fit(main).elo).argsort()[: TERMS.top].tolist())
        wrong.append(field.is_wrong(verdict))
        games.append(len(main.table) + in_final if verdict.clear else math.inf)
    gaps = ", ".join(f"{gap:.0f}" for gap in -np.diff(np.sort(field.long_run)[::-1][:4]))
    name = f"{name} (top gaps {gaps} Elo)"
    card.add(
        f"Wrong order called clear: {name}", f"{np.mean(wrong):.1%}", "at most 5%", np.mean(wrong) <= 0.05
    )
    without = [field.games_with_no_final(deals) for _ in range(contests // 5)]
    means = []
    for label, each in (("with a final", games), ("without", without)):
        settled = np.isfinite(each)
        means.append(mean := np.array(each)[settled].mean())
        card.add(
            f"  Games {label}",
            f"median {np.median(each):,.0f}, mean {mean:,.0f}; {settled.mean():.0%} settle",
        )
    ratios = f"{np.median(games) / np.median(without):.2f} by medians, {means[0] / means[1]:.2f} by means"
    card.add("  Ratio", ratios, "at most 0.33 by means", means[0] / means[1] <= 0.33)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contests", type=int, default=500)
    parser.add_argument("--keep", type=Path, help="keep the games in this file, or use those that are there")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        pool = pickle.loads(arguments.keep.read_bytes())
    else:
        pool = play_pool()
        if arguments.keep:
            arguments.keep.write_bytes(pickle.dumps(pool))
    card, contests = Scorecard(), arguments.contests
    ladder = Field(pool, range(len(KINDS))).long_run[WEAKEST:]
    rises = (np.diff(ladder) > 0).all()
    card.add("The ladder's Elo", ", ".join(f"{elo:.0f}" for elo in ladder - ladder[0]), "rising", rises)
    if not contests:
        card.exit()

    spread, close = Field(pool, CLASS), Field(pool, CLOSE_CLASS)
    for name, field, deals in (
        ("5 bots", Field(pool, [2.8, 3, 3.2, 4, 4.2]), 24),
        ("30 bots", spread, 6),
        ("30 bots and a hopeless one", Field(pool, [*CLASS, HOPELESS]), 6),
        ("30 bots", spread, 24),
        ("10 equal bots", Field(pool, [3] * 10), 6),
    ):
        coverage(card, name, field, deals, contests)
    equal_finalists(card, "the best two of five equal, one prize", Field(pool, [5, 5, 2, 2, 1]), 1, contests)
    equal_finalists(card, "third and fourth of five equal", Field(pool, [5, 4, 3, 3, 1]), 3, contests)
    equal_finalists(card, "five equal, one prize", Field(pool, [3] * 5), 1, contests)
    whole_contests(card, "30 bots", spread, contests)
    whole_contests(card, "30 evenly spaced bots", close, contests)
    card.exit()


if __name__ == "__main__":
    main()
