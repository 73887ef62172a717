"""Open results for the commands that read them."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from referee.cli.console import note, note_round
from referee.results.location import names_config
from referee.results.reader import StoredResults, open_results


@contextlib.contextmanager
def read_results(arguments: argparse.Namespace) -> Iterator[StoredResults]:
    """Open a results folder, or a round of a config. Note where that config has moved on from the results."""
    folder, round = find_results(arguments)
    with open_results(folder) as results:
        apply_config(arguments.results, results, round)
        yield results


def find_results(arguments: argparse.Namespace) -> tuple[Path, str | None]:
    """Return the results that the arguments name and their round, and say which round that is."""
    if arguments.round is None and not names_config(arguments.results):
        return arguments.results, None
    from referee.config.file import results_to_read

    folder, round = results_to_read(arguments.results, arguments.round)
    note_round(round)
    return folder, round


def apply_config(path: Path, results: StoredResults, round: str | None) -> None:
    if names_config(path):
        from referee.tournament import viewing

        viewing.apply_config(path, results, note, round)
