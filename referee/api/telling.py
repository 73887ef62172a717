"""How notes and errors reach a Python caller."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping

from referee.contest.audience import Audience
from referee.errors import Option, RefereeError
from referee.protocol.faults import Explanation
from referee.text import printable

_log = logging.getLogger("referee")


def note(text: str) -> None:
    # A warning, because with no handler set up only those reach stderr.
    _log.warning("%s", printable(text, keep="\n\t"))


class Log(Audience):
    """Logs the notes, and each bot's first forfeit of each kind."""

    def __init__(self, progress: Callable[[int, int], object] | None = None) -> None:
        self._progress = progress
        self._explained: set[tuple[str, str]] = set()

    def note(self, text: str) -> None:
        note(text)

    def progress(self, stored: int, planned: int) -> None:
        if self._progress:
            self._progress(stored, planned)

    def forfeit(self, bot: str, game: int, explanation: Explanation) -> None:
        if (bot, explanation.reason) not in self._explained:
            self._explained.add((bot, explanation.reason))
            note(explanation.describe(bot, game))


@contextlib.contextmanager
def advising(keywords: Mapping[Option, str]) -> Iterator[None]:
    """Adds to an error's message those of its remedies that the function at hand has a keyword for."""
    try:
        yield
    except RefereeError as error:
        if error.remedies:
            error.args, error.remedies = (error.with_remedies(keywords),), {}
        raise
