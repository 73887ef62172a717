import argparse
import itertools

from referee.cli.arguments import add_results, whole_number
from referee.cli.console import note, quoted
from referee.cli.reading import read_results
from referee.errors import BadInput
from referee.reports.formats import as_table
from referee.reports.game_list import find_games, game_grid


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--bot",
        metavar="NAME",
        action="append",
        default=[],
        help="list only this bot's games; repeat it for the games that several bots played together",
    )
    parser.add_argument(
        "--lost", action="store_true", help="list only the games that the first --bot did not win"
    )
    parser.add_argument(
        "--forfeits",
        action="store_true",
        help="list only the games that a bot, or one named by --bot, forfeited",
    )
    parser.add_argument("--stage", choices=("main", "final"), help="list only the games of this stage")
    parser.add_argument(
        "--limit",
        metavar="N",
        type=whole_number(0, 10**9),
        default=30,
        help="list at most this many games, or all of them for 0 (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.lost and not arguments.bot:
        raise BadInput("--lost lists the games that one bot lost. Add --bot NAME to say which bot.")
    with read_results(arguments) as results:
        found = find_games(results, arguments.bot, arguments.lost, arguments.forfeits, arguments.stage)
        games = list(itertools.islice(found, arguments.limit or None))
        print(as_table(game_grid(games)), flush=True)
        if next(found, None):
            note("There are more games. To list them all, add --limit 0.")
    if games:
        note(f"To read one: referee replay {quoted(arguments.results)} {games[0].number}")
    else:
        note("No stored game fits what you asked for.")
