import argparse

import trio

from referee.cli.console import Console
from referee.cli.quick_config import BOT_HELP, add_table_arguments, named_bot, quick_config
from referee.lab.check import check_bot, describe_finding
from referee.match.checks import CheckResult
from referee.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bot", metavar="BOT", help=BOT_HELP)
    add_table_arguments(parser, with_seed=False)


def run(arguments: argparse.Namespace) -> int:
    config = quick_config(arguments, "check")
    source = named_bot(arguments.bot, arguments.config)
    config.sources = [source]
    failures = trio.run(check_bot, source, config, Console(), print_finding)
    print_verdict(source.name, failures)
    return 1 if failures else 0


def print_finding(finding: CheckResult) -> None:
    print(describe_finding(finding), flush=True)


def print_verdict(name: str, failures: int) -> None:
    print(f"\n{name} " + (f"failed {counted(failures, 'check')}." if failures else "passed every check."))
