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
    parser.add_argument("--bot", metavar="NAME", help="only this bot's games")
    parser.add_argument("--lost", action="store_true", help="only games that the bot did not win")
    parser.add_argument(
        "--forfeits", action="store_true", help="only games with a forfeit (by the bot, if named)"
    )
    parser.add_argument("--stage", choices=("main", "final"), help="only this stage's games")
    parser.add_argument(
        "--limit", metavar="N", type=whole_number(0, 10**9), default=30, help="default: 30; 0 lists them all"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.lost and arguments.bot is None:
        raise BadInput("--lost needs to know whose losses. Add --bot NAME.")
    with read_results(arguments.results) as results:
        found = find_games(results, arguments.bot, arguments.lost, arguments.forfeits, arguments.stage)
        games = list(itertools.islice(found, arguments.limit or None))
        print(as_table(game_grid(games)), flush=True)
        if next(found, None):
            note("There are more. To list them all: --limit 0")
    if games:
        note(f"To read one: referee replay {quoted(arguments.results)} {games[0].number}")
    else:
        note("No game fits.")
