"""Read on past damage, to save the games that are still whole."""

import contextlib
from collections.abc import Iterator

from referee.results.codecs import Damaged, from_row
from referee.results.database import check_length, is_damage
from referee.results.reader import StoredResults
from referee.results.rows import Match, Stage, StoredGame


class Salvage:
    """A `Salvage` reads games and remembers the first damage that it meets.

    Go through `games`, and use each inside `attempt`. Then call `finish`, which reports any damage.
    """

    def __init__(self, results: StoredResults) -> None:
        self._results = results
        self._first_damage: Exception | None = None

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not is_damage(error):
                raise
            self._first_damage = self._first_damage or error

    def games(self, stage: Stage | None = None) -> Iterator[StoredGame]:
        """Yield the readable games that count, in order of number."""
        for match in self._matches():
            table = self._results.tables[match.table_id]
            if not table.counts or stage not in (None, table.stage):
                continue
            games = []
            with self.attempt():
                games = self._results.games_of(match)
            if not games:
                for number in range(match.first_game, match.first_game + match.played):
                    with self.attempt():
                        games += self._results.stored_games(match, number, number + 1)
            yield from games

    def finish(self) -> None:
        with self.attempt():
            check_length(self._results.db, self._results.folder)
        if self._first_damage:
            raise Damaged(f"{self._first_damage}; every game that could be read has been printed")

    def _matches(self) -> list[Match]:
        found = {}
        # A broken page ends a scan, so come at it from both sides.
        for direction in ("ASC", "DESC"):
            with self.attempt():
                for row in self._results.db.execute(f"SELECT * FROM matches ORDER BY first_game {direction}"):
                    with self.attempt():
                        match = self._results.checked(from_row(row, Match, "a match"))
                        found[match.first_game] = match
                break
        return [match for _, match in sorted(found.items()) if match.played]
