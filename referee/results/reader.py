"""Read stored results as they stood at one moment, even while a run is adding to them."""

import contextlib
import functools
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec

from referee.cancelling import check_cancelled
from referee.errors import BadInput
from referee.protocol.faults import Explanation
from referee.results.codecs import TALLY_BYTES, Damaged, from_json, from_row, opener_offset
from referee.results.database import connect_to_read, explained
from referee.results.job import TokenUsage
from referee.results.keys import table_key
from referee.results.location import has_database, results_folder
from referee.results.marking import Marking
from referee.results.rows import (
    LADDER,
    Bot,
    Entry,
    Match,
    Provenance,
    Register,
    Setup,
    Stage,
    StoredGame,
    Table,
)
from referee.rules.variants import MAX_SEATS
from referee.text import did_you_mean, name_key, printable


class StoredResults:
    """A `StoredResults` reads one database. Only the modules of this package may use its `db`."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self.db = db
        self.folder = folder
        (text,) = db.execute("SELECT json FROM settings").fetchone()
        setup = from_json(text, Setup, "its settings")
        if setup.rules != setup.rules.for_seats(setup.table_size) or (
            setup.rules.draw_pile and setup.table_size > 2
        ):
            raise Damaged("its settings are impossible")
        self.setup = msgspec.structs.replace(setup, name=printable(setup.name))
        query = "SELECT id, name, revision, digest, counts FROM bots ORDER BY name, revision"
        rows = from_row(db.execute(query).fetchall(), list[tuple[int, str, int, str, int]], "its bots")
        self.bots = {row[0]: Bot(row[0], printable(row[1]), row[2], row[3], bool(row[4])) for row in rows}
        # The bots in the standings, in order of name.
        self.entrants = [bot for bot in self.bots.values() if bot.counts]
        if len({bot.name for bot in self.entrants}) < max(len(self.entrants), setup.table_size):
            raise Damaged("its list of bots is impossible")

    @functools.cached_property
    def tables(self) -> dict[int, Table]:
        benched, finals = (
            {number for (number,) in self.db.execute(f"SELECT table_id FROM {name}")}
            for name in ("benched", "finals")
        )
        tables, known, size = {}, self.bots, self.setup.table_size
        retired = {bot.id for bot in known.values() if not (bot.counts or self.is_ladder)}
        for number, ids, label, planned in self._table_rows():
            seated = from_json(ids, list[int], "a table")
            bots = [known[bot] for bot in seated if bot in known]
            counts = number not in benched and retired.isdisjoint(seated)
            if self.setup.apart:
                counts = counts and self.setup.may_share([bot.name for bot in bots])
            if len(bots) == len(set(seated)) == size and (counts or not planned):
                stage: Stage = "final" if number in finals else "main"
                tables[number] = Table(number, bots, label, bool(planned), counts, stage)
            # Format 1 kept the unplayed tables of an earlier size.
            elif planned or len(bots) == size:
                raise Damaged(f"table {number} has the wrong bots")
        return tables

    @functools.cached_property
    def register(self) -> Register:
        """The register lists every entry. In format 1, or with no config, it has only the bots that play."""
        if row := self.db.execute("SELECT json FROM register").fetchone():
            return from_json(row[0], Register, "its list of entries")
        return Register([Entry(bot.name, "playing", digest=bot.digest) for bot in self.entrants])

    @functools.cached_property
    def marking(self) -> Marking:
        row = self.db.execute("SELECT json FROM marking").fetchone()
        return from_json(row[0], Marking, "its marks") if row else Marking()

    @functools.cached_property
    def games_to_play(self) -> int:
        """This counts the planned games that are not stored yet. A final plans a few deals at a time."""
        query = """
            SELECT total(max(0, min(deals, iif(id IN finals, :final, :main) - first_deal) - played))
            FROM matches CROSS JOIN tables ON id = table_id WHERE played < deals AND planned"""
        values = {"final": self.setup.deals_of("final"), "main": self.setup.deals_of("main")}
        return int(min(self.db.execute(query, values).fetchone()[0], 2**62))

    @property
    def has_games(self) -> bool:
        return bool(self.db.execute("SELECT 1 FROM matches WHERE played").fetchone())

    @property
    def finished(self) -> bool:
        return not (self.games_to_play or self.is_ladder or (self.setup.final and not self.setup.final.over))

    @property
    def is_ladder(self) -> bool:
        return self.setup.schedule == LADDER

    @functools.cached_property
    def retired(self) -> list[Bot]:
        """On a ladder, these are the replaced revisions whose games still count for the others' ratings."""
        tables = self.tables.values() if self.is_ladder else ()
        seated = {bot.id for table in tables if table.counts for bot in table.bots if not bot.counts}
        return [bot for bot in self.bots.values() if bot.id in seated]

    def games_by_release(self) -> dict[str, int]:
        """Return how many games each version of referee stored, in the order in which they first did.

        Games that were stored in format 1 or 2 are not counted, because those did not record the version.
        """
        rows = self.db.execute("SELECT version, games FROM releases ORDER BY rowid").fetchall()
        releases = from_row(rows, list[tuple[str, int]], "its list of referee's versions")
        return {printable(version): games for version, games in releases}

    def entrant(self, name: str) -> Bot:
        """Return the bot in the standings that a user means by `name`."""
        for bot in self.entrants:
            if name_key(bot.name) == name_key(name):
                return bot
        names = [bot.name for bot in self.entrants]
        raise BadInput(f"no bot is called '{name}'. {did_you_mean(name, names)}")

    def provenance(self, bot: Bot) -> Provenance | None:
        """Return how the revision was run, or None if its files were not kept."""
        row = self.db.execute("SELECT json FROM revisions WHERE bot = ?", (bot.id,)).fetchone()
        return from_json(row[0], Provenance, f"the record of {bot.name}'s files") if row else None

    def matches(self, counted_only: bool = True, stage: Stage | None = None) -> Iterator[Match]:
        """Yield the matches that have at least one game, in order of game number."""
        for match in self.planned_matches(begun_only=True):
            table = self.tables[match.table_id] if match.played else None
            if table and (table.counts or not counted_only) and stage in (None, table.stage):
                yield match

    def planned_matches(self, begun_only: bool = False) -> Iterator[Match]:
        """Yield every match that was ever planned."""
        query = "SELECT * FROM matches WHERE NOT ? OR played IS NOT 0 OR length(places) ORDER BY first_game"
        rows, next_free = self.db.execute(query, (begun_only,)), 1
        while chunk := rows.fetchmany(1000):
            check_cancelled()
            for match in from_row(chunk, list[Match], "a match"):
                if match.first_game < next_free:
                    raise Damaged(f"two matches hold game {match.first_game}")
                next_free = match.first_game + match.deals
                yield self.checked(match)

    def games_of(self, match: Match) -> list[StoredGame]:
        games = self.stored_games(match, match.first_game, match.first_game + match.played)
        if [game.number for game in games] != list(range(match.first_game, match.first_game + match.played)):
            raise Damaged(f"games are missing from number {match.first_game} on")
        return games

    def games(self, stage: Stage | None = None) -> Iterator[StoredGame]:
        """Yield the games that count, in order of number."""
        for match in self.matches(stage=stage):
            yield from self.games_of(match)

    def has_game(self, number: int) -> bool:
        match = self._match_of(number)
        return match is not None and match.first_game <= number < match.first_game + match.played

    def game(self, number: int) -> StoredGame:
        match = self._match_of(number)
        if match is None or not self.has_game(number):
            raise BadInput(f"there is no game {number}. List the games with: referee games {self.folder}")
        games = self.stored_games(match, number, number + 1)
        if not games:
            raise Damaged(f"game {number} is missing")
        return games[0]

    def openers(self, like: StoredGame) -> Iterator[tuple[int, int]]:
        """Yield each stored game's number and its opening seat, or -1, without decoding the records."""
        query = "SELECT number, coalesce(instr(?, substr(record, ?, 1)), 0) - 1 FROM games ORDER BY number"
        return self.db.execute(query, (bytes(range(MAX_SEATS)), opener_offset(like.record()) + 1))

    def process_start(self, game: StoredGame, seat: int) -> int | None:
        """Return the first game of the process that had this seat.

        Return None if the seat had no process, or if the game was stored in format 1.
        """
        match, position = self._match_of(game.number), game.positions[seat]
        assert match
        query = "SELECT game, seats FROM starts WHERE game BETWEEN ? AND ? ORDER BY game DESC"
        for row in self.db.execute(query, (match.first_game, game.number)):
            number, seats = from_row(row, tuple[int, int], "a process's start")
            earlier = msgspec.structs.replace(game, deal=game.deal + number - game.number)
            if seats >> earlier.positions.index(position) & 1:
                query = "SELECT 1 FROM faults WHERE game >= ? AND game < ? AND bot = ?"
                ended = self.db.execute(query, (number, game.number, game.bots[seat].id)).fetchone()
                return None if ended else number
        return None

    def explanations(self, game: int) -> dict[int, Explanation]:
        """Return why each seat that forfeited did so."""
        rows = self._by_seat("SELECT seat, explanation FROM faults WHERE game = ?", game)
        return {seat: _explanation(text, game) for seat, text in rows.items()}

    def forfeits(self, bot: Bot, reason: str) -> Iterator[tuple[int, Explanation]]:
        """Yield each counted game that `bot` forfeited for `reason`, in order, with the explanation."""
        query = """
            SELECT game, explanation,
                (SELECT table_id FROM matches WHERE first_game <= game ORDER BY first_game DESC LIMIT 1)
            FROM faults WHERE bot = ? AND reason = ? ORDER BY game"""
        for row in self.db.execute(query, (bot.id, reason)):
            game, text, table = from_row(row, tuple[int, str, int], "a forfeit")
            if table in self.tables and self.tables[table].counts:
                if bot not in self.tables[table].bots:
                    raise Damaged(f"the forfeit in game {game} is not that of a bot at its table")
                yield game, _explanation(text, game)

    def logs(self, game: int) -> dict[int, str]:
        """Return the log of each seat that has one."""
        rows = self._by_seat("SELECT seat, text FROM logs WHERE game = ?", game)
        return {seat: printable(text, keep="\n\t") for seat, text in rows.items()}

    def notes(self, game: int) -> dict[int, dict[int, str]]:
        """Return the notes of each seat that sent any, by turn. They are not yet safe to print."""
        rows = self._by_seat("SELECT seat, json FROM notes WHERE game = ?", game)
        return {
            seat: from_json(text, dict[int, str], f"a note in game {game}") for seat, text in rows.items()
        }

    def usage(self) -> Iterator[tuple[int, int, TokenUsage]]:
        """Yield what each model or agent used in each game, after the game's number and the bot's id."""
        for row in self.db.execute("SELECT game, bot, json FROM usage"):
            game, bot, text = from_row(row, tuple[int, int, str], "a count of tokens")
            yield game, bot, from_json(text, TokenUsage, f"the tokens of game {game}")

    def checked(self, match: Match) -> Match:
        size = self.setup.table_size
        whole = match.deals >= match.played and len(match.places) == match.played * size
        if match.played:
            whole = whole and match.table_id in self.tables and len(match.tallies) == TALLY_BYTES * size
        else:
            whole = whole and not match.tallies
        if not whole or (match.table_id in self.tables and match.shift >= size):
            raise Damaged(f"the match that starts at game {match.first_game} is incomplete")
        return match

    def stored_games(self, match: Match, start: int, stop: int) -> list[StoredGame]:
        """Return the match's stored games that are numbered from `start` up to `stop`."""
        table, rules = self.tables[match.table_id], self.setup.rules
        key = table_key(self.setup.seed, table.label)
        query = "SELECT number, record FROM games WHERE number >= ? AND number < ?"
        return [
            StoredGame(
                number, table, match.first_deal + number - match.first_game, match.shift, rules, key, data
            )
            for number, data in self.db.execute(query, (start, stop))
            if start <= number < stop
        ]

    def _table_rows(self) -> Iterator[tuple[int, str, str | None, int]]:
        rows = self.db.execute("SELECT * FROM tables")
        while chunk := rows.fetchmany(1000):
            check_cancelled()
            yield from from_row(chunk, list[tuple[int, str, str | None, int]], "a table")

    def _match_of(self, game: int) -> Match | None:
        query = "SELECT * FROM matches WHERE first_game <= ? ORDER BY first_game DESC LIMIT 1"
        row = self.db.execute(query, (game,)).fetchone() if 0 < game < 2**62 else None
        return self.checked(from_row(row, Match, "a match")) if row else None

    def _by_seat(self, query: str, game: int) -> dict[int, str]:
        rows = from_row(self.db.execute(query, (game,)).fetchall(), list[tuple[int, str]], f"game {game}")
        if not all(0 <= seat < self.setup.table_size for seat, _ in rows):
            raise Damaged(f"game {game} has notes on a seat that does not exist")
        return dict(rows)


def _explanation(text: str, game: int) -> Explanation:
    return from_json(text, Explanation, f"the forfeit in game {game}")


def read_if_any(db: sqlite3.Connection, folder: Path) -> StoredResults | None:
    """Return the results, or None if the first run was killed before it had planned anything."""
    if db.execute("SELECT 1 FROM settings").fetchone():
        return StoredResults(db, folder)
    if db.execute("SELECT 1 FROM bots").fetchone():
        raise Damaged("its settings are missing")
    return None


@contextlib.contextmanager
def results_if_any(folder: Path, salvage: bool = False) -> Iterator[StoredResults | None]:
    with explained(folder):
        db = connect_to_read(folder, salvage) if has_database(folder) else None
        if db is None:
            yield None
            return
        with contextlib.closing(db):
            yield read_if_any(db, folder)


@contextlib.contextmanager
def open_results(path: Path, salvage: bool = False) -> Iterator[StoredResults]:
    """Open the results that `path` names, as a folder or as its config."""
    folder = results_folder(path)
    with results_if_any(folder, salvage) as results:
        if results is None:
            raise BadInput(
                f"there are no results in {folder}. Name a results folder or its config. If no games have "
                "been played yet, first run: referee tournament CONFIG"
            )
        yield results
