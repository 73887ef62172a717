"""What is charged and what is not. benchmarks/fair_clock.py does the same at length."""

import json
import signal
import time

import pytest

from referee.platform.base import Usage
from referee.platform.posix import signal_all
from referee.runtime.clock import Clock, wall_cap
from tests.commands import processes_mentioning, standings, start_referee, wait_until, write_bot, write_config
from tests.load import EIGHT_THREADS, busy_machine
from tests.matches import play_match


def sampled(samples, output_waiting=False):
    clock, now = Clock(0.05, 0.0, Usage(threads=[1], runnable=True), 0.0), 0.0
    for gap, cpu, runnable in samples:
        now += gap
        clock.sample(now, Usage(threads=[1], cpu=cpu, runnable=runnable), 0.0, output_waiting)
    return clock


def test_waiting_for_a_core_is_free_until_the_wall_cap():
    assert not sampled([(0.01, 0.001, True)] * 290).expired
    assert sampled([(0.01, 0.001, True)] * 310).expired
    assert wall_cap(0.05) == 3


def test_an_hour_with_the_lid_closed_costs_one_sample():
    clock = sampled([(3600, 0.001, False)])
    assert clock.charged == pytest.approx(0.011)
    assert not clock.expired


def test_a_bot_is_not_charged_while_its_answer_lies_unread():
    assert sampled([(0.01, 0, False)] * 20, output_waiting=True).charged == 0
    assert sampled([(0.01, 0, False)] * 20).charged == pytest.approx(0.2)


def test_thinking_on_after_an_answer_is_free_if_the_referee_was_stopped_but_not_if_it_was_crowded_out():
    assert sampled([(1, 0.9, True)], output_waiting=True).charged == 0
    clock = Clock(0.05, 0.0, Usage(threads=[1]), 0.0)
    clock.sample(1, Usage(threads=[1], cpu=0.9), 0.992, True)
    assert clock.charged == pytest.approx(0.9)


async def test_crowding_the_referee_off_the_core_buys_no_time(tmp_path):
    setup = """
        go, done = os.pipe(), os.pipe()
        for _ in range(60):
            if not os.fork():
                os.setsid(), os.close(go[1])
                while os.read(go[0], 1): think(0.002); os.write(done[1], b'.')
                os._exit(0)
    """
    code = "if asked:\n    os.write(go[1], bytes(60))\n    for _ in range(60): os.read(done[0], 1)"
    played = await play_match(write_bot(tmp_path / "b.py", code, setup), move_ms=50, bank_ms=0)
    assert played.verdicts == [(0, 0, "timeout")]


@pytest.mark.slow
async def test_on_a_busy_machine_a_healthy_bot_keeps_its_time_and_slow_ones_lose(tmp_path):
    healthy = write_bot(tmp_path / "healthy.py", "if asked: think(0.02)")
    thinker = write_bot(tmp_path / "thinker.py", "if asked: think(0.2)")
    sleeper = write_bot(tmp_path / "sleeper.py", "if asked: time.sleep(0.3)")
    with busy_machine(per_core=4):
        played = await play_match(healthy, thinker, sleeper, seats=4, max_turns=12, move_ms=50, bank_ms=0)
    assert sorted(played.verdicts) == [(1, 0, "timeout"), (2, 0, "timeout")]
    assert played.tally.plays + played.tally.asked == 12


@pytest.mark.slow
async def test_an_opponent_that_spins_eight_threads_costs_a_bot_none_of_its_time(tmp_path):
    healthy = write_bot(tmp_path / "healthy.py", "if asked: think(0.02)")
    greedy = write_bot(tmp_path / "greedy.py", setup=EIGHT_THREADS)
    played = await play_match(healthy, greedy, max_turns=20, move_ms=50, bank_ms=0)
    assert played.tally.forfeits() == 0
    assert played.tally.plays >= 5


@pytest.mark.slow
async def test_thinking_off_turn_is_no_offence_but_lasting_use_is_paused(tmp_path):
    slow = write_bot(tmp_path / "slow.py", "if asked: time.sleep(0.1)")
    setup = EIGHT_THREADS + "import signal\nsignal.signal(signal.SIGCONT, lambda *_: os.write(2, b'resumed'))"
    played = await play_match(write_bot(tmp_path / "greedy.py", setup=setup), slow, max_turns=20)
    assert played.verdicts == []
    assert "resumed" in played.logs[0, 0]


async def test_a_childs_thinking_is_charged(tmp_path):
    code = "if asked:\n    os.fork() or (think(5), os._exit(0))\n    os.wait()"
    played = await play_match(write_bot(tmp_path / "b.py", code), move_ms=100, bank_ms=0)
    assert played.verdicts == [(0, 0, "timeout")]
    assert "too slow" in played.faults[0].explanation.hint


@pytest.mark.slow
async def test_a_slow_start_is_charged_to_startup_and_not_to_the_first_move(tmp_path):
    bot = write_bot(tmp_path / "b.py", setup="time.sleep(0.7)")
    assert (await play_match(bot, move_ms=50, bank_ms=0)).verdicts == []
    played = await play_match(bot, startup_ms=200)
    assert played.verdicts == [(0, 0, "timeout")]
    assert "startup_ms" in played.faults[0].explanation.problem


@pytest.mark.slow
async def test_the_bank_pays_for_overruns_and_is_refilled_for_each_game(tmp_path):
    code = "if asked: log(m['time_ms'])\nif asked and m['turns_left'] == 2: think(0.3)"
    played = await play_match(
        write_bot(tmp_path / "b.py", code), deals=2, max_turns=3, move_ms=100, bank_ms=900
    )
    for deal in (0, 1):
        first, second, third = map(int, played.logs[0, deal].split())
        assert first == 1000
        assert 770 < second == third < 900


@pytest.mark.slow
def test_a_stalled_referee_costs_no_bot_its_time(tmp_path):
    bot = write_bot(tmp_path / "b.py", "if asked: think(0.02)")
    config = write_config(
        tmp_path, [{"path": bot.name}, "honest", "counter"], {"max_turns": 15}, {"move_ms": 50, "bank_ms": 0}
    )
    run = start_referee("tournament", config, "--jobs", 1, "--format", "json")
    wait_until((tmp_path / "t.results" / "results.sqlite").exists)
    for _ in range(4):
        time.sleep(0.15)
        referees = processes_mentioning(str(config))
        for number, pause in ((signal.SIGSTOP, 0.3), (signal.SIGCONT, 0)):
            signal_all(referees, number)
            time.sleep(pause)
    assert json.loads(run.communicate()[0])["games"] == 6
    assert not any(standings(config)["b"]["forfeits"].values())
