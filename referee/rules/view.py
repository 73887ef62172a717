"""Define what one seat may see. Messages to bots are made from these types and never from `Game`."""

import msgspec

from referee.rules.cards import Card
from referee.rules.events import Event


class Public(msgspec.Struct):
    """A `Public` holds what every seat knows. `count` and `last` describe the play that is open to a call."""

    player: int
    rank: str
    turns_left: int
    pile: int = 0
    count: int = 0
    last: bool = False
    events: list[Event] = []


class View(msgspec.Struct):
    """A `View` holds what one seat knows. The game changes it in place, so copy what must not change."""

    seat: int
    hand: list[Card]
    hand_sizes: list[int | None]
    public: Public
    # None unless cards may be hidden.
    noticed: bool | None = None


def stand_in_play(view: View) -> list[Card]:
    """Return the cards that are played for a seat that has forfeited."""
    return [card for card in view.hand if card[0] == view.public.rank] or view.hand[:1]
