"""Define what happens in public. Every seat is told every event, so no event may hold a secret.

`referee schema` prints the docstrings of these classes.
"""

from typing import Literal, TypeAlias, get_args

import msgspec

from referee.rules.cards import Card

ForfeitReason: TypeAlias = Literal["timeout", "crash", "protocol", "illegal", "memory"]
FORFEIT_REASONS: tuple[ForfeitReason, ...] = get_args(ForfeitReason)
FoulReason: TypeAlias = Literal["rank", "count"]


class Played(msgspec.Struct, tag="played", gc=False):
    """A player put cards face down and announced them."""

    player: int
    rank: str
    count: int


class Called(msgspec.Struct, tag="called", gc=False):
    """A play was called and turned over."""

    player: int
    caller: int
    cards: list[Card]
    lie: bool
    taker: int
    taken: int
    drew: bool


class Foul(msgspec.Struct, tag="foul", gc=False):
    """A player announced the wrong rank or count, and took the pile."""

    player: int
    reason: FoulReason
    cards: list[Card]
    taken: int
    drew: bool


class Forfeited(msgspec.Struct, tag="forfeit", gc=False):
    """A bot forfeited; a stand-in finishes its seat."""

    player: int
    reason: ForfeitReason


class Out(msgspec.Struct, tag="out", gc=False):
    """A seat has no cards left and is skipped from now on."""

    player: int


Event: TypeAlias = Played | Called | Foul | Forfeited | Out
