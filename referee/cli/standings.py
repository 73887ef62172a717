import argparse

from referee.analysis.standings import Standings
from referee.cli.arguments import add_format, add_results
from referee.cli.reading import read_results
from referee.reports.tables import render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--table", choices=("standings", "head-to-head", "style", "faults"), default="standings"
    )
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    with read_results(arguments.results) as results:
        print(render(Standings(results), arguments.table, arguments.format))
