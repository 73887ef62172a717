"""The settings that choose a variant of the game."""

import msgspec

MIN_SEATS = 2
MAX_SEATS = 10
MAX_DECKS = 4
MAX_TURNS = 100_000


class Rules(msgspec.Struct, frozen=True):
    """The rules in force. `draw_pile` is true exactly when there are two seats."""

    decks: int = 1
    max_turns: int = 1000
    play_on: bool = False
    honest_count: bool = True
    notice: float = 0.25
    draw_pile: bool = False

    def for_seats(self, seats: int) -> "Rules":
        """These rules at a table of `seats`: two players always use two decks and a draw pile."""
        return msgspec.structs.replace(self, decks=2, draw_pile=True) if seats == 2 else self
