import argparse

from referee.analysis.standings import Standings
from referee.cli.arguments import add_format, add_results
from referee.cli.console import note
from referee.cli.reading import read_results
from referee.errors import BadInput
from referee.reports.caveats import caveats
from referee.reports.entries import mark_notes
from referee.reports.tables import TABLES, render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--table",
        choices=[*TABLES, "marks"],
        default="standings",
        help="print this table (default: standings)",
    )
    parser.add_argument("--stage", choices=("main", "final"), help="count only the games of this stage")
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.stage == "final" and arguments.table in ("entries", "grades"):
        raise BadInput(
            f"the {arguments.table} list everyone, not only the finalists. Leave out --stage final."
        )
    if arguments.table == "marks":
        _print_marks(arguments)
        return
    with read_results(arguments) as results:
        standings = Standings(results, arguments.stage)
        print(render(standings, arguments.table, arguments.format), flush=True)
        if arguments.format == "csv":
            for text in caveats(standings):
                note(text)
        if arguments.table == "grades" and arguments.format in ("csv", "json"):
            for text in mark_notes(standings):
                note(text)


def _print_marks(arguments: argparse.Namespace) -> None:
    from referee.reports.gradebook import read_gradebook, render_gradebook

    if arguments.stage:
        raise BadInput("marks count every stage. Leave out --stage.")
    book = read_gradebook(arguments.results, arguments.round)
    print(render_gradebook(book, arguments.format), flush=True)
    if arguments.format in ("csv", "json"):
        for text in book.notes:
            note(text)
