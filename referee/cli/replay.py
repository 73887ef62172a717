import argparse

from referee.cli.arguments import add_results, game_number, whole_number
from referee.cli.reading import read_results
from referee.errors import BadInput
from referee.reports.story import tell_game
from referee.rules.variants import MAX_SEATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument("game", metavar="GAME", type=game_number, help="a number from referee games")
    parser.add_argument(
        "--seat",
        metavar="N",
        type=whole_number(0, MAX_SEATS - 1),
        help="only what this seat knew, with its log",
    )


def run(arguments: argparse.Namespace) -> None:
    with read_results(arguments.results) as results:
        game = results.game(arguments.game)
        if arguments.seat is not None and arguments.seat >= len(game.bots):
            raise BadInput(f"there is no seat {arguments.seat}. Choose from 0 to {len(game.bots) - 1}.")
        print("\n".join(tell_game(results, game, arguments.seat)))
