"""Provide the players of `referee check`: built-in opponents, and a wrapper around the bot under test."""

import random
import time
from typing import Any

import msgspec

from referee.protocol.faults import BotFault
from referee.protocol.messages import Challenge, ChallengeReply, GameStart, Notice, Play, PlayReply, Reply
from referee.rules.cards import RANK_SPELLINGS
from referee.runtime.connection import Connection

_UNKNOWN_VALUE = {
    "note": 'a "quoted" }, \\ é 龍',
    "id": 7,
    "type": "play",
    "list": [1.5e3, None, {"hand": []}],
}


class CheckOpponent:
    """A `CheckOpponent` lies, calls and fouls now and then, so that the bot hears every kind of event."""

    next_id = 0
    time_ms = 0

    def __init__(self, chance: random.Random, forfeits: bool, may_hide: bool) -> None:
        self._chance = chance
        self._forfeits = forfeits
        self._may_hide = may_hide

    def tell(self, message: Notice) -> None:
        pass

    def ask(self, request: Play | Challenge) -> Reply:
        if self._forfeits:
            raise BotFault("crash", "left the table")
        roll = self._chance.random()
        if isinstance(request, Challenge):
            return ChallengeReply(request.id, request.last or roll < 0.08)
        cards = [card for card in request.hand if card[0] == request.rank] or request.hand[-2:]
        count = None
        if roll < 0.05:
            count = len(cards) + 1
        elif self._may_hide and roll < 0.5:
            count = 1
        return PlayReply(request.id, cards, count=count)


class CheckedBot:
    """A `CheckedBot` times the bot under test, refuses its fouls, and may send it things it cannot know."""

    def __init__(self, bot: Connection, seconds: list[float], honest_count: bool) -> None:
        self.bot = bot
        self.sends_unknowns = False
        self.next_id, self.time_ms = bot.next_id, bot.time_ms
        self._seconds = seconds
        self._honest_count = honest_count

    def skip_to_id(self, number: int) -> None:
        self.next_id = self.bot.next_id = number

    def tell(self, message: Notice) -> None:
        if self.sends_unknowns and isinstance(message, GameStart):
            self.bot.tell(_extended(message, "weather", {}))
        self.bot.tell(self._with_unknowns(message))
        self.time_ms = self.bot.time_ms

    def ask(self, request: Play | Challenge) -> Reply:
        started = time.monotonic()
        self.bot.charged = None
        reply = self.bot.ask(self._with_unknowns(request))
        self._seconds.append(self.bot.charged or time.monotonic() - started)
        self.next_id, self.time_ms = self.bot.next_id, self.bot.time_ms
        if isinstance(request, Play) and isinstance(reply, PlayReply):
            self._refuse_foul(request, reply)
        return reply

    def _refuse_foul(self, request: Play, reply: PlayReply) -> None:
        size = len(reply.cards)
        if reply.rank is not None and RANK_SPELLINGS.get(reply.rank) != request.rank:
            wrong, fix = "rank", "A lie is told with the cards: always announce the required rank"
        elif (
            reply.count is not None
            and size
            and not (size if self._honest_count else 1) <= reply.count <= size
        ):
            wrong, fix = "count", "Announce as many cards as you put down"
        else:
            return
        sent, received = msgspec.json.encode(request), msgspec.json.encode(reply)
        problem = f"announced the wrong {wrong}, which is a foul and costs it the pile"
        raise BotFault("illegal", problem, f'{fix}, or leave "{wrong}" out.', sent, received)

    def _with_unknowns(self, message: Any) -> Any:
        if not self.sends_unknowns:
            return message
        fields = msgspec.to_builtins(message)
        if "events" in fields:
            known = [event | {"mood": "calm"} for event in fields["events"]]
            fields["events"] = [{"type": "sneezed", "loudly": True}, *known]
        return _extended(message, fields.pop("type"), fields)


def _extended(message: msgspec.Struct, kind: str, fields: dict[str, Any]) -> Any:
    fields = fields | {"added_later": _UNKNOWN_VALUE}
    answered_by = {"reply_type": getattr(message, "reply_type", None)}
    return msgspec.defstruct(type(message).__name__, list(fields), tag=kind, namespace=answered_by)(**fields)
