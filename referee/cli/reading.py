"""Open results for the commands that read them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from referee.cli.console import note
from referee.results.location import names_config
from referee.results.reader import StoredResults, open_results


@contextlib.contextmanager
def read_results(path: Path) -> Iterator[StoredResults]:
    """Open a results folder or its config, and print a note if that config has changed since the run."""
    with open_results(path) as results:
        if names_config(path):
            apply_config(path, results)
        yield results


def apply_config(file: Path, results: StoredResults) -> None:
    from referee.tournament import viewing

    viewing.apply_config(file, results, note)
