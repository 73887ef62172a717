"""Work out the geometry of the charts. Templates draw them as SVG, in percent so that text keeps its size."""

import math
from collections.abc import Iterable, Sequence

import msgspec

from referee.analysis.elo import MEAN_ELO
from referee.analysis.standings import Row, Standings

SHADES = 9
# Beyond these, figures no longer fit in the cells, and cells no longer fit on a screen.
HEAT_TABLE_BOTS = 16
HEAT_PICTURE_BOTS = 300
LISTED_OPPONENTS = 250


class Axis(msgspec.Struct):
    low: float
    high: float
    ticks: list[float]

    def at(self, value: float) -> float:
        """Return how far along the axis `value` lies, in percent."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


def axis_over(values: Sequence[float], least_span: float, most_ticks: int) -> Axis:
    """Return an axis that covers `values`, with round ticks and a little room at each end."""
    span = max(max(values) - min(values), least_span)
    middle = (max(values) + min(values)) / 2
    low, high = middle - 0.56 * span, middle + 0.56 * span
    power = 10.0 ** math.floor(math.log10((high - low) / most_ticks))
    step = next(power * times for times in (1, 2, 5, 10) if (high - low) / (power * times) <= most_ticks)
    return Axis(low, high, [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)])


def elo_axis(rows: Sequence[Row]) -> Axis:
    """Return an axis for the rated bots. An unrated bot's vast interval would flatten all the others."""
    ends = [end for row in rows if row.rated for end in (row.elo_low, row.elo_high)]
    return axis_over([MEAN_ELO, *ends], 20, 5)


def share_axis(shares: Iterable[float | None]) -> Axis:
    axis = axis_over([share for share in shares if share is not None] or [0, 1], 0.1, 6)
    axis.ticks = [tick for tick in axis.ticks if 0 <= tick <= 1]
    return axis


def shade(share: float) -> int:
    return min(int(share * SHADES), SHADES - 1)


class Meeting(msgspec.Struct):
    opponent: Row
    games: int
    ahead: float

    @property
    def share(self) -> float | None:
        return self.ahead / self.games if self.games else None


def meetings(standings: Standings, row: Row, top: int | None = None) -> list[Meeting]:
    """Return the bot's record against each of the `top` bots, in order of rank."""
    ahead, together = (matrix[row.index, :top].tolist() for matrix in standings.head_to_head)
    return list(map(Meeting, standings.rows, map(int, together), ahead))


def opponents_met(standings: Standings, row: Row) -> tuple[list[Meeting], int]:
    """Return the opponents that the bot met most, in order of rank, and how many more there are."""
    met = sorted((m for m in meetings(standings, row) if m.games), key=lambda meeting: -meeting.games)
    listed = sorted(met[:LISTED_OPPONENTS], key=lambda meeting: meeting.opponent.index)
    return listed, len(met) - len(listed)


class HeatPicture(msgspec.Struct):
    size: int
    # By shade: an SVG path that strokes its cells.
    paths: list[str]
    # By rank and rank, for the pointer's read-out; -1 where two never met.
    percents: list[list[int]]


def heat_picture(standings: Standings) -> HeatPicture:
    rows = standings.rows[:HEAT_PICTURE_BOTS]
    shares = [[meeting.share for meeting in meetings(standings, row, len(rows))] for row in rows]
    strokes: list[list[str]] = [[] for _ in range(SHADES)]
    for y, line in enumerate(shares):
        for x, share in enumerate(line):
            if share is not None:
                strokes[shade(share)].append(f"M{x} {y}h1")
    percents = [[-1 if share is None else round(100 * share) for share in line] for line in shares]
    return HeatPicture(len(rows), ["".join(cells) for cells in strokes], percents)
