"""Reads stored results, as they stood at one moment, also while a run is adding to them."""

import contextlib
import functools
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from referee.bots.faults import Explanation
from referee.bots.snapshot import RESULTS_FILE
from referee.errors import BadInput
from referee.match.job import deal_key
from referee.match.seating import seating
from referee.rules.deal import deal_cards
from referee.rules.record import GameRecord, Tally
from referee.rules.replay import Mismatch, Replay, replay
from referee.rules.settings import MAX_DECKS, MAX_SEATS, MIN_SEATS, Rules
from referee.text import printable
from referee.tournament.database import (
    TALLY_FIELDS,
    Damaged,
    Settings,
    connect,
    default_results,
    explained,
    is_empty,
    table_key,
    table_label,
)

_RECORD = msgspec.msgpack.Decoder(GameRecord)
_IDS = msgspec.json.Decoder(list[int])


class Bot(msgspec.Struct, frozen=True):
    id: int
    name: str
    revision: int
    digest: str
    # False for an old revision and for a bot that was removed.
    counts: bool


class Table(msgspec.Struct, frozen=True):
    id: int
    # A bot's index here is its position.
    bots: list[Bot]
    # Set only where the deals are not keyed on the table's own bots.
    shared_label: str | None
    planned: bool
    counts: bool

    @property
    def label(self) -> str:
        return self.shared_label or table_label([(bot.name, bot.revision) for bot in self.bots])


class Match(NamedTuple):
    """Its games are numbered from `first_game`, one for each deal. The last three fields sum them up."""

    first_game: int
    table_id: int
    shift: int
    first_deal: int
    deals: int
    played: int
    stopped: int
    places: bytes
    tallies: bytes


class StoredGame(msgspec.Struct):
    number: int
    table: Table
    deal: int
    shift: int
    rules: Rules
    # Secret, like the seed that it comes from.
    key: bytes
    data: bytes

    @property
    def positions(self) -> tuple[int, ...]:
        return seating(len(self.table.bots), self.deal, self.shift)

    @property
    def bots(self) -> list[Bot]:
        """By seat."""
        return [self.table.bots[position] for position in self.positions]

    def record(self) -> GameRecord:
        try:
            return _RECORD.decode(self.data)
        except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
            raise Mismatch("its record cannot be read") from None

    def checked_replay(self, tallies: Sequence[Tally] | None = None) -> Replay:
        """Raises `Mismatch` if the record differs from what the seed and the rules give."""
        deal = deal_cards(deal_key(self.key, self.deal), len(self.table.bots), self.rules)
        return replay(self.record(), self.rules, deal, tallies)

    def replay(self) -> Replay:
        try:
            return self.checked_replay()
        except Mismatch as error:
            raise Damaged(f"game {self.number} is wrong ({error}; referee verify checks them all)") from None


