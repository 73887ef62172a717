"""Give stored results as the JSON of the commands that read them."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

import msgspec

from referee.analysis.standings import Standings
from referee.api import arguments
from referee.api.arguments import AnyPath
from referee.api.notes import note
from referee.config.file import results_to_read
from referee.reports.decisions import Transcripts, decisions
from referee.reports.export import export_game
from referee.reports.game_list import find_games
from referee.reports.gradebook import gradebook_records, read_gradebook
from referee.reports.tables import TABLES, render
from referee.results import reader
from referee.results.location import names_config
from referee.results.rows import Stage
from referee.tournament.viewing import apply_config

_STAGES: tuple[Stage | None, ...] = (None, "main", "final")


class Results:
    """`Results` reads a tournament's results.

    Each call reads them as they are then, so there is nothing to close.
    """

    def __init__(self, path: AnyPath, round: str | None = None) -> None:
        self._path = arguments.path("path", path).absolute()
        self._asked_round = arguments.round_name(round)
        self.folder, self.round = results_to_read(self._path, round)
        with reader.open_results(self.folder) as stored:
            if names_config(self._path):
                apply_config(self._path, stored, note, self.round)

    def __repr__(self) -> str:
        which = "" if self.round is None else f", round={self.round!r}"
        return f"referee.open_results({str(self._path)!r}{which})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def standings(self, stage: Stage | None = None) -> list[dict[str, Any]]:
        """Return a row for each bot, best first."""
        return self.table("standings", stage)

    def table(self, name: str = "standings", stage: Stage | None = None) -> list[dict[str, Any]]:
        """Return the rows of standings, head-to-head, style, faults, entries, grades or marks."""
        name = arguments.choice(
            "name", name.replace("_", "-") if isinstance(name, str) else name, [*TABLES, "marks"]
        )
        if name == "marks":
            return gradebook_records(read_gradebook(self._path, self._asked_round))
        if stage == "final" and name in ("entries", "grades"):
            arguments.refuse("stage", stage, f"None: the {name} list everyone, and the final does not")
        rows: list[dict[str, Any]] = self._document(name, stage)[name.replace("-", "_")]
        return rows

    def summary(self, stage: Stage | None = None) -> dict[str, Any]:
        """Return the whole object that `referee standings` prints as JSON."""
        return self._document("standings", stage)

    def game(self, number: int) -> dict[str, Any]:
        """Return one game, as `referee export` prints it."""
        with reader.open_results(self.folder) as stored:
            return export_game(stored.game(arguments.whole("number", number, 1, 10**17)))

    def games(self, bot: str | None = None, stage: Stage | None = None) -> Iterator[dict[str, Any]]:
        """Stream the games that count, or only that bot's, as `referee export` prints them."""
        stage = arguments.choice("stage", stage, _STAGES)
        with reader.open_results(self.folder) as stored:
            name = _name(stored, bot)
            yield from map(export_game, find_games(stored, [name] if name else [], False, False, stage))

    def decisions(self, bot: str | None = None, stage: Stage | None = None) -> Iterator[dict[str, Any]]:
        """Stream each request with its reply, or only that bot's."""
        stage = arguments.choice("stage", stage, _STAGES)
        with reader.open_results(self.folder) as stored:
            name, transcripts = _name(stored, bot), Transcripts(stored, note)
            for game in find_games(stored, [name] if name else [], False, False, stage):
                yield from decisions(stored, game, name, transcripts)

    def _document(self, table: str, stage: Stage | None) -> dict[str, Any]:
        with self._viewed() as stored:
            standings = Standings(stored, arguments.choice("stage", stage, _STAGES))
            return msgspec.json.decode(render(standings, table, "json"), type=dict[str, Any])

    @contextlib.contextmanager
    def _viewed(self) -> Iterator[reader.StoredResults]:
        with reader.open_results(self.folder) as stored:
            if names_config(self._path):
                # Its notes were given on opening.
                apply_config(self._path, stored, lambda text: None, self.round)
            yield stored


def open_results(path: AnyPath, *, round: str | None = None) -> Results:
    """Open a results folder, or the results of a config, whose anchor, roster and points then apply.

    Of a config with rounds, this is the named round, or else the latest that has results.
    """
    return Results(path, round)


def _name(stored: reader.StoredResults, bot: object) -> str | None:
    if bot is not None and not isinstance(bot, str):
        arguments.refuse("bot", bot, "a bot's name")
    return None if bot is None else stored.entrant(bot).name
