"""Plays one game: asks each seat in turn and hands the answers to the rules."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import msgspec

from referee.bots.faults import BotFault
from referee.protocol.framing import CHALLENGE_REPLY, PLAY_REPLY, R
from referee.protocol.messages import Challenge, GameEnd, GameStart, Notice, Play, Request, TimeLimits
from referee.rules.game import Game, IllegalPlay
from referee.rules.view import View, stand_in_play


class Player(Protocol):
    """Whoever sits in a seat. Messages share lists with the game: use them at once, or copy them."""

    # The id and the time allowed for the next request.
    next_id: int
    time_ms: int

    def tell(self, message: Notice) -> None: ...

    def ask(self, request: Request, decoder: msgspec.json.Decoder[R]) -> R:
        """Raises `BotFault` to forfeit."""


def play_game(
    game: Game, players: Mapping[int, Player], names: list[str], seeds: Sequence[int], limits: TimeLimits
) -> dict[int, BotFault]:
    """Play `game` to its end, and return the faults by seat. `players` lacks seats already forfeited.

    This is the hot loop: requests are built in line and positionally, but only from a seat's view.
    """
    views, forfeited = game.views, game.forfeited
    public = game.public
    events = public.events
    told = [0] * len(views)
    faults: dict[int, BotFault] = {}
    for seat, player in players.items():
        player.tell(_game_start(views[seat], game, names, seeds[seat], limits))

    while not game.over:
        seat = public.player
        view = views[seat]
        if seat in forfeited:
            game.play(stand_in_play(view))
        else:
            player = players[seat]
            request = Play(
                player.next_id, seat, public.rank, view.hand, view.hand_sizes, public.pile,
                public.turns_left, player.time_ms, events[told[seat] :],
            )  # fmt: skip
            told[seat] = len(events)
            try:
                reply = player.ask(request, PLAY_REPLY)
                if not game.play(reply.cards, reply.rank, reply.count):
                    continue
            except (BotFault, IllegalPlay) as error:
                fault = error if isinstance(error, BotFault) else _illegal(error, request, reply)
                faults[seat] = fault
                game.forfeit(seat, fault.reason)
                continue

        caller = None
        for other in game.callers[seat]:
            player, view = players[other], views[other]
            challenge = Challenge(
                player.next_id, other, seat, public.rank, public.count, public.last, view.hand,
                view.hand_sizes, public.pile, public.turns_left, player.time_ms, events[told[other] :],
                view.noticed,
            )  # fmt: skip
            told[other] = len(events)
            try:
                if player.ask(challenge, CHALLENGE_REPLY).call:
                    caller = other
                    break
            except BotFault as error:
                faults[other] = error
                game.forfeit(other, error.reason)
                if game.over:
                    break
        if not game.over:
            game.settle(caller)

    places = game.places()
    for seat, player in players.items():
        if seat not in forfeited:
            player.tell(GameEnd(places, events[told[seat] :]))
    return faults


def _game_start(view: View, game: Game, names: list[str], seed: int, limits: TimeLimits) -> GameStart:
    return GameStart(
        view.seat, names, view.public.player, view.hand, view.hand_sizes, seed, game.rules, limits
    )


def _illegal(error: IllegalPlay, request: Play, reply: msgspec.Struct) -> BotFault:
    hint = 'Play at least one card, taken from "hand" in the request. There is no passing: lie if you must.'
    return BotFault("illegal", str(error), hint, msgspec.json.encode(request), msgspec.json.encode(reply))
