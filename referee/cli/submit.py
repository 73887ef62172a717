import argparse
from pathlib import Path

import trio

from referee.cli.arguments import add_round
from referee.cli.check import print_finding, print_verdict
from referee.cli.console import Console, note, note_round, quoted, tournament_command
from referee.cli.quick_config import BOT_HELP
from referee.config.file import load_config
from referee.entries.source import from_argument
from referee.errors import BadInput
from referee.lab.submit import FailedChecks, submit_bot
from referee.match.checks import CheckResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bot", metavar="BOT", help=BOT_HELP)
    parser.add_argument(
        "config",
        metavar="CONFIG|URL",
        help="a config that has a submissions folder, or the address of a contest's server",
    )
    parser.add_argument(
        "--name", help="enter the bot under this name (default: the name of its file or folder)"
    )
    parser.add_argument(
        "--replace", action="store_true", help="replace the submission that already has this name"
    )
    add_round(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.config.startswith(("http://", "https://")):
        from referee.cli.submit_remote import submit_remote

        if arguments.round is not None:
            raise BadInput("a server counts an upload for each round that is open to you. Leave out --round.")
        return submit_remote(arguments)
    config = load_config(Path(arguments.config), submissions_may_be_missing=True, round=arguments.round)
    note_round(config.round)
    source = from_argument(arguments.bot)
    failed: set[str] = set()

    def report(finding: CheckResult) -> None:
        print_finding(finding)
        if finding.result == "FAIL":
            failed.add(finding.step)

    try:
        receipt = trio.run(submit_bot, source, config, arguments.name, arguments.replace, Console(), report)
    except FailedChecks as error:
        print_verdict(error.name, len(failed))
        raise
    print_verdict(receipt.name, 0)
    print(f"Submitted {receipt.name} as {quoted(receipt.place)}.")
    if receipt.replaced:
        note(f"The version that it replaces is kept in {receipt.replaced}.")
    note(f"To play its games: {tournament_command(config)}")
    return 0
