"""Work out where a contest stands in its term: which rounds are over, and who may still upload for which."""

from datetime import UTC, datetime

import msgspec

from referee.config.model import Config
from referee.course.extensions import extensions_of
from referee.live.refusal import Refusal
from referee.results.people import Directory
from referee.text import name_key
from referee.tournament.closing import has_other_disqualifications, results_that_count
from referee.tournament.extensions import is_marked


class Term(msgspec.Struct):
    """A `Term` says which rounds have finished, and who has an extension.

    A contest with no rounds is one round, whose name is None.
    """

    finished: list[str | None] = []
    # By round, and then by the `name_key` of the entry that is handed in.
    extensions: dict[str | None, dict[str, datetime]] = {}

    def deadline_of(self, config: Config, name: str) -> datetime | None:
        """Return the entry's own deadline in the config's round."""
        return self.extensions.get(config.round, {}).get(name_key(name), config.deadline)

    def running_extensions(self) -> int:
        now = datetime.now(UTC)
        return sum(deadline > now for by_entry in self.extensions.values() for deadline in by_entry.values())

    def open_round(self, current: Config, name: str, now: datetime) -> Config:
        """Return the earliest round for which the entry may still upload, or raise if there is none."""
        if current.frozen:
            raise Refusal("closed", "the host has frozen the entries.")
        if current.is_disqualified(name):
            raise Refusal("forbidden", "the host has disqualified your entry.")
        for config in current.each_round():
            deadline = self.deadline_of(config, name)
            if deadline is None or now <= deadline:
                return config
            if config.round == current.round:
                break
        passed = f"the deadline, {deadline.isoformat(' ') if deadline else ''}, has passed."
        if current.rounds and current.round != current.rounds[-1].round:
            passed += " The next round opens as soon as the games of this one have been played."
        raise Refusal("closed", passed)


def read_term(config: Config, directory: Directory) -> Term:
    """Read the term from each round's results, and raise for an extension that names nobody."""
    term = Term()
    for each in config.each_round():
        with results_that_count(each) as stored:
            is_finished = each.is_finished(stored)
            played = stored.register if stored and is_finished else None
        if is_finished:
            term.finished.append(each.round)
        extensions = extensions_of(each, directory, played)
        term.extensions[each.round] = {name_key(one.source): one.deadline for one in extensions}
    return term


def is_up_to_date(config: Config) -> bool:
    """Tell whether the round has finished, and the host has asked for nothing that would change it."""
    with results_that_count(config) as stored:
        if stored is None or not (config.is_finished(stored) and stored.finished):
            return False
        return not has_other_disqualifications(config, stored) and is_marked(config, stored)
