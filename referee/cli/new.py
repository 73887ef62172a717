"""Write a starter bot for `referee new`."""

import argparse
import os
import shutil
from pathlib import Path

from referee.cli.console import quoted
from referee.entries.archive import is_clutter
from referee.entries.source import samples_folder
from referee.errors import BadInput
from referee.runtime import language_table

LANGUAGES = [language.name for language in language_table.LANGUAGES if language.has_starter]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder; also the bot's name")
    parser.add_argument(
        "--lang", choices=LANGUAGES, default="python", help="write the bot in this language (default: python)"
    )


def run(arguments: argparse.Namespace) -> None:
    strategy = write_starter(arguments.folder, arguments.lang)
    folder = quoted(arguments.folder)
    print(f"Wrote a {arguments.lang} bot. Its two decisions are in {quoted(strategy)}.")
    print(f"  Check it:  referee check {folder}")
    print(f"  Play it:   referee match {folder}")


def write_starter(folder: Path, language: str) -> Path:
    """Copy the starter for `language` into `folder`, and return the file to edit."""
    if os.path.lexists(folder) and not (
        folder.is_dir() and all(name.startswith(".") for name in os.listdir(folder))
    ):
        raise BadInput(f"{folder} already exists and is not empty; nothing was written. Choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    starter = samples_folder() / "starters" / language
    files = sorted(file.relative_to(starter) for file in starter.rglob("*") if file.is_file())
    for file in files:
        if not any(map(is_clutter, file.parts)):
            (folder / file).parent.mkdir(exist_ok=True)
            shutil.copyfile(starter / file, folder / file)
    return next(folder / file for file in files if file.stem.lower() == "strategy")
