import argparse
from pathlib import Path

import msgspec

from referee.bots.source import Source, checked_name, file_name, from_argument
from referee.cli.check import passes_check
from referee.cli.console import note, quoted
from referee.cli.playing import confined_workshop
from referee.cli.quick_config import BOT_HELP
from referee.errors import BadInput, RefereeError
from referee.tournament.config import load_config
from referee.tournament.submit import as_submission, free_name, hand_in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bot", metavar="BOT", help=BOT_HELP)
    parser.add_argument("config", metavar="CONFIG", type=Path, help="a config with a submissions folder")
    parser.add_argument("--name", help="default: the name of the file or folder")
    parser.add_argument(
        "--replace", action="store_true", help="take the place of the submission of that name"
    )


def run(arguments: argparse.Namespace) -> None:
    config = load_config(arguments.config, create_submissions=True)
    if config.submissions is None:
        raise BadInput(f'{config.file} takes no submissions. Add this line at its top: submissions = "bots"')
    source = from_argument(arguments.bot)
    wanted = checked_name(arguments.name or (file_name(source.path) if source.path else source.name))
    name, _ = free_name(config, wanted, arguments.replace)
    source = msgspec.structs.replace(source, name=name)
    with confined_workshop(config, note) as workshop:
        # What is checked is the very copy that is handed in.
        copy = as_submission(source, workshop.snapshot(source, config.private_paths()))
        if not passes_check(Source(name, copy, submitted=True), config, workshop):
            raise RefereeError(f"{name} was not submitted. Mend what failed above, and submit it again.")
        place, replaced = hand_in(config, name, copy, arguments.replace)
    print(f"Submitted {name} as {quoted(place)}.")
    if replaced:
        note(f"The version that it replaces is kept in {replaced}.")
    note(f"To play its games: referee tournament {quoted(arguments.config)}")
