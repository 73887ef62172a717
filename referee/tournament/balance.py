"""Choose a sample of all possible tables in which bots meet about equally often."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from referee.cancelling import check_cancelled

Seats: TypeAlias = tuple[int, ...]
Floats: TypeAlias = npt.NDArray[np.float64]

_MOST_REPAIRS = 30_000
_CANDIDATE_TABLES = 64
_MOST_TRIES = 2000


class Draft:
    """A `Draft` holds distinct tables of bots numbered from 0, each in ascending order."""

    def __init__(
        self, bots: int, size: int, kept: Sequence[Seats], seed: int, apart: Sequence[tuple[int, int]] = ()
    ) -> None:
        """Start from the `kept` tables. No table gets both bots of a pair in `apart`."""
        self.tables: list[Seats] = []
        self._bots = bots
        self._size = size
        self._random = np.random.default_rng(seed)
        self._taken: set[Seats] = set()
        # The diagonal counts each bot's tables.
        self._met = np.zeros((bots, bots), dtype=np.int64)
        self._barred = np.zeros((bots, bots), dtype=bool)
        for first, second in apart:
            self._barred[first, second] = self._barred[second, first] = True
        self._has_bars = bool(apart)
        # Those that are to meet.
        self._pairs = ~np.eye(bots, dtype=bool) & ~self._barred
        self.tables += kept
        self._taken.update(kept)
        seats = np.array(kept, dtype=np.int64).reshape(-1, size)
        np.add.at(self._met, (seats[:, :, None], seats[:, None, :]), 1)

    def meeting_range(self) -> tuple[int, int]:
        return int(self._met[self._pairs].min()), int(self._met[self._pairs].max())

    def seat_each_bot(self, times: int) -> None:
        """Add tables until each bot is at `times` of them."""
        while self._met.diagonal().min() < times:
            if not self._add(self._fill([self._least_seated()], seated_weight=1000.0)):
                return

    def top_up_pairs(self, meetings: int) -> None:
        """Add tables until each pair meets at least `meetings` times."""
        short = np.where(self._pairs, meetings - self._met, 0).clip(0)
        owed = short.sum(axis=1)
        while owed.any():
            first = int(owed.argmax())
            second = int(short[first].argmax())
            table = self._fill([first, second], short=short)
            # Only the rows of this table change, and a large field has many others.
            seats = np.array(table or (first, second))
            short[seats[:, None], seats] = (
                (short[seats[:, None], seats] - 1).clip(0) if self._add(table) else 0
            )
            owed[seats] = short[seats].sum(axis=1)

    def balance_pairs(self, meetings: int, count: int) -> bool:
        """Make `count` tables, and tell whether each pair meets within one of `meetings`."""
        for _ in range(count):
            self._add(self._fill([self._least_seated()]))
        return bool(self.tables) and self._repair(meetings)

    def _least_seated(self) -> int:
        return int((self._met.diagonal() + self._random.random(self._bots)).argmin())

    def _fill(
        self, start: list[int], seated_weight: float = 0.3, short: npt.NDArray[np.int64] | None = None
    ) -> Seats | None:
        """Complete a table greedily, with more and more noise until it is a new one. There may be none."""
        noise = 0.25
        for _ in range(_MOST_TRIES):
            table = list(start)
            cost = seated_weight * self._met.diagonal() + noise * self._random.random(self._bots)
            for seat in range(self._size - 1):
                cost += self._met[table[seat]]
                if self._has_bars:
                    cost[self._barred[table[seat]]] = np.inf
                if short is not None:
                    cost -= 1000.0 * (short[table[seat]] > 0)
                if len(table) == seat + 1:
                    cost[table] = np.inf
                    table.append(int(cost.argmin()))
            if self._is_new(seats := tuple(sorted(table))):
                return seats
            noise = min(noise * 1.5, 1e9)
        return None

    def _is_new(self, table: Seats) -> bool:
        """Tell whether the table is both new and allowed."""
        if self._has_bars and (len(set(table)) < self._size or self._barred[np.ix_(table, table)].any()):
            return False
        return table not in self._taken

    def _add(self, table: Seats | None) -> bool:
        check_cancelled()
        if table is not None:
            self.tables.append(table)
            self._count(table, 1)
        return table is not None

    def _count(self, table: Seats, change: int) -> None:
        if change > 0:
            self._taken.add(table)
        else:
            self._taken.remove(table)
        seats = np.array(table)
        self._met[seats[:, None], seats] += change

    def _repair(self, meetings: int) -> bool:
        """Swap one bot of one table at a time until pairs are balanced.

        Pairs that stay wrong weigh more and more.
        """
        seats = np.array(self.tables)
        weight = np.ones(self._met.shape)
        for _ in range(_MOST_REPAIRS):
            check_cancelled()
            wrong = np.flatnonzero((np.abs(self._met - meetings) > 1) & self._pairs)
            if not len(wrong):
                return True
            a, b = divmod(int(self._random.choice(wrong)), self._bots)
            weight[a, b] = weight[b, a] = weight[a, b] + 1
            too_often = self._met[a, b] > meetings
            rows = np.flatnonzero(seats.ravel() == a) // self._size
            rows = rows[(seats[rows] == b).any(axis=1) == too_often]
            rows = self._random.permutation(rows)[:_CANDIDATE_TABLES]
            if not len(rows):
                continue
            tables = seats[rows]
            among = tables[:, :, None], tables[:, None, :]
            # By table and seat: the cost of that bot leaving. Then by newcomer: the cost of its joining.
            leave = (_step(self._met[among] - meetings, -1, weight[among]) * self._pairs[among]).sum(axis=2)
            if too_often:
                meet = _step(self._met[tables] - meetings, 1, weight[tables])
                cost = leave[:, :, None] + meet.sum(axis=1, keepdims=True) - meet
                cost[(tables != a) & (tables != b)] = np.inf
                np.put_along_axis(cost, tables[:, None, :], np.inf, axis=2)
            else:
                meet = _step(self._met[tables, b] - meetings, 1, weight[tables, b])
                cost = (leave + meet.sum(axis=1, keepdims=True) - meet)[:, :, None]
                cost[tables == a] = np.inf
            cost += 0.1 * self._random.random(cost.shape)
            while cost.min() < 0.5:
                row, seat, newcomer = np.unravel_index(cost.argmin(), cost.shape)
                cost[row, seat, newcomer] = np.inf
                changed = tables[row].copy()
                changed[seat] = newcomer if too_often else b
                if self._is_new(new := tuple(sorted(changed.tolist()))):
                    self._count(self.tables[rows[row]], -1)
                    self._count(new, 1)
                    self.tables[rows[row]] = new
                    seats[rows[row]] = new
                    break
        return False


def _step(excess: npt.NDArray[np.int64], change: int, weight: Floats) -> Floats:
    """Return how the cost of pairs rises if they meet `change` times more.

    They now meet `excess` times too often.
    """
    after = excess + change
    outside = (np.abs(after) - 1).clip(0) - (np.abs(excess) - 1).clip(0)
    rise: Floats = weight * outside + 0.25 * (after**2 - excess**2)
    return rise
