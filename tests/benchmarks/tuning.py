"""Measure how much of a known gain `tune` recovers, and whether it claims one where there is none.

programs/dials.c throws a share of its games that grows with the distance from its best arguments, so its
win share is proportional to one minus that share.
"""

import argparse
import tempfile

from tests.benchmarks.measuring import Scorecard
from tests.cli.running import json_lines
from tests.commands import PROGRAMS

DIALS = PROGRAMS / "dials.c"
USEFUL, IDLE = ("a=0:1", "b=0:1", "c=0:4:int"), ("x=0:1", "y=0:1", "z=0:4:int")


def thrown(a=0.7, b=0.3, c=1):
    return (a - 0.2) ** 2 + (b - 0.75) ** 2 + (c - 3) ** 2 / 16


def search(ranges, games, seed):
    table = ("--seats=2", "--max-turns=8", "--sandbox=off", f"--against={DIALS} a=0.2 b=0.75 c=3")
    flags = (*(f"--param={each}" for each in ranges), *table, f"--games={games}", f"--seed={seed}")
    with tempfile.TemporaryDirectory() as folder:
        (answer,) = json_lines("tune", DIALS, *flags, "--format=json", f"--results={folder}")
    print(answer, flush=True)
    return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--games", type=int, default=20_000)
    arguments = parser.parse_args()
    card = Scorecard()
    for seed in range(arguments.runs):
        recovered = 1 - thrown(**search(USEFUL, arguments.games, seed)["best"]) / thrown()
        card.add(f"Seed {seed}: gain recovered", f"{recovered:.1%}", "at least 90%", recovered >= 0.9)
        verdict = search(IDLE, arguments.games, seed)["comparison"]["verdict"]
        card.add(f"Seed {seed}: verdict on idle parameters", verdict, "no gain", verdict != "better")
    card.exit()


if __name__ == "__main__":
    main()
