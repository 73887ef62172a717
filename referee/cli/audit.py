import argparse
from pathlib import Path

from referee.analysis.audit import CollusionFinding, audit
from referee.cli.arguments import add_format, add_results
from referee.cli.console import note, quoted
from referee.cli.reading import read_results
from referee.reports.findings import render_audit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--base",
        metavar="DIR",
        type=Path,
        action="append",
        default=[],
        help="ignore the code in this file or folder, because you gave it to everybody; repeat it for more",
    )
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    with read_results(arguments) as results:
        found = audit(results, arguments.base)
        print(render_audit(found, results.setup.name, arguments.format), flush=True)
    if arguments.format == "csv":
        for text in found.notes:
            note(text)
    helps = [finding for finding in found.findings if isinstance(finding, CollusionFinding)]
    if helps and arguments.format == "table":
        note(f"To read a game: referee replay {quoted(arguments.results)} {helps[0].games[0]}")
        note("To keep two bots from sharing a table, list them under 'apart' in the config.")
