"""Record a whole game in little space.

These structs are stored. A turn, a forfeit or a record may gain fields, last and with a default. A tally may
not: results hold exactly its 13 counts.
"""

import msgspec

from referee.rules.events import ForfeitReason

_SHORT_KEYS = {"cards": "c", "caller": "x", "count": "n", "rank": "r", "drawn": "d"}


class Turn(msgspec.Struct, omit_defaults=True, rename=_SHORT_KEYS, gc=False):
    """A `Turn` is one play, with its cards packed. It has a `count` or `rank` only if that was unusual."""

    cards: bytes
    caller: int | None = None
    count: int | None = None
    rank: str | None = None
    drawn: bytes = b""


class Forfeit(msgspec.Struct, array_like=True):
    """A `Forfeit` came after `turns` plays. `calling` says that the last of them was still open to a call."""

    seat: int
    reason: ForfeitReason
    turns: int
    calling: bool


class GameRecord(msgspec.Struct, array_like=True):
    hands: list[bytes]
    first: int
    turns: list[Turn]
    places: list[int]
    forfeits: list[Forfeit] = []
    # The game was stopped by `max_turns`.
    stopped: bool = False


class Tally(msgspec.Struct, array_like=True, gc=False):
    """A `Tally` counts what one bot did. A stand-in's moves do not count, and a foul is not a play."""

    plays: int = 0
    lies: int = 0
    # Lies told while holding the required rank.
    chosen_lies: int = 0
    caught: int = 0
    asked: int = 0
    calls: int = 0
    right_calls: int = 0
    fouls: int = 0
    timeout: int = 0
    crash: int = 0
    protocol: int = 0
    illegal: int = 0
    memory: int = 0

    def forfeits(self) -> int:
        return self.timeout + self.crash + self.protocol + self.illegal + self.memory

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(int.__add__, msgspec.structs.astuple(self), msgspec.structs.astuple(other)))
