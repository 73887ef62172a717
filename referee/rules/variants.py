"""Define the settings that choose a variant of the game."""

from typing import Annotated

import msgspec
from msgspec import Meta

MIN_SEATS = 2
MAX_SEATS = 10


class Rules(msgspec.Struct, frozen=True):
    """The rules in force. `draw_pile` is true exactly when there are two seats."""

    decks: Annotated[int, Meta(ge=1, le=4)] = 1
    max_turns: Annotated[int, Meta(ge=1, le=100_000)] = 1000
    play_on: bool = False
    honest_count: bool = True
    notice: Annotated[float, Meta(ge=0, le=1)] = 0.25
    draw_pile: bool = False

    def for_seats(self, seats: int) -> "Rules":
        """Return these rules for a table of `seats`. Two players always use two decks and a draw pile."""
        return msgspec.structs.replace(self, decks=2, draw_pile=True) if seats == 2 else self
