import argparse

import trio

from referee.cli.console import Console
from referee.cli.person import Left, Person
from referee.cli.quick_config import BOT_HELP, add_table_arguments, quick_config
from referee.contest.by_hand import play_by_hand
from referee.contest.fillers import with_samples
from referee.entries.source import from_argument
from referee.errors import BadInput
from referee.rules.variants import MAX_SEATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bots", metavar="BOT", nargs="*", help=f"{BOT_HELP}; samples fill the empty seats")
    add_table_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    config = quick_config(arguments, "play")
    seats = arguments.seats or max(config.table_size or 0, len(arguments.bots) + 1)
    if len(arguments.bots) >= min(seats, MAX_SEATS):
        raise BadInput(
            f"{len(arguments.bots)} bots leave you no seat. Name fewer, or raise --seats (at most 10)."
        )
    config.sources = with_samples([from_argument(bot) for bot in arguments.bots], seats - 1)
    try:
        trio.run(play_by_hand, config, Person, Console())
    except Left:
        print("\nYou left the table.")
