import collections
import itertools
import json
import math
import random

import pytest

from referee.config.schedule import Schedule
from referee.errors import BadInput
from referee.protocol.limits import Limits
from referee.results.job import MatchJob
from referee.results.rows import Setup
from referee.rules.seating import order_cycle, seating
from referee.rules.variants import Rules
from referee.tournament.balance import Draft
from referee.tournament.schedule import choose_tables
from tests.commands import export, referee, write_quick_config


@pytest.mark.parametrize("size", range(2, 11))
def test_each_bot_sits_after_each_other_equally_often_and_holds_each_hand_once(size):
    cycle = len(order_cycle(size))
    orders = [seating(size, deal, 0) for deal in range(cycle)]
    after = collections.Counter((order[seat - 1], order[seat]) for order in orders for seat in range(size))
    assert len(after) == size * (size - 1)
    assert len(set(after.values())) == 1
    assert size > 5 or 24 % cycle == 0
    for deal, seat in itertools.product(range(cycle), range(size)):
        assert sorted(seating(size, deal, shift)[seat] for shift in range(size)) == list(range(size))


def test_seeds_differ_by_seat_game_and_shift_and_fit_31_bits():
    jobs = [MatchJob(1, list("wxyz"), b"key", shift, 0, 50, Rules(), Limits()) for shift in range(4)]
    seeds = [seed for job in jobs for deal in range(50) for seed in job.seeds(deal)]
    assert len(set(seeds)) == 800
    assert 2**30 < max(seeds) < 2**31
    assert len({tuple(job.aliases()) for job in jobs}) > 1


def tables_for(schedule, bots, size, seed="s"):
    notes = []
    settings = Setup("t", seed, size, Rules(), Limits(), False)
    tables = choose_tables(schedule, {f"b{n:03}": "" for n in range(bots)}, settings, None, notes.append)
    assert notes == []
    assert len({tuple(table) for table in tables}) == len(tables) == schedule.table_count(bots, size)
    assert all(len(set(table)) == size for table in tables)
    return tables


def meetings(tables):
    return collections.Counter(pair for table in tables for pair in itertools.combinations(table, 2))


@pytest.mark.parametrize(
    ("bots", "size", "wanted"),
    [
        (7, 4, 6),
        (10, 9, 2),
        (10, 9, 6),
        (10, 3, 6),
        (12, 5, 2),
        (30, 4, 6),
        (30, 4, 3),
        (13, 10, 6),
        (30, 6, 6),
        (25, 10, 6),
        (80, 4, 6),
    ],
)
def test_balanced_pairs_meet_within_one_of_meetings(bots, size, wanted):
    met = meetings(tables_for(Schedule("balanced", wanted), bots, size))
    assert len(met) == math.comb(bots, 2)
    assert wanted - 1 <= min(met.values()) <= max(met.values()) <= wanted + 1


@pytest.mark.parametrize(("bots", "size"), [(5, 4), (6, 4), (8, 3), (30, 2)])
def test_balanced_falls_back_to_the_round_robin_when_that_is_smaller(bots, size):
    assert tables_for(Schedule("balanced"), bots, size) == tables_for(Schedule(), bots, size)


@pytest.mark.slow
def test_small_fields_balance_whatever_the_seed():
    assert all(Draft(10, 4, [], random.Random(n).getrandbits(64)).balance_pairs(6, 45) for n in range(1000))


def test_late_entries_keep_the_old_tables_and_every_pair_meets_enough():
    first = Draft(20, 4, [], 1)
    first.balance_pairs(6, 190)
    later = Draft(23, 4, first.tables, 1)
    later.top_up_pairs(6)
    assert later.tables[:190] == first.tables
    assert len(set(later.tables)) == len(later.tables) < 1.5 * Schedule("balanced").table_count(23, 4)
    assert later.meeting_range()[0] == 6


