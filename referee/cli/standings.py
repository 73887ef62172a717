import argparse

from referee.analysis.standings import Standings
from referee.cli.arguments import add_format, add_results
from referee.cli.console import note
from referee.cli.reading import read_results
from referee.reports.caveats import caveats
from referee.reports.tables import render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--table", choices=("standings", "head-to-head", "style", "faults"), default="standings"
    )
    parser.add_argument("--stage", choices=("main", "final"), help="only this stage's games")
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    with read_results(arguments.results) as results:
        standings = Standings(results, arguments.stage)
        print(render(standings, arguments.table, arguments.format), flush=True)
        if arguments.format == "csv":
            for text in caveats(standings):
                note(text)
