"""Measure how long people wait for a large field to start, a late entry's plan, an estimate, and logs.

Takes about four minutes, on a quiet machine. Needs bubblewrap.
"""

import argparse
import contextlib
import json
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.measuring import COMMAND, Scorecard, timed
from tests.commands import query, referee, stored_games, write_bot, write_config, write_quick_config
from tests.library import Listener, run

# About 16 KiB in a game of 40 decisions.
LOGGING = "if asked: log('x' * 410)"


def until_a_game_is_stored(config):
    before, started = stored_games(config), time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "tournament", config], **quiet) as process:
        # Its first line says what is planned.
        assert " tables, " in process.stderr.readline()
        while query(config, "SELECT count(*) FROM games") == [(before,)]:
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        process.send_signal(signal.SIGINT)
        process.communicate()
    return seconds


def start(folder, card):
    seconds = {}
    for bots in (50, 500):
        for number in range(bots):
            write_bot(folder / f"{bots}/bots/entry{number}.py", setup=f"NUMBER = {number}")
        settings = {"submissions": "bots", "sandbox": "required", "schedule": "balanced", "deals": 24}
        config = write_config(folder / str(bots), (), **settings)
        seconds[bots] = until_a_game_is_stored(config)
    resumed, growth = until_a_game_is_stored(config), seconds[500] / seconds[50]
    shown = f"{growth:.1f} times ({seconds[500]:.1f} s and {seconds[50]:.1f} s)"
    card.add("To the first game, 500 entries against 50", shown, "at most 12", growth <= 12)
    sooner = seconds[500] / resumed
    card.add("The 500 resumed", f"{sooner:.1f} times sooner ({resumed:.1f} s)", "at least 5", sooner >= 5)


class Stopwatch(Listener):
    """A `Stopwatch` times the planning, and stops the run once it has more games."""

    seconds = None

    def doing(self, text):
        if text == "Choosing the tables":
            self.started = time.perf_counter()

    def progress(self, stored, planned):
        if self.seconds:
            raise InterruptedError
        self.seconds = time.perf_counter() - self.started


def late_entry(folder, card):
    seconds = []
    for bots in (400, 401):
        config = write_quick_config(folder, [f"b{n}" for n in range(bots)], schedule="balanced", deals=24)
        with contextlib.suppress(InterruptedError):
            run(config, watch := Stopwatch(), jobs=2)
        seconds.append(watch.seconds)
    shown = f"{seconds[0]:.1f} s, and {seconds[1]:.1f} s with one more"
    card.add("Planning for 400 bots", shown, "no slower", seconds[1] <= seconds[0])


def estimate(folder, card):
    write_bot(folder / "slow.py", "if asked: think(0.9)")
    config = write_config(
        folder, [{"path": "slow.py"}, "honest", "counter", "bluffer"], deals=24, sandbox="required"
    )
    started = time.perf_counter()
    slow = json.loads(referee("tournament", config, "--dry-run", "--format", "json").stdout)["slow_bots"]
    seconds = time.perf_counter() - started
    met = seconds <= 10 and list(slow) == ["slow"]
    card.add("An estimate with a bot of 900 ms a move", f"{seconds:.1f} s, {slow}", "10 s, naming it", met)


def logs(folder, card):
    seconds = {"quiet": [], "logging": []}
    for name in ("quiet", "logging") * 3:
        write_bot(folder / f"{name}/bot.py", LOGGING if name == "logging" else "pass")
        config = write_config(
            folder / name, [{"path": "bot.py", "name": bot} for bot in "abcd"], deals=482, sandbox="required"
        )
        seconds[name].append(timed(COMMAND, "tournament", config, "--fresh")[0])
    ratio = median(seconds["logging"]) / median(seconds["quiet"])
    each = query(config, "SELECT avg(length(text)) FROM logs")[0][0] / 1024
    card.add(f"Games of four bots that log {each:.0f} KiB", f"{ratio:.2f} times as long", "1.5", ratio <= 1.5)
    report = timed(COMMAND, "report", config, "--logs")[0]
    card.add("report --logs for those 1,928 games", f"{report:.1f} s", "5 s", report <= 5)


def main():
    parts = {part.__name__: part for part in (start, late_entry, estimate, logs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    arguments, card = parser.parse_args(), Scorecard()
    for part in arguments.only or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name), card)
    card.exit()


if __name__ == "__main__":
    main()
