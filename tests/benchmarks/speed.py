"""Measure decisions a second, scaling, disk, start-up and the referee's share of CPU time.

Some figures depend on the processor. Each of those is shown beside its goal, and fails only if it falls
behind the release in the same run. This takes about 20 minutes on a quiet machine, or three with --short. It
needs cc, bubblewrap and the `benchmarks` extra.
"""

import argparse
import contextlib
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import chess.engine

from tests.benchmarks.measuring import (
    COMMAND,
    Scorecard,
    add_release_arguments,
    alternated,
    cpu_seconds,
    measure_both,
    patched,
    release_command,
    timed,
    trivial_config,
)
from tests.commands import PROGRAMS, SEED, referee, standings
from tests.load import busy_machine

HERE = Path(__file__).parent
UNPINNED = """
import os
os.sched_setaffinity = lambda *ignored: None
"""


@contextlib.contextmanager
def on_one_core():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def record_requests(folder):
    """Record what the referee writes to the bots, with notices joined to the next request as it does."""
    wire = referee("match", *[PROGRAMS / "trivial.c"] * 4, "--wire", "--deals", 10, cwd=folder).stderr
    bots, waiting, requests = {}, {}, b""
    for name, line in re.findall(r"^(\S+) > (.*\n)", wire, re.MULTILINE):
        waiting[name] = waiting.get(name, b"") + line.encode()
        if '"id":' in line:
            data = waiting.pop(name)
            requests += struct.pack("<BH", bots.setdefault(name, len(bots)), len(data)) + data
    (folder / "requests").write_bytes(requests)


def floor_rate(folder):
    with on_one_core():
        return float(
            subprocess.check_output([folder / "floor", folder / "trivial", folder / "requests", "100"])
        )


def chess_rate(folder):
    with on_one_core(), chess.engine.SimpleEngine.popen_uci(str(folder / "uci")) as engine:
        board, limit, started = chess.Board(), chess.engine.Limit(depth=1), time.perf_counter()
        for _ in range(5000):
            engine.play(board, limit)
        return 5000 / (time.perf_counter() - started)


class Run:
    """A `Run` is one whole command, from start-up to the printed standings."""

    def __init__(self, folder, deals, jobs, command=(COMMAND,)):
        config = trivial_config(folder / "run", deals)
        self.seconds, self.peak_mb = timed(*command, "tournament", config, "--jobs", jobs)
        assert not any(count for row in standings(config).values() for count in row["forfeits"].values())
        self.games = 4 * deals
        self.decisions = sum(row["plays"] + row["asked"] for row in standings(config, "style").values())
        self.rate = self.decisions / self.seconds
        self.disk = sum(file.stat().st_size for file in config.with_suffix(".results").iterdir())


def throughput(folder, card, options):
    deals = 250 if options.short else 3000
    floors, peers, pairs = [], [], {1: [], 2: []}
    for turn in range(options.rounds):
        floors.append(floor_rate(folder))
        for jobs in pairs:
            pairs[jobs].append(
                measure_both(
                    lambda command, jobs=jobs: Run(folder, deals, jobs, [command]), options.command, turn
                )
            )
        peers.append(chess_rate(folder))
    ones, twos = ([ours for ours, _ in pairs[jobs]] for jobs in (1, 2))
    floor, peer = median(floors), median(peers)
    one, two = (median(run.rate for run in runs) for runs in (ones, twos))
    card.add("Decisions a game", f"{ones[0].decisions / ones[0].games:.0f}")
    card.add("Decisions a second", f"referee {one:,.0f}, floor {floor:,.0f}, python-chess {peer:,.0f}")
    card.add_goal("Share of the floor", f"{one / floor:.2f}", "at least 0.5", one / floor >= 0.5)
    card.add("Times python-chess", f"{one / peer:.1f}", "at least 10", one / peer >= 10)
    card.add_goal("Two jobs against one", f"{two / one:.2f}", "at least 1.7", two / one >= 1.7)
    for jobs, runs in pairs.items():
        ours, theirs = ([run.seconds for run in side] for side in zip(*runs, strict=True))
        card.add_comparison(f"With --jobs {jobs}", ours, theirs)
    disk = ones[0].disk / ones[0].games
    card.add("Bytes a game", f"{disk:.0f}", "at most 500", disk <= 500)


