"""Whoever is told how a use case is going. This one does not listen."""

from referee.protocol.faults import Explanation


class Reporter:
    """Its methods may be called from any thread, and should return quickly."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def doing(self, text: str) -> None:
        """What is going on now, for somebody who is waiting. It need not be kept."""

    def progress(self, stored: int, planned: int) -> None:
        """Both count games."""

    def forfeit(self, bot: str, game: int, explanation: Explanation) -> None:
        """Called once the game is stored."""


class ForfeitReporter(Reporter):
    """Makes a note of each bot's first forfeit of each kind."""

    def __init__(self) -> None:
        self._explained: set[tuple[str, str]] = set()

    def forfeit(self, bot: str, game: int, explanation: Explanation) -> None:
        if (bot, explanation.reason) not in self._explained:
            self._explained.add((bot, explanation.reason))
            self.note(explanation.describe(bot, game))
