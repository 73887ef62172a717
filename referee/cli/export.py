import argparse
import sys

import msgspec

from referee.cli.arguments import add_results
from referee.cli.reading import note_drift
from referee.reports.export import export_game
from referee.results.location import names_config
from referee.results.reader import open_results
from referee.results.salvage import Salvage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_results(arguments.results, salvage=True) as results:
        salvage = Salvage(results)
        if names_config(arguments.results):
            with salvage.attempt():
                note_drift(arguments.results, results)
        for game in salvage.games():
            with salvage.attempt():
                sys.stdout.buffer.write(msgspec.json.encode(export_game(game)) + b"\n")
        salvage.finish()
