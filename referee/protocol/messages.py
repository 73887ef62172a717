"""Define the messages of protocol version 1.

Fields are sent in the order given here, and `referee schema` prints the docstrings of these classes.
"""

from typing import Any, ClassVar, TypeAlias

import msgspec

from referee.rules.cards import Card
from referee.rules.events import Event
from referee.rules.variants import Rules

PROTOCOL_VERSION = 1


class Reply(msgspec.Struct, gc=False):
    """The answer to hello."""

    id: int


class PlayReply(Reply, omit_defaults=True):
    """The cards put down. `rank` and `count` default to the required rank and the true count.

    `note` may say why.
    """

    cards: list[str]
    rank: str | None = None
    count: int | None = None
    note: str | None = None


class ChallengeReply(Reply, omit_defaults=True):
    """Whether to call. `note` may say why."""

    call: bool
    note: str | None = None


class AgentReply(Reply, omit_defaults=True):
    """An agent's reply to a play or a challenge, before its move has been checked."""

    cards: Any = None
    rank: Any = None
    count: Any = None
    call: Any = None
    note: Any = None
    usage: Any = None
    unavailable: Any = None


class Hello(msgspec.Struct, tag="hello"):
    """The first message to a new process. Reply with its id."""

    reply_type: ClassVar[type[Reply]] = Reply
    id: int = 0
    protocol: int = PROTOCOL_VERSION


class TimeLimits(msgspec.Struct, frozen=True):
    """Time for each decision, and a reserve for the whole game."""

    move_ms: int
    bank_ms: int


class GameStart(msgspec.Struct, tag="game_start"):
    """A game begins. Do not reply."""

    seat: int
    players: list[str]
    first: int
    hand: list[Card]
    hand_sizes: list[int | None]
    seed: int
    rules: Rules
    limits: TimeLimits


class Play(msgspec.Struct, tag="play", gc=False):
    """Your turn: put down at least one card."""

    reply_type: ClassVar[type[Reply]] = PlayReply
    id: int
    seat: int
    rank: str
    hand: list[Card]
    hand_sizes: list[int | None]
    pile: int
    turns_left: int
    time_ms: int
    events: list[Event]


class Challenge(msgspec.Struct, tag="challenge", omit_defaults=True, gc=False):
    """Another seat has played: call it or let it pass. `noticed` is sent only if cards may be hidden."""

    reply_type: ClassVar[type[Reply]] = ChallengeReply
    id: int
    seat: int
    player: int
    rank: str
    count: int
    last: bool
    hand: list[Card]
    hand_sizes: list[int | None]
    pile: int
    turns_left: int
    time_ms: int
    events: list[Event]
    noticed: bool | None = None


class GameEnd(msgspec.Struct, tag="game_end"):
    """The game is over. Do not reply; another game may follow."""

    places: list[int]
    events: list[Event]


Request: TypeAlias = Hello | Play | Challenge
Notice: TypeAlias = GameStart | GameEnd
