"""Speed against the pipe's floor and python-chess, scaling, disk, start-up and the referee's share of CPU.

Takes about five minutes, on a quiet machine. Needs cc, bubblewrap and the `benchmarks` extra.
"""

import argparse
import contextlib
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import chess.engine

from tests.benchmarks.measuring import COMMAND, Scorecard, cpu_seconds, patched, timed, trivial_config
from tests.commands import PROGRAMS, referee, standings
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
    """What the referee really writes to the bots, with notices joined to the next request as it does."""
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
        board, limit, started = chess.PageCache(), chess.engine.Limit(depth=1), time.perf_counter()
        for _ in range(5000):
            engine.play(board, limit)
        return 5000 / (time.perf_counter() - started)


class Run:
    """One whole command, from start-up to the printed standings."""

    def __init__(self, folder, deals, jobs, command=(COMMAND,)):
        config = trivial_config(folder / "run", deals)
        self.seconds, self.peak_mb = timed(*command, "tournament", config, "--jobs", jobs)
        assert not any(count for row in standings(config).values() for count in row["forfeits"].values())
        self.games = 4 * deals
        self.decisions = sum(row["plays"] + row["asked"] for row in standings(config, "style").values())
        self.rate = self.decisions / self.seconds
        self.disk = sum(file.stat().st_size for file in config.with_suffix(".results").iterdir())


def throughput(folder, card, rounds):
    floors, peers, ones, twos = [], [], [], []
    for _ in range(rounds):
        floors.append(floor_rate(folder))
        ones.append(Run(folder, 3000, 1))
        floors.append(floor_rate(folder))
        twos.append(Run(folder, 3000, 2).rate)
        peers.append(chess_rate(folder))
    floor, peer, one = median(floors), median(peers), median(run.rate for run in ones)
    card.add("Decisions a game", f"{ones[0].decisions / ones[0].games:.0f}")
    card.add("Decisions a second", f"referee {one:,.0f}, floor {floor:,.0f}, python-chess {peer:,.0f}")
    card.add("Share of the floor", f"{one / floor:.2f}", "at least 0.5", one / floor >= 0.5)
    card.add("Times python-chess", f"{one / peer:.1f}", "at least 10", one / peer >= 10)
    card.add("Two jobs against one", f"{median(twos) / one:.2f}", "at least 1.7", median(twos) / one >= 1.7)
    disk = ones[0].disk / ones[0].games
    card.add("Bytes a game", f"{disk:.0f}", "at most 500", disk <= 500)


def scaling(folder, card, rounds):
    small, large = Run(folder, 1000, 2), Run(folder, 10_000, 2)
    ratio = large.seconds / small.seconds
    card.add("40,000 games against 4,000, time", f"{ratio:.1f}", "at most 11", ratio <= 11)
    card.add(
        "Peak memory, the final rating fit included", f"{small.peak_mb:.0f} MB and {large.peak_mb:.0f} MB"
    )


def start_up(folder, card, rounds):
    pairs = [(timed(COMMAND, "--help")[0], timed(sys.executable, "-c", "pass")[0]) for _ in range(40)]
    ours, bare = (median(column) for column in zip(*pairs, strict=True))
    card.add(
        "referee --help", f"{ours * 1000:.0f} ms, {ours / bare:.1f} times bare", "at most 4", ours / bare <= 4
    )


def cpu_share(folder, card, rounds):
    referee("init", folder / "default")
    shares, own_seconds = [], []
    for _ in range(3 * rounds):
        total, own = cpu_seconds(folder, "tournament", folder / "default/tournament.toml", "--fresh")
        own_seconds.append(own)
        shares.append(own / total)
    share = median(shares)
    card.add(
        "Default config, own share of CPU",
        f"{share:.2f} ({median(own_seconds):.2f} s)",
        "under 1/3",
        share < 1 / 3,
    )


def pinning(folder, card, rounds):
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
            pinned = Run(folder, 250, 1).rate
            free = Run(folder, 250, 1, patched(folder, UNPINNED)).rate
        card.add(
            f"{per_core} busy processes a core, pinned against not",
            f"{pinned / free:.2f}",
            "at least 1",
            pinned >= free,
        )


def main():
    parts = {part.__name__: part for part in (throughput, scaling, start_up, cpu_share, pinning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    card = Scorecard()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source in (HERE / "floor.c", HERE / "uci.c", PROGRAMS / "trivial.c"):
            subprocess.run(["cc", "-O2", "-o", folder / source.stem, source], check=True)
        record_requests(folder)
        for part in arguments.only or parts:
            parts[part](folder, card, arguments.rounds)
    card.exit()


if __name__ == "__main__":
    main()
