"""The API in people's own programs: with no main guard, in a thread, and stopped by Ctrl-C."""

import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import referee
from tests.api.players import plain
from tests.commands import PROGRAMS, processes_mentioning, stored_games, wait_until, write_quick_config

# Each call goes on until it is interrupted. The script then waits, so that its children can be counted.
SCRIPT = """
import signal, sys, time
import referee

def sleeper(message):
    print("playing", flush=True)
    while True:
        time.sleep(0.05)

signal.signal(signal.SIGINT, signal.default_int_handler)
kept = referee.env.gym_env([sys.argv[2], sleeper])
for call in (
    lambda: referee.run_tournament(sys.argv[1], jobs=1),
    lambda: referee.simulate([sys.argv[2], sleeper], games=1),
    kept.reset,
):
    try:
        call()
    except KeyboardInterrupt:
        print("stopped", flush=True)
        input()
forgotten = referee.env.gym_env([sys.argv[2]])
forgotten.reset()
"""


def children(pid):
    found = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += Path(f"/proc/{pid}/task/{thread}/children").read_text().split()
    return found


@pytest.mark.slow
def test_ctrl_c_leaves_no_process_and_no_file(tmp_path):
    config = write_quick_config(tmp_path, deals=100_000)
    (script := tmp_path / "script.py").write_text(SCRIPT)
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, script, config, PROGRAMS / "quick.pl"]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}, **options) as process:
        try:
            for call in range(3):
                if call:
                    assert process.stdout.readline() == "playing\n"
                else:
                    wait_until(lambda: stored_games(config))
                assert children(process.pid)
                process.send_signal(signal.SIGINT)
                assert process.stdout.readline() == "stopped\n"
                assert (children(process.pid), os.listdir(temporary)) == ([], [])
                assert not processes_mentioning(str(temporary))
                process.stdin.write("\n")
            # An environment that was never closed does not keep the script alive.
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert not os.listdir(temporary)
    assert referee.open_results(config).summary()["games"] > 0


def test_threads_can_play_at_once(tmp_path):
    config = write_quick_config(tmp_path, deals=1)
    with ThreadPoolExecutor() as threads:
        tournament = threads.submit(referee.run_tournament, config, jobs=1)
        games = threads.submit(referee.simulate, [plain, plain, PROGRAMS / "quick.pl"], games=3)
    assert tournament.result().summary()["finished"]
    assert [game["forfeits"] for game in games.result()] == [[]] * 3
