import argparse

from referee.analysis.standings import Standings
from referee.cli.arguments import add_format, add_results
from referee.cli.console import note
from referee.cli.reading import read_results
from referee.errors import BadInput
from referee.reports.caveats import caveats
from referee.reports.tables import TABLES, render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--table", choices=TABLES, default="standings", help="print this table (default: standings)"
    )
    parser.add_argument("--stage", choices=("main", "final"), help="count only the games of this stage")
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.stage == "final" and arguments.table in ("entries", "grades"):
        raise BadInput(
            f"the {arguments.table} list everyone, not only the finalists. Leave out --stage final."
        )
    with read_results(arguments.results) as results:
        standings = Standings(results, arguments.stage)
        print(render(standings, arguments.table, arguments.format), flush=True)
        if arguments.format == "csv":
            for text in caveats(standings):
                note(text)
