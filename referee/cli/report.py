import argparse
from pathlib import Path

from referee.analysis.standings import Standings
from referee.cli.arguments import add_results, game_number
from referee.cli.console import note
from referee.cli.reading import read_results
from referee.reports.web.folder import ReportFolder
from referee.reports.web.selection import select_replays
from referee.reports.web.site import site_files
from referee.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="where to write it (default: report/ in the results folder)"
    )
    parser.add_argument(
        "--game",
        metavar="N",
        type=game_number,
        action="append",
        default=[],
        help="include this game's replay too; repeat it for more",
    )
    parser.add_argument(
        "--logs", action="store_true", help="include the bots' logs and the details of their forfeits"
    )


def run(arguments: argparse.Namespace) -> None:
    with read_results(arguments.results) as results:
        folder = ReportFolder(arguments.out or results.folder / "report")
        requested = [results.game(number) for number in arguments.game]
        standings = Standings(results)
        selection = select_replays(standings, requested)
        files = site_files(standings, selection, arguments.logs)
    folder.write(files)
    more = "" if selection.complete else " Add any other game with --game N."
    note(f"Wrote {counted(len(selection.replays), 'replay')} of {counted(standings.games, 'game')}.{more}")
    if arguments.logs:
        note("It includes what the bots logged, which may be private. Read that before you publish it.")
    print(folder.path / "index.html")
