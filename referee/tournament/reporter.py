"""Tell a user how a long job is going."""

from referee.protocol.faults import Explanation


class Reporter:
    """A `Reporter` is told how a job is going. This base class ignores it all.

    Its methods may be called from any thread, and should return quickly.
    """

    def note(self, text: str) -> None:
        """Report something that the user should know."""

    def doing(self, text: str) -> None:
        """Report what is going on now, for somebody who is waiting. It need not be kept."""

    def progress(self, stored: int, planned: int) -> None:
        """Report how many games are stored, and how many are planned."""

    def forfeit(self, bot: str, game: int, explanation: Explanation) -> None:
        """Report a forfeit, once its game is stored."""


class ForfeitReporter(Reporter):
    """A `ForfeitReporter` makes a note of each bot's first forfeit of each kind."""

    def __init__(self) -> None:
        self._explained: set[tuple[str, str]] = set()

    def forfeit(self, bot: str, game: int, explanation: Explanation) -> None:
        if (bot, explanation.reason) not in self._explained:
            self._explained.add((bot, explanation.reason))
            self.note(explanation.describe(bot, game))
