"""Check that this checkout plays and prints the same as the release, and is no slower.

This takes about 20 minutes on a quiet machine. With --short, `games` takes about two, and so do `speed` and
`contest` together.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.measuring import (
    COMMAND,
    Scorecard,
    add_release_arguments,
    alternated,
    cpu_seconds,
    measure_both,
    python_contest,
    release_command,
    timed,
    trivial_config,
)
from tests.commands import PROGRAMS, export, printed, query, stored_games, wait_until, write_bot, write_config

VARIANTS = {
    "standard": {},
    "balanced": {"schedule": "balanced", "meetings": 2, "table_size": 3},
    "two seats": {"table_size": 2},
    "every variant": {"rules": {"play_on": True, "decks": 2, "honest_count": False, "max_turns": 200}},
}
TABLES = ("standings", "head-to-head", "style", "faults", "entries", "grades")
READERS = [
    ["export"],
    ["export", "--decisions"],
    *(
        ["standings", "--table", table, "--format", form]
        for table in TABLES
        for form in ("table", "csv", "json")
    ),
]
# It fouls, hides cards and crashes, as its seed says.
ROUGH = """
    if kind == 'game_start': seed = m['seed']
    if kind == 'play' and (seed + m['turns_left']) % 7 == 0: reply['count'] = 1
    if asked and (seed + m['turns_left']) % 61 == 0: sys.exit(1)
"""


def output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def comparable(text, config):
    """Blank what rightly differs between runs: when entries were first seen, and a resumed run's ids."""
    # The release's decisions have no field for a note.
    text = text.replace(',"note":null', "")
    if config.stem == "halfway":
        # A match that was cut off goes on with new processes, whose requests are numbered from 1 again.
        text = re.sub(r'"id":\d+', "ID", text)
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:+-]+", "TIME", text)


def without_later_style(text, form):
    """Remove the optional lie rate and the intervals, which end each row and which the release lacks."""
    if form == "json":
        return re.sub(r',"(optional_lie_rate|\w+_rate_(low|high))":[^,}]+', "", text)
    lines = text.split("\n")
    if form == "csv":
        later = len(re.findall(r"optional_lie_rate\b|_rate_low|_rate_high", lines[0]))
        return "\n".join(line.rstrip("\r").rsplit(",", later)[0] for line in lines)
    width = next(line for line in lines if "Calls rightly" in line).index("Calls rightly") + len(
        "Calls rightly"
    )
    heading, grid, notes = text.split("\n\n", 2)
    grid = "\n".join(line[:width].rstrip() for line in grid.split("\n"))
    return "\n\n".join([heading, grid, re.sub(r"Optional lies.*\n", "", notes)])


def differences(old, configs):
    """Yield each output for any of `configs` that is not what the release prints for the first."""
    for command, *flags in READERS:
        expected = output(old, command, configs[0], *flags)
        for config in configs:
            found = printed(command, config, *flags)
            if "style" in flags:
                found, expected = (without_later_style(text, flags[-1]) for text in (found, expected))
            if comparable(found, config) != comparable(expected, config):
                yield " ".join([command, config.name, *flags])
    revisions = [query(config, "SELECT name, revision, digest FROM bots") for config in configs]
    if any(each != revisions[0] for each in revisions):
        yield "the revisions"


def games(old, folder, card, short):
    """Compare a run of the release, a run of this checkout, and a run that one began and the other ended."""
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
            write_config(
                folder / name, bots, deals=2 if short else 6, file=f"{run}.toml", name=name, **settings
            )
            for run in ("before", "after", "halfway")
        )
        output(old, "tournament", before)
        output(COMMAND, "tournament", after)
        expected = export(before)
        with subprocess.Popen(
            [old, "tournament", halfway], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            wait_until(lambda config=halfway, all=expected: stored_games(config) >= len(all) // 2)
            process.kill()
        stopped = stored_games(halfway)
        output(COMMAND, "tournament", halfway)
        differing = list(differences(old, [before, after, halfway]))
        forfeits = sum(len(game["forfeits"]) for game in expected)
        shown = f"{len(expected)} games with {forfeits} forfeits, stopped at {stopped}"
        if differing:
            shown += f". These differ: {'; '.join(differing)}"
        card.add(
            name, shown, "the same games, revisions, tables and exports", bool(expected) and not differing
        )


def speed(old, folder, card, short):
    def seconds(command, deals=250 if short else 1000):
        return timed(command, "tournament", trivial_config(folder / "run", deals), "--jobs", 1)[0]

    # The first run of each builds the bot, which is not what is being timed.
    measure_both(lambda command: seconds(command, deals=1), old, 0)
    card.add_comparison("Trivial C bots", *alternated(seconds, old, rounds=7))


def contest(old, folder, card, short):
    bots, deals, rounds = (8, 12, 5) if short else (30, 24, 3)

    def seconds(command):
        config = python_contest(folder / "run", bots, meetings=1, deals=deals)
        return timed(command, "tournament", config, "--jobs", 2)[0]

    card.add_comparison(f"A contest of {bots} Python bots", *alternated(seconds, old, rounds))


def profile(old, folder, card, short):
    """Show where that contest's CPU time goes, from runs of it with less and less left in."""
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
    parser.add_argument("--only", action="append", choices=parts, help="run this part; repeat it for more")
    add_release_arguments(parser)
    arguments, card = parser.parse_args(), Scorecard()
    usual_parts = ("games", "speed", "contest") if arguments.short else parts
    with tempfile.TemporaryDirectory() as name:
        old = release_command(arguments.release, Path(name))
        for part in arguments.only or usual_parts:
            parts[part](old, Path(name, part), card, arguments.short)
    card.exit()


if __name__ == "__main__":
    main()
