"""Check the sequential test on coin flips. benchmarks/compare_errors.py measures it on real games."""

import collections

import numpy as np
import pytest

from referee.analysis.sequential import DEALS_PER_LOOK, DEFAULT_MARGIN, judge


def outcome(chance, gap):
    odds = 10 ** (gap / 400) / 3
    new, old = chance.binomial(4, odds / (1 + odds), 25_000), chance.binomial(4, 0.25, 25_000)
    for deals in range(DEALS_PER_LOOK, 25_000, DEALS_PER_LOOK):
        if (verdict := judge(new[:deals], old[:deals], 4, DEFAULT_MARGIN)).outcome != "undecided":
            break
    return verdict.outcome


@pytest.mark.slow
@pytest.mark.parametrize(("gap", "right"), [(0, "same"), (30, "better"), (-30, "worse")])
def test_the_verdict_is_right_at_least_95_percent_of_the_time(gap, right):
    chance = np.random.default_rng(0)
    assert collections.Counter(outcome(chance, gap) for _ in range(200))[right] >= 190


def test_the_gap_is_luces():
    verdict = judge(np.tile([1.0, 3.0], 5000), np.tile([2.0, 0.0], 5000), 4, 20)
    assert verdict.gap == pytest.approx(400 * np.log10(3), abs=0.1)


@pytest.mark.parametrize("wins", [0.0, 4.0])
def test_two_bots_that_never_or_always_win_cannot_be_told_apart(wins):
    verdict = judge(np.full(1000, wins), np.full(1000, wins), 4, 20)
    assert verdict.outcome == "undecided"
    assert -np.inf < verdict.low < -20


def test_a_bot_that_never_wins_is_found_worse_at_the_first_look():
    verdict = judge(np.zeros(DEALS_PER_LOOK), np.tile([0.0, 2.0], DEALS_PER_LOOK // 2), 4, 20)
    assert verdict.outcome == "worse"
    assert -np.inf < verdict.low < verdict.gap < verdict.high < 0
