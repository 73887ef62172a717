import argparse
import collections
from pathlib import Path

from tabulate import tabulate

from referee.cli.arguments import add_round
from referee.cli.console import note, note_round, tournament_command
from referee.config.file import load_config
from referee.course.directory import enrol
from referee.course.downloads.importing import Line, import_download
from referee.course.register import NO_ENTRY, with_people
from referee.results.rows import Entry
from referee.text import counted, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "download",
        metavar="DOWNLOAD",
        type=Path,
        help="a zip or a folder: from Moodle, Canvas or Blackboard, or with a folder for each person",
    )
    parser.add_argument("config", metavar="CONFIG", type=Path, help="a config with a submissions folder")
    add_round(parser)


def run(arguments: argparse.Namespace) -> None:
    config = load_config(arguments.config, submissions_may_be_missing=True, round=arguments.round)
    note_round(config.round)
    lines = import_download(arguments.download, config, note)
    # Those who handed in earlier, or by other means, are not missing.
    names = {source.name for source in config.sources} | {line.name for line in lines}
    listing = with_people(config, enrol(config, names), [Entry(name, "playing") for name in sorted(names)])
    absent = [entry for entry in listing.register.entries if entry.reason == NO_ENTRY]
    rows = [*map(_row, lines), *(_absent_row(entry) for entry in absent)]
    print(tabulate(rows, tablefmt="plain", disable_numparse=True))
    for text in listing.notes:
        note(text)
    outcomes = collections.Counter([*(line.outcome for line in lines), *["no entry"] * len(absent)])
    summary = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    people = listing.register.people
    has_teams = config.teams or len({row.entry for row in people}) < len(people)
    total = counted(len(rows), "entrant") if has_teams else counted(len(rows), "person", "people")
    note(f"{total}: {summary}.")
    note(f"To try the entries and play: {tournament_command(config)} --skip-broken")


def _row(line: Line) -> list[str]:
    full_name = [] if line.name.startswith(line.record.person) else [f"For {line.record.person}."]
    return [
        line.name,
        f"{line.outcome}, late" if line.record.late else line.outcome,
        " ".join([*full_name, *line.remarks]),
    ]


def _absent_row(entry: Entry) -> list[str]:
    reason = f"on the roster, and {entry.doubt or 'not in the download'}."
    return [printable(entry.name), "no entry", printable(reason)]
