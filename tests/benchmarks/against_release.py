"""This checkout against an earlier release: the same games and revisions, and no loss of speed.

Install that release elsewhere, and give its command: python -m tests.benchmarks.against_release PATH/referee
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.measuring import COMMAND, Scorecard, timed, trivial_config
from tests.commands import query, stored_games, wait_until, write_bot, write_config

VARIANTS = {
    "standard": {},
    "balanced": {"schedule": "balanced", "meetings": 2, "table_size": 3},
    "two seats": {"table_size": 2},
    "every variant": {"rules": {"play_on": True, "decks": 2, "honest_count": False, "max_turns": 200}},
}
# It fouls, hides cards and crashes, as its seed says.
ROUGH = """
    if kind == 'game_start': seed = m['seed']
    if kind == 'play' and (seed + m['turns_left']) % 7 == 0: reply['count'] = 1
    if asked and (seed + m['turns_left']) % 61 == 0: sys.exit(1)
"""


def output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def exported(command, config):
    return [json.loads(line) for line in output(command, "export", config).splitlines()]


def same(new, old):
    """A later release may add fields."""
    return len(new) == len(old) > 0 and all(a.items() >= b.items() for a, b in zip(new, old, strict=True))


def games(old, folder, card):
    for name, settings in VARIANTS.items():
        write_bot(folder / name / "rough.py", ROUGH)
        bots = [
            {"path": "rough.py"},
            {"command": "python3 rough.py", "name": "b"},
            "bluffer",
            "counter",
            "random",
        ]
        before, after, halfway = (
            write_config(folder / name, bots, deals=6, file=f"{run}.toml", **settings)
            for run in ("before", "after", "halfway")
        )
        output(old, "tournament", before)
        output(COMMAND, "tournament", after)
        expected = exported(old, before)
        with subprocess.Popen(
            [old, "tournament", halfway], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            wait_until(lambda config=halfway, all=expected: stored_games(config) >= len(all) // 2)
            process.kill()
        stopped = stored_games(halfway)
        output(COMMAND, "tournament", halfway)
        digests = [
            query(config, "SELECT name, revision, digest FROM bots") for config in (before, after, halfway)
        ]
        equal = all(same(exported(COMMAND, config), expected) for config in (before, after, halfway))
        forfeits = sum(len(game["forfeits"]) for game in expected)
        shown = f"{len(expected)} games with {forfeits} forfeits, stopped at {stopped}"
        card.add(
            name, shown, "the same games and revisions", equal and digests[0] == digests[1] == digests[2]
        )


def speed(old, folder, card, rounds=5):
    seconds = {old: [], COMMAND: []}
    for turn in range(rounds):
        for command in sorted(seconds, reverse=turn % 2):
            config = trivial_config(folder / "run", 3000)
            seconds[command].append(timed(command, "tournament", config, "--jobs", 1)[0])
    print(
        {
            "old" if command == old else "new": [round(each, 1) for each in times]
            for command, times in seconds.items()
        }
    )
    ratio = median(seconds[old]) / median(seconds[COMMAND])
    card.add("Speed against the release, trivial bots", f"{ratio:.3f}", "at least 0.95", ratio >= 0.95)


def main():
    parts = {part.__name__: part for part in (games, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the earlier release's referee")
    parser.add_argument("--only", action="append", choices=parts)
    arguments, card = parser.parse_args(), Scorecard()
    for part in arguments.only or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](arguments.command, Path(name), card)
    card.exit()


if __name__ == "__main__":
    main()