@pytest.mark.parametrize(("bots", "size"), [(5, 4), (31, 4), (50, 3), (20, 10), (9, 2)])
def test_a_gauntlet_has_the_challenger_at_every_table_and_meets_the_rest_evenly(bots, size):
    tables = tables_for(Schedule("gauntlet", 6, "b002"), bots, size)
    seated = collections.Counter(name for table in tables for name in table)
    assert seated.pop("b002") == len(tables)
    assert len(seated) == bots - 1
    assert max(seated.values()) - min(seated.values()) <= 1
    assert min(seated.values()) == min(6, math.comb(bots - 2, size - 2))


def field(count):
    return [f"bot{n}" for n in range(count)]


@pytest.mark.slow
def test_a_huge_round_robin_exits_2_before_starting_any_bot(tmp_path):
    config = write_quick_config(tmp_path, [*field(29), {"command": "no-such-program"}])
    said = referee("tournament", config, code=2).stderr
    assert all(words in said for words in ("27,405 tables", "balanced", "--yes"))
    assert "cannot start" in referee("tournament", config, "--yes", code=2).stderr


@pytest.mark.slow
def test_a_dry_run_counts_and_estimates_but_stores_nothing(tmp_path):
    config = write_quick_config(tmp_path, field(3), deals=5)
    said = referee("tournament", config, "--dry-run").stdout
    assert all(words in said for words in ("Tables: 1\n", "Games:  15, of which 15", "Time: ", "Disk: "))
    assert list(tmp_path.iterdir()) == [config]
    referee("tournament", config)
    plan = json.loads(
        referee(
            "tournament", write_quick_config(tmp_path, field(3), deals=7), "--dry-run", "--format=json"
        ).stdout
    )
    assert (plan["games"], plan["games_to_play"], len(export(config))) == (21, 6, 15)
    assert plan["seconds"] > 0
    assert plan["disk_bytes"] > 600


@pytest.mark.slow
def test_a_balanced_run_is_finished_by_running_again_and_grows_with_a_late_entry(tmp_path):
    def run(bots):
        settings = {"schedule": "balanced", "meetings": 2, "table_size": 3, "deals": 1, "sandbox": "off"}
        config = write_quick_config(tmp_path, field(bots), **settings)
        referee("tournament", config)
        return export(config)

    first = run(6)
    assert len(first) == 10 * 3
    assert run(6) == first
    later = run(7)
    assert later[: len(first)] == first
    met = meetings({tuple(sorted(game["bots"])) for game in later})
    assert (len(met), min(met.values())) == (21, 2)


def apart_tables(schedule, bots, size, *pairs):
    setup = Setup("t", "s", size, Rules(), Limits(), False, apart=list(pairs))
    tables = choose_tables(schedule, {f"b{n}": "" for n in range(bots)}, setup, None, lambda note: None)
    assert len({tuple(table) for table in tables}) == len(tables)
    assert all(len(set(table)) == size for table in tables)
    assert not meetings(tables).keys() & set(pairs)
    return meetings(tables)


@pytest.mark.parametrize(("bots", "size"), [(12, 4), (30, 4), (14, 3), (20, 6)])
def test_a_balanced_schedule_keeps_pairs_apart_and_the_rest_even(bots, size):
    met = apart_tables(Schedule("balanced"), bots, size, ("b0", "b1"), ("b2", "b3"))
    assert len(met) == math.comb(bots, 2) - 2
    assert 5 <= min(met.values()) <= max(met.values()) <= 7


def test_the_other_schedules_keep_pairs_apart_or_say_why_they_cannot():
    assert len(apart_tables(Schedule(), 5, 4, ("b0", "b1"))) == 9
    assert apart_tables(Schedule("gauntlet", 6, "b9"), 20, 4, ("b0", "b1"))["b0", "b9"] >= 6
    with pytest.raises(BadInput, match="b0 and b1 cannot be kept apart: a table seats 4"):
        apart_tables(Schedule(), 4, 4, ("b0", "b1"))
    for bots in (5, 20):
        with pytest.raises(BadInput, match="challenger sits at every table, so b1 would never"):
            apart_tables(Schedule("gauntlet", 6, "b0"), bots, 4, ("b0", "b1"))
