import argparse
from pathlib import Path

from referee.analysis.standings import Standings
from referee.cli.arguments import add_results, game_number
from referee.cli.console import note
from referee.cli.reading import read_results
from referee.errors import BadInput
from referee.reports.caveats import caveats
from referee.reports.web.feedback import feedback_files
from referee.reports.web.folder import FeedbackFolder, ReportFolder
from referee.reports.web.selection import select_replays
from referee.reports.web.site import site_files
from referee.results.rows import StoredGame
from referee.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="write the site in this folder (default: report/ in the results folder)",
    )
    parser.add_argument(
        "--private",
        metavar="DIR",
        type=Path,
        help="write private feedback for each entrant in this folder, instead of the site; "
        "add --out to write both",
    )
    parser.add_argument("--stage", choices=("main", "final"), help="report only on the games of this stage")
    parser.add_argument(
        "--game",
        metavar="N",
        type=game_number,
        action="append",
        default=[],
        help="include this game's replay too; repeat it for more",
    )
    parser.add_argument(
        "--logs", action="store_true", help="publish the bots' logs and the details of their forfeits"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.private and arguments.stage == "final":
        raise BadInput(
            "--private writes feedback for everyone, not only for the finalists. Leave out --stage final."
        )
    with read_results(arguments) as results:
        out = arguments.out or results.folder / "report"
        feedback = arguments.private and FeedbackFolder(arguments.private, public=out)
        public = ReportFolder(out) if arguments.out or not feedback else None
        requested = [results.game(number) for number in arguments.game]
        standings = Standings(results, arguments.stage)
        for text in caveats(standings):
            note(text)
        if public:
            _write_public(public, standings, requested, arguments.logs)
        if feedback:
            _write_feedback(feedback, standings, requested)


def _write_public(
    folder: ReportFolder, standings: Standings, requested: list[StoredGame], logs: bool
) -> None:
    selection = select_replays(standings, requested)
    folder.write(site_files(standings, selection, logs))
    replays = counted(len(selection.replays) - selection.extra, "replay")
    extra = f", and {selection.extra:,} more from outside the standings" if selection.extra else ""
    more = "" if selection.complete else " Add any other game with --game N."
    note(f"Wrote {replays} of {counted(standings.games, 'game')}{extra}.{more}")
    if logs:
        note("It includes what the bots logged, which may be private. Read that before you publish it.")
    print(folder.path / "index.html")


def _write_feedback(folder: FeedbackFolder, standings: Standings, requested: list[StoredGame]) -> None:
    files = feedback_files(standings, requested)
    folder.write(files)
    folders = counted(len({path.partition("/")[0] for path in files}), "folder")
    note(f"Wrote {folders} of private feedback. Give each entrant only their own.")
    print(folder.path)
