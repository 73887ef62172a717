"""Plays one game: carries the dealer's messages to whoever sits in each seat, and their answers back."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import msgspec

from referee.protocol.dealer import Dealer
from referee.protocol.faults import BotFault
from referee.protocol.messages import Challenge, Notice, Play, Reply, TimeLimits
from referee.rules.game import IllegalPlay


class Player(Protocol):
    """Whoever sits in a seat. Messages share lists with the game: use them at once, or copy them."""

    # The id and the time allowed for the next request.
    next_id: int
    time_ms: int

    def tell(self, message: Notice) -> None: ...

    def ask(self, request: Play | Challenge) -> Reply:
        """Raises `BotFault` to forfeit."""


def play_game(
    dealer: Dealer, players: Mapping[int, Player], names: list[str], seeds: Sequence[int], limits: TimeLimits
) -> dict[int, BotFault]:
    """Play to the end, and return the faults by seat. `players` need not have the absent seats."""
    for seat in dealer.seated():
        players[seat].tell(dealer.opening(seat, names, seeds[seat], limits))
    faults = play_turns(dealer, players)
    for seat in dealer.seated():
        players[seat].tell(dealer.closing(seat))
    return faults


def play_turns(dealer: Dealer, players: Mapping[int, Player]) -> dict[int, BotFault]:
    """Until the game is over, or a seat that is not among `players` must answer."""
    faults: dict[int, BotFault] = {}
    while (asked := dealer.seat) is not None and asked in players:
        player = players[asked]
        request = dealer.request(player.next_id, player.time_ms)
        try:
            reply = player.ask(request)
            dealer.answer(asked, reply)
        except (BotFault, IllegalPlay) as error:
            faults[asked] = error if isinstance(error, BotFault) else _illegal(error, request, reply)
            dealer.forfeit(asked, faults[asked].reason)
    return faults


def _illegal(error: IllegalPlay, request: Play | Challenge, reply: Reply) -> BotFault:
    hint = 'Play at least one card, taken from "hand" in the request. There is no passing: lie if you must.'
    return BotFault("illegal", str(error), hint, msgspec.json.encode(request), msgspec.json.encode(reply))
