"""Turn the games that count into arrays, which is all that ratings and statistics need."""

from typing import TypeAlias

import msgspec
import numpy as np
import numpy.typing as npt

from referee.results.codecs import TALLY_FIELDS, Damaged
from referee.results.reader import StoredResults
from referee.results.rows import Match, Stage

Ints: TypeAlias = npt.NDArray[np.int64]
Floats: TypeAlias = npt.NDArray[np.float64]
Bools: TypeAlias = npt.NDArray[np.bool_]


class Outcomes(msgspec.Struct, kw_only=True):
    """An `Outcomes` holds the places of many games.

    Bots are numbered in the order of `StoredResults.entrants`, and then of `StoredResults.retired`.
    """

    bots: int
    # By table and position: the bot.
    tables: Ints
    # By game: its row of `tables`, its deal's number there, and the place of each position.
    table: Ints
    deal: Ints
    places: npt.NDArray[np.uint8]
    play_on: bool = False
    # How many tables these are a sample of; 0 if they are no sample.
    population: int = 0

    def win_shares(self) -> Floats:
        """Return, by game and position, 1 for a win and 1/k for each of k bots tied in first place."""
        shares: Floats = (self.places == 1).astype(np.float64)
        # numpy sums short rows slowly, and a product with ones is the same sum.
        shares /= np.maximum(shares @ np.ones(shares.shape[1]), 1)[:, None]
        return shares

    def by_bot(self, values: Floats) -> Floats:
        """Return each bot's sum of `values`, which go by game and position."""
        return np.bincount(self.tables[self.table].ravel(), values.ravel(), self.bots).astype(np.float64)

    def games(self) -> Ints:
        per_table = np.bincount(self.table, minlength=len(self.tables))
        return np.bincount(self.tables.ravel(), per_table.repeat(self.tables.shape[1]), self.bots).astype(int)


class Summary(msgspec.Struct):
    outcomes: Outcomes
    # By game.
    numbers: Ints
    shift: Ints
    # By the name of a `Tally` field, then by bot.
    tallies: dict[str, Ints]
    # Games that reached max_turns.
    stopped: int

    def holds(self, game: int) -> bool:
        at = self.numbers.searchsorted(game)
        return bool(at < len(self.numbers) and self.numbers[at] == game)


def summarise(results: StoredResults, stage: Stage | None = None) -> Summary:
    """Return a summary of the games of one stage, or of both."""
    return summarise_matches(results, list(results.matches(stage=stage)), stage)


def summarise_matches(results: StoredResults, matches: list[Match], stage: Stage | None) -> Summary:
    setup = results.setup
    size = setup.table_size
    columns = np.array([match[:7] for match in matches], dtype=np.int64).reshape(-1, 7)
    first_game, table_ids, shift, first_deal, _, played, stopped = columns.T
    ids, table = np.unique(table_ids, return_inverse=True)
    number_of = {bot.id: number for number, bot in enumerate([*results.entrants, *results.retired])}
    tables = np.array(
        [[number_of[bot.id] for bot in results.tables[table_id].bots] for table_id in ids.tolist()],
        dtype=np.int64,
    ).reshape(-1, size)
    within = np.arange(played.sum()) - (played.cumsum() - played).repeat(played)
    places = np.frombuffer(b"".join([match.places for match in matches]), np.uint8).reshape(-1, size)
    if places.size and not 1 <= places.min() <= places.max() <= size:
        raise Damaged("some places are impossible")
    outcomes = Outcomes(
        bots=len(number_of),
        tables=tables,
        table=table.repeat(played),
        deal=first_deal.repeat(played) + within,
        places=places,
        play_on=setup.rules.play_on,
        population=max(setup.final.population, 0) if stage == "final" and setup.final else setup.population,
    )
    counts = np.frombuffer(b"".join([match.tallies for match in matches]), "<u4").reshape(
        -1, len(TALLY_FIELDS)
    )
    owners = tables[table].ravel()
    tallies = {
        field: np.bincount(owners, counts[:, column], outcomes.bots).astype(np.int64)
        for column, field in enumerate(TALLY_FIELDS)
    }
    return Summary(
        outcomes, first_game.repeat(played) + within, shift.repeat(played), tallies, int(stopped.sum())
    )


def first_shares(places: bytes | bytearray, seats: int) -> Floats:
    """Return the share of each win that went to a table's first bot, from a match's places."""
    won = np.frombuffer(places, np.uint8).reshape(-1, seats) == 1
    shares: Floats = won[:, 0] / np.maximum(won.sum(axis=1), 1)
    return shares
