"""This checkout against an earlier release: the same games and revisions, and no loss of speed.

Install that release elsewhere, and give its command: python -m tests.benchmarks.against_release PATH/referee
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.measuring import COMMAND, Scorecard, cpu_seconds, python_contest, timed, trivial_config
from tests.commands import PROGRAMS, query, stored_games, wait_until, write_bot, write_config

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


def alternated(old, make_config, jobs, rounds):
    """How many times as fast this checkout is, by the medians, and each run's seconds."""
    seconds = {old: [], COMMAND: []}
    for turn in range(rounds):
        for command in sorted(seconds, reverse=turn % 2):
            seconds[command].append(timed(command, "tournament", make_config(), "--jobs", jobs)[0])
    before, after = ([round(each, 1) for each in times] for times in seconds.values())
    return median(seconds[old]) / median(seconds[COMMAND]), f"{after} s against {before} s"


def speed(old, folder, card):
    ratio, times = alternated(old, lambda: trivial_config(folder / "run", 1000), jobs=1, rounds=7)
    card.add("Speed with trivial bots", f"{ratio:.3f} times: {times}", "at least 0.95", ratio >= 0.95)


def contest(old, folder, card):
    ratio, times = alternated(old, lambda: python_contest(folder / "run", 30, meetings=1), jobs=2, rounds=2)
    card.add("Speed of a contest of 30 Python bots", f"{ratio:.2f} times: {times}", "at least 1", ratio >= 1)


def profile(old, folder, card):
    """Where that contest's CPU time goes, from runs of it with less and less left in."""
    whole, own = cpu_seconds(folder, "tournament", python_contest(folder / "run", 30, meetings=1))
    bare = {"meetings": 1, "deals": 1, "rules": {"max_turns": 1}}
    starts, own_starts = cpu_seconds(folder, "tournament", python_contest(folder / "run", 30, **bare))
    config = python_contest(folder / "run", 0, **bare)
    (config.parent / "bots").mkdir()
    output("cc", "-O2", "-o", folder / "trivial", PROGRAMS / "trivial.c")
    for number in range(30):
        shutil.copy(folder / "trivial", config.parent / f"bots/entry{number:03}")
    sandboxes, own_sandboxes = cpu_seconds(folder, "tournament", config)
    shares = {
        "The bots' games": whole - own - (starts - own_starts),
        "Starting and ending Python, with the bots' imports": starts
        - own_starts
        - (sandboxes - own_sandboxes),
        "Starting and ending bubblewrap": sandboxes - own_sandboxes,
        "The referee: games": own - own_starts,
        "The referee: admission, planning, starting processes, standings": own_starts,
    }
    for part, seconds in shares.items():
        card.add(part, f"{seconds / whole:.0%} of {whole:.0f} CPU-seconds")


def main():
    parts = {part.__name__: part for part in (games, speed, contest, profile)}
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
