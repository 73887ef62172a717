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
            apply_config(path, results)
        yield results


def apply_config(file: Path, results: Results) -> None:
    from referee.contest.config import load_config
    from referee.contest.viewing import view_through

    try:
        config = load_config(file)
        differences = view_through(config, results)
    except (BadInput, OSError) as error:
        note(f"Note: the config could not be compared with these results, which are shown as stored. {error}")
        return
    if differences:
        advice = f"To bring them up to date: referee tournament {quoted(file)}"
        advice = "It is frozen, so a run plays only stored revisions." if config.frozen else advice
        note(f"Note: {file} differs from these results: {'; '.join(differences)}. {advice}")
