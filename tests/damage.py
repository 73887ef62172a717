"""Flips a bit of a database, or cuts it, and runs every command on it. benchmarks/damage.py does more."""

import contextlib
import io
import random
import shutil

from referee.cli import main
from referee.errors import RefereeError, only_first_error
from tests.commands import PROGRAMS, write_config
from tests.library import run

READERS = [
    *(
        ["standings", "--table", table]
        for table in ("standings", "head-to-head", "style", "faults", "entries", "grades")
    ),
    ["standings", "--format", "json"],
    ["games", "--forfeits"],
    ["games", "--bot", "frail", "--lost"],
    ["export"],
    ["export", "--decisions"],
    ["audit"],
    ["report", "--logs"],
    ["report", "--private", "{folder}/feedback"],
    ["export", "--source", "frail", "--out", "{folder}/source"],
    *(["replay", str(game), "--seat", str(game % 3)] for game in range(1, 7)),
]


def make_results(folder):
    """With logs, forfeits, fouls, an old revision, and games still to play."""
    shutil.copytree(
        PROGRAMS.parent / "fixtures/format-1/standard", folder, ignore=shutil.ignore_patterns("t.*", "*.json")
    )
    bots = [{"name": name, "command": ["bash", "bot.sh", name]} for name in ("plain", "sloppy", "frail")]
    for _ in range(2):
        config = write_config(folder, bots, {"max_turns": 20}, sandbox="off")
        run(config)
        bots[0]["command"].append("again")
    bots[0]["command"].pop()
    return write_config(folder, bots, {"max_turns": 20}, sandbox="off", deals=3)


def damaged_copy(config, folder, seed):
    chance = random.Random(seed)
    shutil.copytree(config.parent, folder)
    file = folder / "t.results/results.sqlite"
    data = bytearray(file.read_bytes())
    if chance.random() < 0.1:
        del data[chance.choice([-1, -chance.randint(1, 4096), chance.randrange(len(data))]) :]
    else:
        # Most of a small database is empty space, where a flip changes nothing.
        used = [at for at in range(len(data)) if any(data[max(0, at - 3) : at + 4])]
        data[chance.choice(used)] ^= 1 << chance.randrange(8)
    file.write_bytes(data)
    return folder / "t.toml"


def exit_code(command, config, *flags):
    """Any error that would have been a traceback is raised."""
    output = io.TextIOWrapper(io.BytesIO(), errors="backslashreplace")
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            with only_first_error():
                arguments = main.parse(
                    [command, str(config), *(flag.format(folder=config.parent) for flag in flags)]
                )
                return arguments.run(arguments) or 0
        except RefereeError as error:
            assert "bug in referee" not in str(error), error
            return error.exit_code


def try_damage(config, folder, seed, resume):
    """Returns whether `verify` passed."""
    copy = damaged_copy(config, folder, seed)
    verified = exit_code("verify", copy) == 0
    for command, *flags in READERS:
        code = exit_code(command, copy, *flags)
        assert code == 0 or not verified, (seed, command, flags)
    if resume:
        exit_code("tournament", copy, "--jobs", "1")
    shutil.rmtree(folder)
    return verified
