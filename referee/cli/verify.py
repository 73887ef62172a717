import argparse

from referee.cli.arguments import add_results
from referee.errors import RefereeError
from referee.text import counted
from referee.tournament.results import open_results
from referee.tournament.verify import differences, stored_games


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_results(arguments.results) as results:
        found = 0
        for difference in differences(results):
            print(difference, flush=True)
            found += 1
        if found:
            raise RefereeError(
                f"found {counted(found, 'difference')}: these results were changed or damaged."
            )
        print(f"Verified {counted(stored_games(results), 'game')}: each follows from the seed and the rules.")