def scaling(folder, card, options):
    small, large = Run(folder, 1000, 2), Run(folder, 10_000, 2)
    ratio = large.seconds / small.seconds
    card.add("40,000 games against 4,000, time", f"{ratio:.1f}", "at most 11", ratio <= 11)
    card.add(
        "Peak memory, the final rating fit included",
        f"{small.peak_mb:.0f} MB and {large.peak_mb:.0f} MB",
        "flat: within 10%",
        large.peak_mb <= 1.1 * small.peak_mb,
    )


def start_up(folder, card, options):
    pairs = [(timed(COMMAND, "--help")[0], timed(sys.executable, "-c", "pass")[0]) for _ in range(40)]
    ours, bare = (median(column) for column in zip(*pairs, strict=True))
    card.add(
        "referee --help", f"{ours * 1000:.0f} ms, {ours / bare:.1f} times bare", "at most 4", ours / bare <= 4
    )


def cpu_share(folder, card, options):
    config = folder / "default/tournament.toml"
    referee("init", config.parent)
    # With one seed, both play the same games.
    config.write_text(f'seed = "{SEED}"\n{config.read_text()}')

    def measure(command):
        shutil.rmtree(config.with_suffix(".results"), ignore_errors=True)
        return cpu_seconds(folder, "tournament", config, command=command)

    ours, theirs = alternated(measure, options.command, 2 * options.rounds)
    share = median(own / total for total, own in ours)
    card.add_goal("Default config, own share of CPU", f"{share:.2f}", "under 1/3", share < 1 / 3)
    card.add_comparison("Default config, own CPU time", [own for _, own in ours], [own for _, own in theirs])


def pinning(folder, card, options):
    def pair():
        configs = [trivial_config(folder / name, 1000) for name in "ab"]
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        runs = [
            subprocess.Popen([COMMAND, "tournament", config, "--jobs", "1"], **quiet) for config in configs
        ]
        assert [run.wait() for run in runs] == [0, 0]
        return time.perf_counter() - started

    slowdown = pair() / Run(folder, 1000, 1).seconds
    card.add(
        "Two referees at once against one, time", f"{slowdown:.2f}", "no piling up: under 1.5", slowdown < 1.5
    )
    for per_core in (0.5, 1, 2):
        with busy_machine(per_core, seconds=600):
            ours, theirs = alternated(
                lambda command: Run(folder, 250, 1, [command]).seconds, options.command, options.rounds
            )
            gain = Run(folder, 250, 1, patched(folder, UNPINNED)).seconds / median(ours)
        load = f"{per_core} busy processes a core"
        card.add_goal(f"{load}, pinned against not", f"{gain:.2f}", "at least 1", gain >= 1)
        card.add_comparison(load, ours, theirs)


def main():
    parts = {part.__name__: part for part in (throughput, scaling, start_up, cpu_share, pinning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="run this part; repeat it for more")
    parser.add_argument("--rounds", type=int, default=5, help="run this many pairs (default: %(default)s)")
    add_release_arguments(parser)
    options, card = parser.parse_args(), Scorecard()
    usual_parts = ("throughput", "start_up", "cpu_share") if options.short else parts
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source in (HERE / "floor.c", HERE / "uci.c", PROGRAMS / "trivial.c"):
            subprocess.run(["cc", "-O2", "-o", folder / source.stem, source], check=True)
        record_requests(folder)
        options.command = release_command(options.release, folder)
        # The first run of each builds the bot, which is not what is being timed.
        measure_both(lambda command: Run(folder, 1, 1, [command]), options.command, 0)
        for part in options.only or usual_parts:
            parts[part](folder, card, options)
    card.exit()


if __name__ == "__main__":
    main()
