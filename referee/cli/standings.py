import argparse

from referee.cli.arguments import add_format, add_results
from referee.ratings.standings import Standings
from referee.reports.tables import render
from referee.tournament.results import open_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--table", choices=("standings", "head-to-head", "style", "faults"), default="standings"
    )
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_results(arguments.results) as results:
        print(render(Standings(results), arguments.table, arguments.format))
