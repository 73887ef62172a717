import argparse
import textwrap

import trio

from referee.bots.faults import BrokenBot
from referee.bots.source import Source, from_argument
from referee.bots.supervisor import Supervisor, supervised
from referee.bots.workshop import Workshop
from referee.cli.console import note
from referee.cli.playing import confined_workshop
from referee.cli.quick_config import BOT_HELP, add_table_arguments, quick_config
from referee.match.checks import Examination
from referee.text import counted, printable
from referee.tournament.config import Config
from referee.tournament.entry import DEFAULT_TABLE_SIZE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bot", metavar="BOT", help=BOT_HELP)
    add_table_arguments(parser, with_seed=False)


def run(arguments: argparse.Namespace) -> int:
    config = quick_config(arguments, "check")
    config.sources = [from_argument(arguments.bot)]
    with confined_workshop(config, note) as workshop:
        return 0 if passes_check(config.sources[0], config, workshop) else 1


def passes_check(source: Source, config: Config, workshop: Workshop) -> bool:
    """Prints the report as it goes."""

    def examine(supervisor: Supervisor) -> int:
        try:
            snapshot = workshop.snapshot(source, config.private_paths())
            program = workshop.prepare(snapshot, config.limits.memory_mb, supervisor)
        except BrokenBot as error:
            print(f"FAIL  build: {printable(str(error), keep=chr(10))}")
            return 1
        failures = 0
        seats = config.table_size or DEFAULT_TABLE_SIZE
        for finding in Examination(program, config.rules, seats, config.limits, supervisor).findings():
            print(
                f"{finding.result:<4}  {finding.step}{': ' if finding.remark else ''}{finding.remark}",
                flush=True,
            )
            if finding.explanation:
                failures += 1
                print(textwrap.indent(finding.explanation.details(), "    "), flush=True)
        return failures

    failures = trio.run(supervised, workshop.reaper, examine)
    print(
        f"\n{source.name} " + (f"failed {counted(failures, 'check')}." if failures else "passed every check.")
    )
    return not failures
