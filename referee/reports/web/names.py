"""Choose the names that web pages show."""

import copy

import msgspec

from referee.analysis.standings import Standings, titled
from referee.results.reader import StoredResults
from referee.results.rows import Bot
from referee.text import printable


class Names:
    """A `Names` gives each bot its public name from the roster, or else its own name."""

    def __init__(self, results: StoredResults) -> None:
        entries = results.register.entries
        self._shown = {
            printable(entry.name): printable((entry.public_name or "").strip() or entry.name)
            for entry in entries
        }
        self._any_hidden = any(entry.public_name for entry in entries)

    def of(self, bot: Bot) -> str:
        # An entry that has gone may have had a public name, which is no longer known.
        return self._shown.get(bot.name, f"Entry {bot.id}" if self._any_hidden else bot.name)

    def title(self, bot: Bot) -> str:
        return titled(self.of(bot), bot)

    def applied_to(self, standings: Standings) -> Standings:
        shown = copy.copy(standings)
        shown.rows = [msgspec.structs.replace(row, name=self.of(row.bot)) for row in standings.rows]
        return shown
