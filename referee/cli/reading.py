"""Opens results for the commands that read them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from referee.cli.console import note, quoted
from referee.errors import BadInput
from referee.results.location import names_config
from referee.results.reader import Results, open_results


@contextlib.contextmanager
def read_results(path: Path) -> Iterator[Results]:
    """`path` is a results folder or its config. Notes where that config has moved on from the results."""
    with open_results(path) as results:
        if names_config(path):
            note_drift(path, results)
        yield results


def note_drift(file: Path, results: Results) -> None:
    from referee.contest.config import load_config
    from referee.contest.drift import describe_drift

    try:
        drift = describe_drift(load_config(file), results)
    except (BadInput, OSError) as error:
        note(f"Note: the config could not be compared with these results. {error}")
        return
    if drift:
        note(
            f"Note: the entries in {file} differ from those that these results were played with ({drift}). "
            f"To bring them up to date: referee tournament {quoted(file)}"
        )
