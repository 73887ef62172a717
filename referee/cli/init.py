import argparse
import os
from pathlib import Path

from referee.cli.console import quoted
from referee.cli.new import write_starter
from referee.errors import BadInput

_CONFIG = """\
# Run this with: referee tournament tournament.toml
# Settings go up here, above the first [section] or [[bots]] line.

# name = "Club night"
deals = 24            # for each table; raise it and run again for tighter ratings
submissions = "bots"  # each bot file, archive or folder in there enters
sandbox = "auto"      # for strangers' code, make it "required"
packages = "any"      # what bots may get from PyPI and npm: "any", "none" or ["numpy", ...]

[limits]
move_ms = 1000        # for each decision
bank_ms = 2000        # a reserve for each game

[[bots]]
sample = "honest"

[[bots]]
sample = "counter"

[[bots]]
sample = "random"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="the folder to write in, which is created if it is missing"
    )


def run(arguments: argparse.Namespace) -> None:
    config = arguments.folder / "tournament.toml"
    if os.path.lexists(config) or os.path.isfile(arguments.folder):
        taken = config if os.path.lexists(config) else arguments.folder
        raise BadInput(f"{taken} already exists, so nothing was written. Choose a new folder.")
    strategy = write_starter(arguments.folder / "bots" / "my_bot", "python")
    config.write_text(_CONFIG, encoding="utf-8", newline="\n")
    print(f"Wrote {quoted(config)}, and a bot to edit in {quoted(strategy)}.")
    print(f"  Run it:  referee tournament {quoted(config)}")
