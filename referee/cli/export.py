import argparse
import sys

import msgspec

from referee.cli.arguments import add_results
from referee.reports.export import export_game
from referee.tournament.results import open_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_results(arguments.results) as results:
        for game in results.games():
            sys.stdout.buffer.write(msgspec.json.encode(export_game(game)) + b"\n")
