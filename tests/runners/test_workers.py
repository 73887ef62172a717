"""Workers that die, hang, fail or are cancelled, and a run inside another program."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import msgspec
import pytest
import trio

from referee.config.file import load_config
from referee.errors import Bug, RefereeError
from referee.results.job import MatchJob
from referee.runners import pool
from referee.tournament.admission import admit
from referee.tournament.context import open_context
from tests.commands import processes_mentioning, start_referee, wait_until, write_bot, write_quick_config
from tests.library import Listener, counted_games, run


def workers(config, parent=None):
    """Those that this test's own referee started."""
    found = []
    for pid in processes_mentioning(str(config)):
        with contextlib.suppress(OSError):
            if f"PPid:\t{parent or os.getpid()}\n" in Path(f"/proc/{pid}/status").read_text():
                found.append(pid)
    return found


class Saboteur(Listener):
    """Sends the worker the next of `signals` each time that games have been stored in mid-match."""

    def __init__(self, config, signals, deals):
        super().__init__()
        self.config, self.signals, self.deals = config, list(signals), deals

    def progress(self, stored, planned):
        if stored % self.deals and self.signals and (found := workers(self.config)):
            os.kill(found[0], self.signals.pop(0))


def slow_config(folder, deals, file="t.toml"):
    """Its matches take several batches. One bot crashes on some hands, and keeps nothing between games."""
    code = "if kind == 'game_start': time.sleep(0.06)\nif kind == 'game_start' and m['seed'] % 5 == 0: 1 / 0"
    write_bot(folder / "b.py", code)
    return write_quick_config(folder, [{"path": "b.py"}, "honest"], {"max_turns": 20}, deals=deals, file=file)


@pytest.mark.slow
def test_a_killed_and_a_stopped_worker_are_replaced_and_the_games_are_the_same(tmp_path, monkeypatch):
    run(whole := slow_config(tmp_path, 14, "whole.toml"), jobs=2)
    monkeypatch.setattr(pool, "SILENT_SECONDS", 4)
    config = slow_config(tmp_path, 14)
    said = run(config, Saboteur(config, [signal.SIGKILL, signal.SIGSTOP], 14)).text
    assert "A worker process was killed" in said
    assert "no sign of life" in said
    assert counted_games(config) == counted_games(whole)
    assert workers(config) == []


@pytest.mark.slow
def test_a_run_that_keeps_losing_workers_stops_and_says_why(tmp_path):
    config = slow_config(tmp_path, 100)
    with pytest.raises(RefereeError, match="5 worker processes were lost, and the last was killed"):
        run(config, Saboteur(config, [signal.SIGKILL] * 99, 100))
    assert 5 <= len(counted_games(config)) < 200


@pytest.mark.slow
def test_ctrl_c_ends_a_run_whose_worker_is_stopped(tmp_path):
    mark = f"stopped-{tmp_path.name}-{os.getpid()}"
    write_bot(
        tmp_path / "b.py",
        f"if asked: os.execv(sys.executable, ['{mark}', '-c', 'import time; time.sleep(90)'])",
    )
    config = write_quick_config(
        tmp_path, [{"path": "b.py"}, "honest"], limits={"move_ms": 100_000}, sandbox="off"
    )
    with start_referee("tournament", config, "--jobs", 1) as process:
        wait_until(lambda: processes_mentioning(mark))
        os.kill(workers(config, process.pid)[0], signal.SIGSTOP)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, "no sign of life" in said) == (130, False)
    wait_until(lambda: not processes_mentioning(mark) + processes_mentioning(str(config)), 20)


def stumble(deliver, supervisor):
    raise ZeroDivisionError("our own mistake")


async def ignore(item):
    pass


async def test_a_workers_exception_is_our_bug_and_the_worker_goes_on(tmp_path):
    config = load_config(write_quick_config(tmp_path))
    async with open_context(config, print) as context:
        with pytest.raises(Bug, match=r"(?s)bug in referee.*Traceback.*ZeroDivisionError: our own") as caught:
            await context.pool.run(stumble, tuple, ignore)
        assert "memory" not in str(caught.value)
        before = workers(config.file)
        assert len((await admit(config, context)).bots) == 3
        assert workers(config.file) == before


async def test_a_bot_is_admitted_while_a_match_plays_and_a_cancelled_match_frees_its_slot(tmp_path):
    mark = f"stuck-{tmp_path.name}-{os.getpid()}"
    write_bot(
        tmp_path / "stuck.py",
        f"if asked: os.execv(sys.executable, ['{mark}', '-c', 'import time; time.sleep(90)'])",
    )
    config = load_config(
        write_quick_config(tmp_path, [{"path": "stuck.py"}, "honest"], limits={"move_ms": 100_000})
    )
    late = load_config(write_quick_config(tmp_path, ["counter"], file="late.toml"))
    job = MatchJob(1, ["stuck", "honest"], b"key", 0, 0, 2, config.rules.for_seats(2), config.limits)
    batches = []

    async def keep(batch):
        batches.append(batch)

    async with open_context(config, print, jobs=1) as context:
        bots = (await admit(config, context)).bots
        async with trio.open_nursery() as nursery:
            nursery.start_soon(context.runner.play, job, [bots["stuck"], bots["honest"]], keep)
            await trio.to_thread.run_sync(wait_until, lambda: processes_mentioning(mark))
            bots |= (await admit(late, context)).bots
            nursery.cancel_scope.cancel()
        await trio.to_thread.run_sync(wait_until, lambda: not processes_mentioning(mark), 20)
        job = msgspec.structs.replace(job, bots=["counter", "honest"])
        await context.runner.play(job, [bots["counter"], bots["honest"]], keep)
    assert sum(len(batch.records) for batch in batches) == 2


HOST_PROGRAM = """
    import ctypes, os, signal, subprocess, sys, threading
    from pathlib import Path
    from tests.library import run

    def handler(*ignored): heard.append(1)
    heard = []
    for number in (signal.SIGINT, signal.SIGTERM): signal.signal(number, handler)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    own_child = subprocess.Popen(["sh", "-c", "exit 7"])
    cores, environment = os.sched_getaffinity(0), dict(os.environ)
    threads = [threading.Thread(target=run, args=[Path(config)]) for config in sys.argv[1:]]
    for thread in threads: thread.start()
    signal.raise_signal(signal.SIGINT)
    for thread in threads: thread.join()
    adopts = ctypes.c_int()
    ctypes.CDLL(None).prctl(37, ctypes.byref(adopts), 0, 0, 0)
    assert (heard, own_child.wait(), adopts.value) == ([1], 7, 0)
    assert signal.getsignal(signal.SIGINT) is signal.getsignal(signal.SIGTERM) is handler
    assert (cores, environment) == (os.sched_getaffinity(0), dict(os.environ))
"""


@pytest.mark.slow
def test_two_runs_live_in_threads_of_another_program_and_leave_it_as_it_was(tmp_path):
    configs = [write_quick_config(tmp_path, deals=1, file=f"{name}.toml") for name in "ab"]
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(HOST_PROGRAM), *configs], capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert len(counted_games(configs[0])) == 3
    assert counted_games(configs[0]) == counted_games(configs[1])
