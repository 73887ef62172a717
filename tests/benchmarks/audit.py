"""Measure how often the audit names a helper, and how often the innocent, in really played contests.

    python -m tests.benchmarks.audit FOLDER --fields 0 1 2 [--bots 12] [--champion] [--helpers 4]

Each field is drawn at random and plays one clean contest. For each helper, one of its bots then turns to
helping another, and only their shared tables are played again. Contests are kept in FOLDER, and all that
are there are audited, so without --fields it only audits.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

from referee.analysis.collusion import find_help
from referee.results.job import Batch
from referee.results.reader import open_results
from referee.rules.variants import Rules
from tests.colluders import INNOCENT, WAYS, Helper, store_contest
from tests.in_process import SAMPLES

BASES = ("bluffer", "counter", "planner", "skeptic")
VARIANTS = {
    "standard": (4, Rules()),
    "play-on": (4, Rules(play_on=True)),
    "hidden": (4, Rules(honest_count=False)),
    "five-seats": (5, Rules(decks=2)),
    "two-seats": (2, Rules()),
}


class Piped:
    """A `Piped` runs a program as a bot of this process. It ends with its match."""

    def __init__(self, *command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def handle(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline()) if "id" in message else None

    def __del__(self):
        self.process.communicate()


@cache
def native_champion(folder):
    folder.mkdir(parents=True, exist_ok=True)
    source = SAMPLES / "champion-native/main.cpp"
    subprocess.run(["c++", "-O2", "-std=c++20", "-o", folder / "champion", source], check=True)
    return folder / "champion"


def play_field(number, options):
    chance = random.Random(number)
    kinds = chance.sample(BASES, 2) + chance.choices(list(INNOCENT), k=options.bots - 2)
    makers = {f"{kind}-{index}": INNOCENT[kind] for index, kind in enumerate(kinds)}
    names = list(makers)
    if options.champion:
        del makers[names.pop()]
        makers["champion"] = partial(Piped, native_champion(options.folder))
    size, rules = VARIANTS[options.variant]
    field = options.folder / f"{number}-{options.variant}-{options.bots}"
    played = stored_matches(field / "clean") if (field / "clean" / "truth.json").exists() else {}
    store = partial(
        store_contest, seed=f"{number:032x}", size=size, deals=options.deals, rules=rules, played=played
    )
    if not played:
        store(field / "clean", makers)
        (field / "clean" / "truth.json").write_text("[]")
    for way in chance.sample(options.ways, options.helpers):
        helper = chance.randrange(2)
        pair = names[helper], chance.choice([name for name in names if name != names[helper]])
        share = chance.choice((1, 1, 0.5))
        helping = {pair[0]: partial(Helper, kinds[helper], way, pair[1:], share)}
        folder = store(field / f"{way}-{share:.0%}", makers | helping, again=pair)
        (folder / "truth.json").write_text(json.dumps(pair))


def stored_matches(folder):
    with open_results(folder) as results:
        return {
            match.first_game: Batch(
                match.first_game,
                match.first_deal,
                match.totals(),
                [game.data for game in results.games_of(match)],
                bytearray(match.places),
                match.stopped,
            )
            for match in results.matches()
        }


def shared_win_share(folder, pair):
    won = games = 0
    with open_results(folder) as results:
        for match in results.matches():
            names = [bot.name for bot in results.tables[match.table_id].bots]
            for start in range(0, len(match.places), len(names)) if set(pair) <= set(names) else ():
                places = match.places[start : start + len(names)]
                won += places[names.index(pair[1])] == 1 and 1 / places.count(1)
                games += 1
    return won / games


def size_of_gain(gain):
    if gain >= 0.1:
        return "10 points or more"
    return "5 to 10 points" if gain >= 0.05 else "under 5 points"


def measure(folder):
    rows = {"clean": [], "10 points or more": [], "5 to 10 points": [], "under 5 points": []}
    wrong = 0
    for truth in sorted(folder.glob("*/*/truth.json")):
        contest, pair = truth.parent, tuple(json.loads(truth.read_text()))
        start = time.process_time()
        with open_results(contest) as results:
            named = [(each.helper.name, each.helped.name) for each in find_help(results)[0]]
        seconds = time.process_time() - start
        gain = pair and shared_win_share(contest, pair) - shared_win_share(contest.with_name("clean"), pair)
        if pair:
            rows[size_of_gain(gain)].append(pair in named)
            wrong += bool(set(named) - {pair})
        else:
            rows["clean"].append(bool(named))
        print(f"{contest.relative_to(folder)}: {pair} gains {gain or 0:+.0%}; named {named}; {seconds:.1f} s")
    for row, named in rows.items():
        print(f"{row}: named in {sum(named)} of {len(named)}")
    print(f"contests with a helper in which another pair was named: {wrong}")
    clean, strong = rows["clean"], rows["10 points or more"]
    if not (clean and strong):
        sys.exit("The targets need a clean contest and a helper worth 10 points. Play more --fields.")
    sys.exit(sum(clean) > 0.05 * len(clean) or sum(strong) < 0.9 * len(strong))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fields", type=int, nargs="*", default=[])
    parser.add_argument("--bots", type=int, default=12)
    parser.add_argument("--deals", type=int, default=24)
    parser.add_argument("--variant", choices=VARIANTS, default="standard")
    parser.add_argument("--champion", action="store_true")
    parser.add_argument("--helpers", type=int, default=4)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--no-audit", action="store_true")
    options = parser.parse_args()
    for number in options.fields:
        play_field(number, options)
    if not options.no_audit:
        measure(options.folder)
