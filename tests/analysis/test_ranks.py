"""Check rank ranges, anchors and the final's rule, on winners drawn from known strengths."""

import itertools

import numpy as np
import pytest
import scipy.stats

from referee.analysis.anchor import above_anchor, anchored
from referee.analysis.elo import fit
from referee.analysis.final import judge_outcomes, looks, next_look
from referee.analysis.intervals import normal_deviate
from referee.analysis.ranks import leads, rank_ranges
from referee.results.rows import FinalTerms
from referee.rules.seating import order_cycle
from tests.simulated import outcomes_of

HOPELESS = -np.inf


def drawn(elo, deals, seed=0, size=4, tables=None):
    """Draw tables, and the places at each, by Luce's model. A table's luck is the same in any field."""
    tables = tables or list(itertools.combinations(range(len(elo)), size))
    places = []
    for table in tables:
        luck = np.random.default_rng([seed, *table]).gumbel(size=(deals, size, size))
        scores = np.array(elo)[list(table)] * np.log(10) / 400 + luck
        places.append((1 + (-scores).argsort().argsort()).astype(np.uint8))
    return tables, places


def rated(elo, deals, **options):
    return fit(outcomes_of(len(elo), *drawn(elo, deals, **options)))


def ranges(ratings):
    return np.transpose(rank_ranges(ratings, list(range(len(ratings.elo))))).tolist()


def test_the_normal_deviate_matches_scipy():
    t, freedom = np.meshgrid([0.5, 2, 3.5], [5, 20, 500.0])
    expected = scipy.stats.norm.isf(scipy.stats.t.sf(t, freedom))
    assert normal_deviate(t, freedom) == pytest.approx(expected, rel=0.01)


def test_a_range_spans_the_bots_that_cannot_be_told_apart():
    assert ranges(rated([300, 0, 0, 0, -300], 48)) == [[1, 1], [2, 4], [2, 4], [2, 4], [5, 5]]


@pytest.mark.slow
def test_even_the_best_of_many_near_equals_has_its_rank_in_range():
    tables = list(itertools.combinations(range(12), 2))
    lows = [ranges(rated([0] * 12, 24, seed=seed, size=2, tables=tables))[0][0] for seed in range(150)]
    assert np.mean(np.array(lows) == 1) >= 0.95


@pytest.mark.parametrize("deals", [6, 48])
def test_a_hopeless_bot_widens_no_range(deals):
    elo = [250, 120, 100, 0, -40]
    without, beside = rated(elo, deals), rated([*elo, HOPELESS], deals)
    assert (beside.margin[:5] > without.margin).all()
    for (low, high), (new_low, new_high) in zip(ranges(without), ranges(beside), strict=False):
        assert low <= new_low <= new_high <= high
    assert ranges(beside)[5] == [6, 6]


def test_one_lost_deal_is_no_overwhelming_evidence_however_wide_the_gap():
    tables, places = drawn([700, 0, 0, 0, HOPELESS], 100, tables=[(0, 1, 2, 3), (1, 2, 3, 4)])
    lead = leads(fit(outcomes_of(5, tables, [places[0], places[1][:1]])), [0, 4])
    assert 0 < lead[0, 1] == -lead[1, 0] < 3


def test_intervals_for_the_gap_to_an_anchor_hold_it_whoever_else_plays():
    elo, held = np.array([0, 150, -80, 40]), []
    for seed in range(100):
        shown, low, high = anchored(rated([*elo, HOPELESS], 24, seed=seed), 0)
        assert (shown[0], low[0], high[0]) == pytest.approx((1500, 1500, 1500), abs=1e-3)
        assert (high - low)[:4].max() < 250
        held += list((low[1:4] <= 1500 + elo[1:]) & (1500 + elo[1:] <= high[1:4]))
    assert 0.92 < np.mean(held) < 0.99


def test_bots_that_win_are_above_an_anchor_that_never_does():
    _, low, high = anchored(rated([HOPELESS, 0, 0, 0, HOPELESS], 12), 0)
    assert list(map(above_anchor, low.round(1), high.round(1))) == ["no", "yes", "yes", "yes", "unclear"]


@pytest.mark.parametrize("size", range(2, 11))
@pytest.mark.parametrize("limit", [1, 25, 480, 10_000_000])
def test_looks_are_few_and_of_whole_cycles_up_to_the_limit(size, limit):
    terms, seen = FinalTerms(deals=limit), [0]
    while seen[-1] < limit:
        seen.append(next_look(seen[-1], size, terms))
    assert seen[1:] == looks(size, terms)
    assert seen[-1] == next_look(limit + 1, size, terms) == limit
    assert len(seen) <= 1 + max(1, np.log2(limit))
    assert not any(deals % len(order_cycle(size)) for deals in seen[:-1])


def test_only_the_prize_places_must_be_clear_and_a_filler_is_no_rival():
    outcomes = outcomes_of(6, *drawn([200, 400, 0, 0, 0, 400], 96))

    def judged(finalists, prizes):
        return judge_outcomes(outcomes, finalists, FinalTerms(prizes=prizes))

    assert judged([0, 1, 2, 3, 4], 2).clear
    verdict = judged([0, 1, 2, 3, 4], 3)
    assert (verdict.clear, verdict.order[:2]) == (False, [1, 0])
    assert verdict.doubts == [tuple(verdict.order[2:4])]
    assert verdict.ratings.elo[:5].mean() == pytest.approx(1500)
    assert not judged([0, 1, 5], 1).clear
    assert (judged([0, 1], 3).clear, judged([0, 1], 3).prizes, judged([2], 3).clear) == (True, 2, True)


@pytest.mark.slow
def test_equal_finalists_are_seldom_called_clear_however_often_they_are_looked_at():
    terms = FinalTerms(prizes=1)

    def ever_clear(seed):
        tables, [places] = drawn([0, 0], terms.deals, seed, size=2)
        looked_at = (outcomes_of(2, tables, [places[:deals]]) for deals in looks(2, terms))
        return any(judge_outcomes(outcomes, [0, 1], terms).clear for outcomes in looked_at)

    assert 0 < np.mean([ever_clear(seed) for seed in range(400)]) <= 0.05
