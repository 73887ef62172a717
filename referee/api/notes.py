"""Pass notes and errors on to a Python caller."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping

from referee.errors import Option, RefereeError
from referee.text import printable
from referee.tournament.reporter import ForfeitReporter

_log = logging.getLogger("referee")


def note(text: str) -> None:
    # A warning, because with no handler set up only those reach stderr.
    _log.warning("%s", printable(text, keep="\n\t"))


class LoggingReporter(ForfeitReporter):
    """A `LoggingReporter` logs the notes, and each bot's first forfeit of each kind."""

    def __init__(self, progress: Callable[[int, int], object] | None = None) -> None:
        super().__init__()
        self._progress = progress

    def note(self, text: str) -> None:
        note(text)

    def progress(self, stored: int, planned: int) -> None:
        if self._progress:
            self._progress(stored, planned)


@contextlib.contextmanager
def advising(keywords: Mapping[Option, str]) -> Iterator[None]:
    """Add to an error's message those of its remedies that the function at hand has a keyword for."""
    try:
        yield
    except RefereeError as error:
        if error.remedies:
            error.args, error.remedies = (error.with_remedies(keywords),), {}
        raise