class Results:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.connection = connection
        self.folder = folder
        row = connection.execute("SELECT json FROM settings").fetchone()
        if row is None:
            raise Damaged("its settings are missing")
        settings = msgspec.json.decode(row[0], type=Settings)
        if not (MIN_SEATS <= settings.table_size <= MAX_SEATS and 1 <= settings.rules.decks <= MAX_DECKS):
            raise Damaged("its settings are impossible")
        self.settings = msgspec.structs.replace(settings, name=printable(settings.name))
        rows = connection.execute(
            "SELECT id, name, revision, digest, counts FROM bots ORDER BY name, revision"
        )
        self.bots = {
            row[0]: Bot(row[0], printable(str(row[1])), row[2], row[3], bool(row[4])) for row in rows
        }
        # The bots in the standings, in order of name.
        self.entrants = [bot for bot in self.bots.values() if bot.counts]

    @functools.cached_property
    def tables(self) -> dict[int, Table]:
        tables = {}
        for number, ids, label, planned in self.connection.execute("SELECT * FROM tables"):
            bots = [self.bots[bot] for bot in _IDS.decode(ids) if bot in self.bots]
            if len(bots) != self.settings.table_size:
                raise Damaged(f"table {number} has the wrong bots")
            tables[number] = Table(number, bots, label, bool(planned), all(bot.counts for bot in bots))
        return tables

    def matches(self, counted_only: bool = True) -> Iterator[Match]:
        """Matches with at least one game, in order of game number."""
        for row in self.connection.execute("SELECT * FROM matches WHERE played > 0 ORDER BY first_game"):
            match = self._checked(row)
            if not counted_only or self.tables[match.table_id].counts:
                yield match

    def games_of(self, match: Match) -> list[StoredGame]:
        return self._games(match, match.first_game, match.first_game + match.deals)

    def games(self) -> Iterator[StoredGame]:
        """The games that count, in order of number."""
        for match in self.matches():
            games = self.games_of(match)
            if len(games) != match.played:
                raise Damaged(f"games are missing from number {match.first_game} on")
            yield from games

    def game(self, number: int) -> StoredGame:
        query = "SELECT * FROM matches WHERE first_game <= ? ORDER BY first_game DESC LIMIT 1"
        row = self.connection.execute(query, (number,)).fetchone() if 0 < number < 2**62 else None
        games = self._games(self._checked(row), number, number + 1) if row else []
        if not games:
            raise BadInput(f"there is no game {number}. List the games with: referee games {self.folder}")
        return games[0]

    def explanations(self, game: int) -> dict[int, Explanation]:
        """Why each seat that forfeited did so."""
        rows = self.connection.execute("SELECT seat, explanation FROM faults WHERE game = ?", (game,))
        return {seat: msgspec.json.decode(text, type=Explanation) for seat, text in rows}

    def first_forfeit(self, bot: Bot, reason: str) -> tuple[int, Explanation] | None:
        """The number of the first counted game that `bot` forfeited for `reason`, and why."""
        query = """
            SELECT game, explanation,
                (SELECT table_id FROM matches WHERE first_game <= game ORDER BY first_game DESC LIMIT 1)
            FROM faults WHERE bot = ? AND reason = ? ORDER BY game"""
        for game, text, table in self.connection.execute(query, (bot.id, reason)):
            if table in self.tables and self.tables[table].counts:
                return game, msgspec.json.decode(text, type=Explanation)
        return None

    def logs(self, game: int) -> dict[int, str]:
        """By seat."""
        rows = self.connection.execute("SELECT seat, text FROM logs WHERE game = ?", (game,))
        return {seat: printable(str(text), keep="\n\t") for seat, text in rows}

    def _checked(self, row: tuple[object, ...]) -> Match:
        match = Match._make(row)
        size = self.settings.table_size
        try:
            whole = match.table_id in self.tables and len(match.places) == match.played * size
            whole = (
                whole and 0 <= match.shift < size and match.first_deal >= 0 and match.deals >= match.played
            )
            if whole and (not match.played or len(match.tallies) == 4 * len(TALLY_FIELDS) * size):
                return match
        except TypeError:
            pass
        raise Damaged(f"the match that starts at game {match.first_game} is incomplete")

    def _games(self, match: Match, start: int, stop: int) -> list[StoredGame]:
        table, rules = self.tables[match.table_id], self.settings.rules
        key = table_key(self.settings.seed, table.label)
        query = "SELECT number, record FROM games WHERE number >= ? AND number < ?"
        return [
            StoredGame(
                number, table, match.first_deal + number - match.first_game, match.shift, rules, key, data
            )
            for number, data in self.connection.execute(query, (start, stop))
        ]


def has_settings(connection: sqlite3.Connection) -> bool:
    """False for a database whose first run was killed before it had planned anything."""
    return not is_empty(connection) and bool(connection.execute("SELECT 1 FROM settings").fetchone())


@contextlib.contextmanager
def results_if_any(folder: Path) -> Iterator[Results | None]:
    if not os.path.isfile(folder / RESULTS_FILE):
        yield None
        return
    with explained(folder), contextlib.closing(connect(folder)) as connection:
        connection.execute("PRAGMA query_only = ON")
        connection.execute("BEGIN")
        yield Results(connection, folder) if has_settings(connection) else None


@contextlib.contextmanager
def open_results(path: Path) -> Iterator[Results]:
    """`path` is a results folder or its config."""
    folder = path
    if os.path.isfile(path):
        folder = path.parent if path.name == RESULTS_FILE else default_results(path)
    with results_if_any(folder) as results:
        if results is None:
            raise BadInput(
                f"there are no results in {folder}. Name a results folder or its config, after running: "
                "referee tournament CONFIG"
            )
        yield results
