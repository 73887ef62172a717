"""Seat a bot with one of its habits mended."""

import msgspec

from referee.match.player import Player
from referee.protocol.habits import Habit, mended
from referee.protocol.knowledge import Knowledge
from referee.protocol.messages import Challenge, ChallengeReply, GameStart, Notice, Play, PlayReply, Reply
from referee.rules.game import IllegalPlay, take_cards


class MendedPlayer:
    """A `MendedPlayer` passes on a player's moves, and replaces those that show the habit.

    The player is not told. It sees the mended move only in its next hand and in the events.
    """

    _knows: Knowledge

    def __init__(self, player: Player, habit: Habit) -> None:
        self._player, self._habit = player, habit

    @property
    def next_id(self) -> int:
        return self._player.next_id

    @property
    def time_ms(self) -> int:
        return self._player.time_ms

    def tell(self, message: Notice) -> None:
        if isinstance(message, GameStart):
            self._knows = Knowledge(message)
        self._player.tell(message)

    def ask(self, request: Play | Challenge) -> Reply:
        move = self._player.ask(request)
        assert isinstance(move, PlayReply | ChallengeReply)
        self._knows.hear(request.events)
        if isinstance(move, PlayReply):
            try:
                move = msgspec.structs.replace(move, cards=take_cards(request.hand.copy(), move.cards))
            except IllegalPlay:
                return move
        move = mended(self._habit, self._knows, request, move) or move
        if isinstance(move, PlayReply):
            self._knows.put_down(move.cards)
        return move
