"""Define the interface of whoever sits in a seat."""

from typing import Protocol

from referee.protocol.messages import Challenge, Notice, Play, Reply


class Player(Protocol):
    """A `Player` is whoever sits in a seat.

    Messages share lists with the game, so use them at once, or copy them.
    """

    @property
    def next_id(self) -> int:
        """This is the id of the next request."""

    @property
    def time_ms(self) -> int:
        """This is the time allowed for the next request."""

    def tell(self, message: Notice) -> None: ...

    def ask(self, request: Play | Challenge) -> Reply:
        """Return the reply, or raise `BotFault` to forfeit."""
