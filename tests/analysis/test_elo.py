import functools
import itertools
import math

import choix
import msgspec
import numpy as np
import pytest
import scipy.stats

from referee.analysis.elo import fit
from referee.analysis.head_to_head import clearly_outwins, head_to_head
from referee.analysis.intervals import t_quantile
from referee.rules.variants import Rules
from tests.in_process import sample
from tests.simulated import outcomes_of, play_table

# The sample must be large for every bot: the prior moves one with n wins by up to about 25/n Elo.
NAMES = ["honest", "counter", "bluffer", "counter", "planner"]
TABLES = list(itertools.combinations(range(5), 4))


def really_played(rules):
    makers = [functools.partial(sample, name) for name in NAMES]
    places = [play_table([makers[bot] for bot in table], table, 48, rules) for table in TABLES]
    return outcomes_of(5, TABLES, places, rules.play_on)


def only(outcomes, keep):
    rows = {field: getattr(outcomes, field)[keep] for field in ("table", "deal", "places")}
    return msgspec.structs.replace(outcomes, **rows)


def rankings(outcomes):
    return np.take_along_axis(
        outcomes.tables[outcomes.table], outcomes.places.argsort(axis=1), axis=1
    ).tolist()


def as_elo(strengths):
    return 1500 + 400 / math.log(10) * (strengths - strengths.mean())


@pytest.mark.slow
def test_ratings_agree_with_choix_on_winners():
    outcomes = really_played(Rules())
    outcomes = only(outcomes, (outcomes.places == 1).sum(axis=1) == 1)
    expected = as_elo(choix.ilsr_top1(5, [(order[0], order[1:]) for order in rankings(outcomes)]))
    assert np.ptp(expected) > 50
    assert fit(outcomes).elo == pytest.approx(expected, abs=1)


@pytest.mark.slow
def test_play_on_ratings_agree_with_choix_on_full_rankings():
    outcomes = really_played(Rules(play_on=True, max_turns=150))
    outcomes = only(outcomes, outcomes.places.sum(axis=1) == 10)
    assert len(outcomes.table) > 800
    assert fit(outcomes).elo == pytest.approx(as_elo(choix.ilsr_rankings(5, rankings(outcomes))), abs=1)


def repeated(*games, times, play_on=False):
    """Return one table at which each deal's replays end as `games` do."""
    size = len(games[0])
    places = np.array([[game] * size for game in games] * times, np.uint8)
    return outcomes_of(size, [range(size)], [places], play_on)


def test_two_bots_get_plain_elo():
    elo = fit(repeated((1, 2), (1, 2), (1, 2), (2, 1), times=1000)).elo
    assert elo[0] - elo[1] == pytest.approx(400 * math.log10(3), abs=0.1)
    assert elo.mean() == pytest.approx(1500)


def test_a_shared_win_is_shared_and_a_game_with_no_winner_counts_for_nothing():
    elo = fit(repeated((1, 1, 3), (1, 2, 3), (2, 2, 1), (3, 3, 3), times=1000)).elo
    assert elo - elo[1] == pytest.approx(400 * np.log10([3, 1, 2]), abs=0.2)


def test_play_on_ties_follow_breslow():
    # Bot 0 takes first from three; the others tie, which by Breslow is two even contests between them.
    elo = fit(repeated((1, 2, 2), (2, 1, 2), (2, 2, 1), (1, 2, 2), times=500, play_on=True)).elo
    weight = 10 ** ((elo[0] - elo[1]) / 400)
    assert elo[1] == pytest.approx(elo[2])
    assert 4 * weight / (weight + 2) + 2 * 2 * weight / (weight + 1) == pytest.approx(2 + 2, abs=0.01)


def test_the_order_of_games_does_not_matter():
    outcomes = repeated((1, 2, 3), (2, 1, 3), (1, 3, 2), (3, 2, 1), times=9)
    shuffled = fit(only(outcomes, np.random.default_rng(0).permutation(len(outcomes.table))))
    assert shuffled.elo == pytest.approx(fit(outcomes).elo)
    assert shuffled.margin == pytest.approx(fit(outcomes).margin)


@pytest.mark.parametrize("deals", [1, 24, 5000])
def test_all_wins_and_all_losses_give_finite_ratings_with_wide_intervals(deals):
    ratings = fit(repeated((1, 2, 3, 4), times=deals))
    assert 1500 < ratings.elo[0] < 4000
    assert (ratings.margin > 150).all()
    assert (ratings.margin < 2000).all()
    assert ratings.too_close(1, 2)
    assert deals == 1 or not ratings.too_close(0, 1)


def test_no_games_give_1500_and_the_priors_interval():
    outcomes = repeated((1, 2), times=1)
    ratings = fit(msgspec.structs.replace(only(outcomes, []), tables=outcomes.tables[:0]))
    assert list(ratings.elo) == [1500, 1500]
    assert ratings.margin == pytest.approx(1.96 * 1000 / math.sqrt(2), rel=0.01)


def test_the_replays_of_a_deal_are_one_observation():
    winners = np.random.default_rng(1).integers(0, 2, (2000, 2))
    places = np.stack([winners + 1, 2 - winners], axis=2).astype(np.uint8)
    independent = fit(outcomes_of(2, [(0, 1)], [places])).margin[0]
    copied = fit(outcomes_of(2, [(0, 1)], [places[:, [0, 0]]])).margin[0]
    assert independent == pytest.approx(1.96 * 400 / math.log(10) / math.sqrt(4000), rel=0.05)
    assert copied / independent == pytest.approx(math.sqrt(2), rel=0.05)


def test_a_table_is_one_observation_only_where_tables_are_a_sample():
    chance = np.random.default_rng(2)
    tables = list(itertools.combinations(range(12), 3))[::4]
    # Each table has its own winner, whatever the deal.
    places = [np.tile(chance.permutation(3) + 1, (24, 3, 1)).astype(np.uint8) for _ in tables]
    whole, sampled = (fit(outcomes_of(12, tables, places, population=n)).margin for n in (0, 10_000))
    assert np.median(sampled) > 10 * np.median(whole)


def test_the_t_quantile_matches_scipy():
    freedom = np.array([3, 5, 10, 100.0])
    assert t_quantile(freedom) == pytest.approx(scipy.stats.t.ppf(0.975, freedom), rel=0.01)


def test_head_to_head_counts_a_tie_as_half():
    ahead, together = head_to_head(repeated((1, 2, 2), (3, 1, 2), times=1))
    assert ahead.tolist() == [[0, 3, 3], [3, 0, 4.5], [3, 1.5, 0]]
    assert together[0, 1] == 6


@pytest.mark.parametrize(("times", "clear"), [(1, False), (2, True)])
def test_six_wins_to_none_is_clear_and_three_to_none_is_not(times, clear):
    outcomes = repeated((1, 2, 3), (2, 3, 1), times=times)
    assert fit(outcomes).too_close(0, 1)
    assert (clearly_outwins(outcomes, 0, 1), clearly_outwins(outcomes, 1, 0)) == (clear, False)
