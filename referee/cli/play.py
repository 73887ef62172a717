import argparse
from pathlib import Path

import trio

from referee.cli.console import Console, note, quoted
from referee.cli.quick_config import BOT_HELP, add_table_arguments, named_bot, quick_config
from referee.cli.terminal_player import Left, TerminalPlayer
from referee.entries.samples import with_samples
from referee.entries.source import Source
from referee.errors import BadInput
from referee.lab.by_hand import PERSON, play_by_hand
from referee.rules.variants import MAX_SEATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bots", metavar="BOT", nargs="*", help=f"{BOT_HELP}; samples fill the empty seats")
    parser.add_argument(
        "--results",
        metavar="DIR",
        type=Path,
        help="keep the game in this folder, and move any results there aside (default: a new play-N.results)",
    )
    add_table_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    config = quick_config(arguments, "play")
    seats = arguments.seats or max(config.table_size or 0, len(arguments.bots) + 1)
    if len(arguments.bots) >= min(seats, MAX_SEATS):
        raise BadInput(
            f"{len(arguments.bots)} bots leave you no seat. Name fewer, or raise --seats (at most 10)."
        )
    bots = [named_bot(bot, arguments.config) for bot in arguments.bots]
    _, *config.sources = with_samples([Source(PERSON), *bots], seats)
    try:
        trio.run(play_by_hand, config, TerminalPlayer, Console())
    except Left:
        print("\nYou left the table.")
        return
    note(f"\nTo see every hand and lie: referee replay {quoted(config.results)} 1")
