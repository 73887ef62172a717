"""Measure the champion against its targets, through the real `referee` command and on fresh seeds.

    python -m tests.benchmarks.strength [--games 2000] [--jobs 1] [PART ...]

It plays `champion-native`, which makes the same moves in a fraction of the time.
Prints one line a target, and exits 1 if any is missed.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from referee.entries.source import python_sample_names
from sample_bots.training.exploits import MOST_WINS, Exploit, known_exploits
from sample_bots.training.exploits import VARIANTS as SEARCHED_VARIANTS
from sample_bots.training.pool import MATCH_GAMES
from sample_bots.training.styles import ANY, PLANNER
from tests.benchmarks.measuring import COMMAND
from tests.commands import ROOT, write_config

CHAMPION = "champion-native"
OTHERS = [name for name in python_sample_names() if name != "champion"]
SCRIPTED_BOT = ROOT / "sample_bots/training/native/scripted_bot.cpp"
DUMPER = PLANNER._replace(dumping=1, padding_pile=ANY)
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
    """This holds a tournament's `standings` by bot, best first, and the length of each game in `turns`."""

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
        return f"{describe_wins(self.share, self.standings['champion']['games'])}, {self.faults} faults"


def describe_wins(share, games):
    return f"wins {share:.1%} ± {1.96 * math.sqrt(share * (1 - share) / games):.1%} of {games} games"


def referee(*arguments):
    run = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, encoding="utf-8")
    if run.returncode:
        sys.exit(f"referee {arguments[0]} failed:\n{run.stderr}")
    return run.stdout


class Bench:
    def __init__(self, games, jobs):
        self.games = games
        self.jobs = jobs
        self.runner_up = None

    def tournament(self, rivals, table_size, rules=None):
        """Play the champion against the samples named in `rivals`, for at least `games` games of each."""
        games_per_deal = math.comb(len(rivals), table_size - 1) * table_size
        bots = [{"sample": CHAMPION, "name": "champion"}]
        bots += [{"sample": rival, "name": f"{rival}-{number}"} for number, rival in enumerate(rivals)]
        return self.run(bots, rules, table_size=table_size, deals=math.ceil(self.games / games_per_deal))

    def run(self, bots, rules, **settings):
        with tempfile.TemporaryDirectory() as folder:
            config = write_config(folder, bots, rules, seed=None, **settings)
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
        turns = self.tournament([CHAMPION] * 3, 4).turns
        stopped = turns.count(MAX_TURNS)
        measured = (
            f"{stopped} of {len(turns)} games reach max_turns; mean {sum(turns) / len(turns):.0f} turns"
        )
        yield Figure("4 seats, itself", measured, "under 1%", stopped < len(turns) / 100)

    def variants(self) -> Iterator[Figure]:
        for name, (size, rules) in VARIANTS.items():
            results = self.tournament(MIXED_TABLE[: size - 1], size, rules)
            yield Figure(name, results.describe_wins(), "no forfeit or foul", not results.faults)

    def scripts(self) -> Iterator[Figure]:
        """Play the dumper and the search's latest find against a table of champions, in each variant."""
        latest = {exploit.variant: exploit for exploit in known_exploits()}
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, "scripted")
            subprocess.run(["c++", "-O2", "-std=c++17", SCRIPTED_BOT, "-o", program], check=True)
            for variant in SEARCHED_VARIANTS:
                tried = {"best script": latest[variant]}
                if variant in ("standard", "hidden", "hidden-2-seats", "hidden-notice-0"):
                    tried["dumper"] = Exploit(variant, DUMPER)
                for name, exploit in tried.items():
                    share, games = self._script_wins(program, exploit)
                    measured, target = describe_wins(share, games), f"at most {MOST_WINS:.0%}"
                    yield Figure(f"{variant}, {name}", measured, target, share <= MOST_WINS)

    def _script_wins(self, program, exploit):
        """Play matches of the default length. Spare champions make more tables, and so more matches."""
        size, simulated = SEARCHED_VARIANTS[exploit.variant]
        rules = {key: value for key, value in simulated.items() if key != "hidden_cards"}
        rules["honest_count"] = "hidden_cards" not in simulated
        numbers = *exploit.style, exploit.switch_games, *exploit.other_style
        script = {"name": "script", "command": [str(program), *map(str, numbers)]}
        gauntlet = {"schedule": "gauntlet", "challenger": "script", "meetings": 100, "table_size": size}
        wins = games = 0
        while (tables := math.ceil((self.games / 2 - games) / (MATCH_GAMES * size))) > 0:
            count = max(n for n in range(size - 1, 30) if math.comb(n, size - 1) <= tables)
            champions = [{"sample": CHAMPION, "name": f"champion-{number}"} for number in range(count)]
            rows = self.run([script, *champions], rules, deals=MATCH_GAMES, **gauntlet)
            # A script that crashed would lose for the wrong reason.
            assert not any(any(row["forfeits"].values()) for row in rows.standings.values())
            wins, games = wins + rows.standings["script"]["wins"], games + rows.standings["script"]["games"]
        return wins / games, games

    def sameness(self) -> Iterator[Figure]:
        against = [word for rival in MIXED_TABLE for word in ("--against", f"sample:{rival}")]
        with tempfile.TemporaryDirectory() as folder:
            options = "--results", Path(folder, "same.results"), "--jobs", self.jobs, "--format", "json"
            found = json.loads(
                referee("compare", f"sample:{CHAMPION}", "sample:champion", *against, *options)
            )
        measured = "{elo_gap:+} Elo ({elo_low:+} to {elo_high:+}) in {games} games".format(**found)
        yield Figure("compared with champion", measured, "no difference", found["verdict"] == "same")

    @staticmethod
    def _share(subject, results, target):
        met = results.share >= target and not results.faults
        return Figure(subject, results.describe_wins(), f"{target:.1%}", met)


PARTS = ["field", "copies", "seats", "mirror", "variants", "scripts", "sameness"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--games", type=int, default=2000, help="behind each figure; half for a script")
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
