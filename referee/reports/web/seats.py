"""Sum up each bot's results by how far it sat from the opener."""

import msgspec
import numpy as np

from referee.analysis.outcomes import Ints, Summary
from referee.results.codecs import Damaged
from referee.results.reader import StoredResults
from referee.rules.seating import order_cycle, seating


class SeatResult(msgspec.Struct):
    games: int
    wins: float
    place_sum: float

    @property
    def win_share(self) -> float | None:
        return self.wins / self.games if self.games else None

    @property
    def mean_place(self) -> float | None:
        return self.place_sum / self.games if self.games else None


def results_by_seat(results: StoredResults, summary: Summary) -> list[list[SeatResult]]:
    """Return the results by bot, as numbered in `Outcomes`, and then by seats after the opener."""
    outcomes, size = summary.outcomes, results.setup.table_size
    orders = len(order_cycle(size))
    seat_of = np.argsort([[seating(size, deal, shift) for shift in range(size)] for deal in range(orders)])
    seats = seat_of[outcomes.deal % orders, summary.shift]
    after_opener = (seats - _openers(results, summary.numbers)[:, None]) % size
    cells = (outcomes.tables[outcomes.table] * size + after_opener).ravel()
    games, wins, places = (
        np.bincount(cells, weights, outcomes.bots * size).reshape(-1, size).tolist()
        for weights in (None, outcomes.win_shares().ravel(), outcomes.places.ravel())
    )
    return [list(map(SeatResult, *columns)) for columns in zip(games, wins, places, strict=True)]


def _openers(results: StoredResults, numbers: Ints) -> Ints:
    """Return the opening seat of each of these games."""
    if not len(numbers):
        return numbers
    rows = results.openers(like=results.game(int(numbers[0])))
    stored = np.fromiter(rows, [("number", np.int64), ("opener", np.int64)])
    found = stored[np.searchsorted(stored["number"], numbers).clip(max=len(stored) - 1)]
    openers: Ints = found["opener"]
    wrong = (found["number"] != numbers) | (openers < 0) | (openers >= results.setup.table_size)
    if wrong.any():
        raise Damaged(f"game {numbers[wrong][0]} is missing or cannot be read")
    return openers
