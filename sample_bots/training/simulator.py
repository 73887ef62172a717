"""Builds the C++ simulator in native/, and plays many tables at once in it."""

import ctypes
import functools
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sample_bots.training.pool import Lineup
from sample_bots.training.styles import Style

SOURCE = Path(__file__).parent / "native" / "library.cpp"
FAST = "-O3 -march=native -fno-math-errno -fno-trapping-math -fno-signed-zeros -fassociative-math"
MOST_SEATS = 10

# These repeat the structs of native/match.hpp and the bot's table.hpp.
RULES = np.dtype(
    [(name, "i4") for name in ("seats", "decks", "play_on", "hidden_cards", "max_turns")]
    + [("notice", "f8")],
    align=True,
)
LINEUP = np.dtype(
    [
        ("rules", RULES),
        ("match_games", "i4"),
        ("switch_games", "i4"),
        ("styles", "f4", (MOST_SEATS, len(Style._fields))),
        ("other_style", "f4", len(Style._fields)),
        *((name, "i4") for name in ("games", "given_up", "turns")),
        *((name, "f4", MOST_SEATS) for name in ("wins", "worth")),
    ],
    align=True,
)
DECISION = np.dtype(
    [(name, "i4") for name in ("network", "options", "lie", "choice", "next", "ended")] + [("worth", "f4")]
)


class Widths(NamedTuple):
    situation: int
    secret: int
    call: int
    play: int
    options: int


def address(array: np.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


@functools.cache
def library(flags: str = FAST) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "simulator.so")
        try:
            command = ["c++", "-std=c++17", "-shared", "-fPIC", *flags.split(), SOURCE, "-o", built]
            subprocess.run(command, check=True)
        except FileNotFoundError:
            sys.exit("The simulator needs a C++ compiler. Install g++ or clang, so that `c++` is on PATH.")
        loaded = ctypes.CDLL(str(built))
    loaded.open_hall.restype = loaded.open_twin.restype = ctypes.c_void_p
    loaded.widths = Widths(*(ctypes.c_int * len(Widths._fields)).in_dll(loaded, "WIDTHS"))
    return loaded


def packed(lineups: Sequence[Lineup]) -> np.ndarray:
    records = np.zeros(len(lineups), LINEUP)
    for record, lineup in zip(records, lineups, strict=True):
        seats = len(lineup.styles)
        record["rules"] = seats, *(getattr(lineup, name) for name in RULES.names[1:])
        record["styles"][:seats] = lineup.styles
        for name in "match_games", "switch_games", "other_style":
            record[name] = getattr(lineup, name)
    return records


def play_games(
    lineup: Lineup, weights: np.ndarray, games: int, seed: int, native: ctypes.CDLL | None = None
) -> np.void:
    """The totals of a lineup of scripts and champions. `weights` are from `weights.in_thousandths`."""
    records = packed([lineup])
    (native or library()).play_games(address(records), address(weights), games, seed)
    return records[0]


class Hall:
    """`tables` tables, each drawing its matches from `lineups`. A round is `steps` decisions at each."""

    def __init__(
        self, lineups: Sequence[Lineup], tables: int, steps: int, seed: int, native: ctypes.CDLL | None = None
    ) -> None:
        self.native = native or library()
        self.tables, self.steps = tables, steps
        self.lineups = packed(lineups)

        widths = self.native.widths
        self.decisions = np.zeros((steps, tables), DECISION)
        self.situations, self.secrets, self.calls = (
            np.zeros((steps, tables, width), "f4") for width in widths[:3]
        )
        self.plays = np.zeros((tables, widths.options, widths.play), "f4")
        buffers = self.decisions, self.situations, self.secrets, self.calls, self.plays
        self.buffers = (ctypes.c_void_p * len(buffers))(*map(address, buffers))
        self.hall = ctypes.c_void_p(self.native.open_hall(address(self.lineups), len(lineups), tables, seed))

    def __del__(self) -> None:
        self.native.close_hall(self.hall)

    def round(self) -> Iterator[int]:
        """Yields each step, for which the caller then fills in the decisions' choices."""
        for step in range(self.steps):
            self.native.ask(self.hall, self.buffers, step)
            yield step
            self.native.answer(self.hall, self.buffers, step)

    def take_results(self) -> np.ndarray:
        """The lineups with their totals since the last time."""
        results = self.lineups.copy()
        for total in "games", "given_up", "turns", "wins", "worth":
            self.lineups[total] = 0
        return results
