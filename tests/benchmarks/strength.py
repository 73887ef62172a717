"""Measures the champion against its targets, through the real `referee` command and on fresh seeds.

    python tests/benchmarks/strength.py [--games 2000] [--jobs 1] [PART ...]

Prints one line a target, and exits 1 if any is missed.
"""

import argparse
import json
import math
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

from referee.rules.variants import Rules  # noqa: E402
from tests.in_process import SAMPLES, play, sample  # noqa: E402

REFEREE = Path(sys.executable).with_name("referee")
OTHERS = sorted(path.parent.name for path in SAMPLES.glob("*/main.py") if path.parent.name != "champion")
MAX_TURNS = 1000
MIXED_TABLE = ["planner", "counter", "bluffer"]
# By name: the table size and the rules.
VARIANTS = {
    "two players": (2, {}),
    "play on": (4, {"play_on": True}),
    "two decks": (4, {"decks": 2}),
    "hidden cards": (4, {"honest_count": False}),
    "play on, four decks, hidden cards": (4, {"play_on": True, "decks": 4, "honest_count": False}),
}


class Figure(NamedTuple):
    subject: str
    measured: str
    target: str
    met: bool


class Results(NamedTuple):
    """`standings` are by bot, best first. `turns` has the length of each game."""

    standings: dict[str, dict]
    turns: list[int]

    @property
    def share(self):
        return self.standings["champion"]["wins"] / self.standings["champion"]["games"]

    @property
    def faults(self):
        champion = self.standings["champion"]
        return champion["fouls"] + sum(champion["forfeits"].values())

    def describe_wins(self):
        games = self.standings["champion"]["games"]
        margin = 1.96 * math.sqrt(self.share * (1 - self.share) / games)
        return f"wins {self.share:.1%} ± {margin:.1%} of {games} games, {self.faults} faults"


def referee(*arguments):
    run = subprocess.run([REFEREE, *map(str, arguments)], capture_output=True, text=True, encoding="utf-8")
    if run.returncode:
        sys.exit(f"referee {arguments[0]} failed:\n{run.stderr}")
    return run.stdout


class Bench:
    def __init__(self, games, jobs):
        self.games = games
        self.jobs = jobs
        self.runner_up = None

    def tournament(self, rivals, table_size, rules=None):
        """The champion and the samples named in `rivals`, for at least `games` games of each."""
        games_per_deal = math.comb(len(rivals), table_size - 1) * table_size
        lines = [f"table_size = {table_size}", f"deals = {math.ceil(self.games / games_per_deal)}", "[rules]"]
        lines += [f"{key} = {json.dumps(value)}" for key, value in (rules or {}).items()]
        lines += ["[[bots]]", 'sample = "champion"']
        for number, rival in enumerate(rivals):
            lines += ["[[bots]]", f'sample = "{rival}"', f'name = "{rival}-{number}"']
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "strength.toml")
            config.write_text("\n".join(lines))
            referee("tournament", config, "--jobs", self.jobs)
            standings = json.loads(referee("standings", config, "--format", "json"))["standings"]
            turns = [len(json.loads(line)["turns"]) for line in referee("export", config).splitlines()]
        return Results({row["bot"]: row for row in standings}, turns)

    def field(self) -> Iterator[Figure]:
        results = self.tournament(OTHERS, 4)
        champion = results.standings["champion"]
        name, next_best = next(entry for entry in results.standings.items() if entry[0] != "champion")
        self.runner_up = name.rpartition("-")[0]
        lead = champion["elo"] - next_best["elo"]
        ratings = ", ".join(f"{bot.split('-')[0]} {row['elo']:.0f}" for bot, row in results.standings.items())
        measured = f"{lead:.0f} Elo ahead in {len(results.turns)} games ({ratings})"
        yield Figure("all samples", measured, "250 Elo", lead >= 250 and not results.faults)

    def copies(self) -> Iterator[Figure]:
        for rival in OTHERS:
            yield self._share(f"4 seats, {rival}", self.tournament([rival] * 3, 4), 0.6)

    def seats(self) -> Iterator[Figure]:
        if self.runner_up is None:
            yield from self.field()
        for size in 3, 6, 10:
            results = self.tournament([self.runner_up] * (size - 1), size)
            yield self._share(f"{size} seats, {self.runner_up}", results, 2 / size)

    def mirror(self) -> Iterator[Figure]:
        turns = self.tournament(["champion"] * 3, 4).turns
        stopped = turns.count(MAX_TURNS)
        measured = (
            f"{stopped} of {len(turns)} games reach max_turns; mean {sum(turns) / len(turns):.0f} turns"
        )
        yield Figure("4 seats, itself", measured, "under 1%", stopped < len(turns) / 100)

    def variants(self) -> Iterator[Figure]:
        for name, (size, rules) in VARIANTS.items():
            results = self.tournament(MIXED_TABLE[: size - 1], size, rules)
            yield Figure(name, results.describe_wins(), "no forfeit or foul", not results.faults)

    def speed(self) -> Iterator[Figure]:
        """In process, because results do not record how long a bot thought."""
        yield self._time("standard", 4, {}, self.games)
        for name, (size, rules) in {"ten seats": (10, {}), **VARIANTS}.items():
            yield self._time(name, size, rules, math.ceil(self.games / 10))

    @staticmethod
    def _time(subject, size, rules, games):
        champion = Timed(sample("champion"))
        bots = [champion, *map(sample, (MIXED_TABLE * 3)[: size - 1])]
        for _ in range(games):
            play(bots, secrets.token_bytes(16), Rules(**rules))
        mean_ms = 1000 * champion.seconds / champion.decisions
        measured = f"{mean_ms:.2f} ms a decision over {champion.decisions} decisions"
        return Figure(f"time, {subject}", measured, "under 5 ms", mean_ms < 5)

    @staticmethod
    def _share(subject, results, target):
        met = results.share >= target and not results.faults
        return Figure(subject, results.describe_wins(), f"{target:.1%}", met)


class Timed:
    """Adds up a bot's processor time, that spent on notices included."""

    def __init__(self, bot):
        self.bot = bot
        self.seconds = 0.0
        self.decisions = 0

    def handle(self, message):
        start = time.process_time()
        reply = self.bot.handle(message)
        self.seconds += time.process_time() - start
        self.decisions += reply is not None
        return reply


PARTS = ["field", "copies", "seats", "mirror", "speed", "variants"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--games", type=int, default=2000, help="the least number of games behind a figure")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    bench = Bench(arguments.games, arguments.jobs)
    missed = False
    for part in arguments.parts or PARTS:
        for figure in getattr(bench, part)():
            verdict = "met   " if figure.met else "MISSED"
            print(f"{verdict} {figure.subject}: {figure.measured} (target: {figure.target})", flush=True)
            missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
