"""Turn one seat's messages into observations, and actions into its replies.

Training and exported bots share this one file, so it imports only numpy and the standard library.
Ranks count from the required one, and seats from this one, so a policy fits any turn, seat and variant.
"""

import itertools
import operator
import random
import struct
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Message = dict[str, Any]
Observation = dict[str, NDArray[Any]]

RANKS = "A23456789TJQK"
# Action n below 13 adds a card of the rank that is required n turns from now.
DONE, PASS, CALL, HIDE = range(13, 17)
ACTIONS = 17

_SEATS = 10
_MOST_CARDS = 208
# Large counts are divided by this, which keeps a network's inputs small and loses no precision.
_SCALE = 16
_MOST = _MOST_CARDS / _SCALE
# In order: each field's length and highest value. None is ever negative.
_LAYOUT = {
    "hand": (13, 16),
    "chosen": (13, 16),
    "own_pile": (13, 16),
    "claimed": (13, _MOST),
    "playing": (1, 1),
    "hiding": (1, 1),
    "calling": (1, 1),
    "count": (1, _MOST_CARDS),
    "last": (1, 1),
    "noticed": (1, 1),
    "impossible": (1, 1),
    "seen_with_player": (1, 16),
    "seen_with_others": (1, 16),
    "pile": (1, _MOST),
    "turns_left": (1, 1),
    "decks": (1, 4),
    "play_on": (1, 1),
    "draw_pile": (1, 1),
    "honest_count": (1, 1),
    "notice": (1, 1),
    "in_game": (_SEATS, 1),
    "player": (_SEATS, 1),
    "cards": (_SEATS, _MOST),
    "lies": (_SEATS, _MOST),
    "truths": (_SEATS, _MOST),
    "calls": (_SEATS, _MOST),
}
_ENDS = itertools.accumulate(size for size, _ in _LAYOUT.values())
FIELDS = {name: slice(end - size, end) for (name, (size, _)), end in zip(_LAYOUT.items(), _ENDS, strict=True)}
HIGHEST = np.array([high for size, high in _LAYOUT.values() for _ in range(size)], np.float32)

_CHOSEN, _OWN_PILE, _CLAIMED, _PLAYING, _HIDING, _CALLING, _PILE = (
    FIELDS[name].start for name in ("chosen", "own_pile", "claimed", "playing", "hiding", "calling", "pile")
)
_IN_GAME, _PLAYER, _CARDS, _LIES, _TRUTHS, _CALLS = (
    FIELDS[name].start for name in ("in_game", "player", "cards", "lies", "truths", "calls")
)
_write_ranks, _write_claim = struct.Struct("13f").pack_into, struct.Struct("7f").pack_into
_RANK_NUMBERS = {rank: number for number, rank in enumerate(RANKS)}
_RANKS_FROM = [RANKS[number:] + RANKS[:number] for number in range(13)]
_ZEROS = array("f", bytes(HIGHEST.nbytes))
_NO_ACTIONS = bytearray(ACTIONS)
_PASS_OR_CALL = bytearray(action in (PASS, CALL) for action in range(ACTIONS))
_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)


class Encoder:
    """An `Encoder` follows one seat's game.

    Let it `hear` every message. After a request, call `observe` and `act` in turn until there is a reply.

    This is the hot path of training. So the numbers are kept in plain arrays, whose items are several times
    quicker to set than numpy's, and each event changes only what it must.
    """

    def __init__(self) -> None:
        self.request: Message = {}
        # What lasts from one request to the next, and that with the latest request written over it.
        self._lasting, self._values = _ZEROS[:], _ZEROS[:]
        self._mask = _NO_ACTIONS
        # The play that is being built. `_announced` is 0 until cards are hidden.
        self._unchosen = ""
        self._chosen: list[str] = []
        self._announced = 0

    def hear(self, message: Message) -> None:
        kind = message.get("type")
        if kind == "game_start":
            self._start(message)
        elif kind == "play" or kind == "challenge":
            for event in message["events"]:
                self._note(event)
            self._describe(message, kind == "play")

    def observe(self) -> Observation:
        """Return the observation at the seat's latest request. Between requests, no action is allowed."""
        return {
            "observation": np.frombuffer(self._values[:], _FLOAT),
            "action_mask": np.frombuffer(self._mask[:], _BYTE),
        }

    def act(self, action: int) -> Message | None:
        """Take the action, and return the reply, or None while the play is still being built.

        An action that the mask forbids is replaced by DONE if that is allowed, or else by the first allowed
        one.
        """
        mask, values = self._mask, self._values
        if not mask[action]:
            action = DONE if mask[DONE] else mask.index(1)
        if action < DONE:
            before, rank, after = self._unchosen.partition(self._ranks[action])
            self._chosen.append(rank + after[0])
            self._unchosen = before + after[1:]
            values[action] -= 1
            values[_CHOSEN + action] += 1
            mask[action], mask[DONE] = values[action] > 0, 1
            if self._may_hide:
                mask[HIDE] = bool(self._unchosen and not self._announced)
            return None
        if action == HIDE:
            self._announced = len(self._chosen)
            values[_HIDING], mask[HIDE] = 1, 0
            return None
        values[_PLAYING] = values[_CALLING] = 0
        self._mask = _NO_ACTIONS
        if action != DONE:
            return {"id": self.request["id"], "call": action == CALL}
        self._own_pile += self._chosen
        reply = {"id": self.request["id"], "cards": self._chosen}
        return reply | {"count": self._announced} if self._announced else reply

    def _start(self, message: Message) -> None:
        rules, seats = message["rules"], len(message["hand_sizes"])
        self._seat, self._max_turns = message["seat"], rules["max_turns"]
        self._may_hide, self._of_a_rank = not rules["honest_count"], 4 * rules["decks"]
        self._slots = [(seat - self._seat) % seats for seat in range(seats)]
        # The cards that this seat has put on the pile, and by rank how many have been announced there.
        self._own_pile: list[str] = []
        self._claimed: dict[int, int] = {}
        # By seat: the ranks of the cards that were seen to go into its hand, less those announced since.
        self._seen = [""] * seats
        self._seen_with_player = 0
        # By seat. These follow the announcements, for when the true sizes are secret.
        dealt = len(message["hand"]) * seats if rules["draw_pile"] else 52 * rules["decks"]
        self._sizes = [len(range(seat, dealt, seats)) for seat in range(seats)]
        self._lasting = _ZEROS[:]
        for name in ("decks", "play_on", "draw_pile", "honest_count", "notice"):
            self._lasting[FIELDS[name].start] = rules[name]
        for slot in self._slots:
            self._lasting[_IN_GAME + slot] = 1
        self._describe(message | {"rank": "A", "pile": 0, "turns_left": self._max_turns}, playing=True)
        self._values[_PLAYING], self._mask = 0, _NO_ACTIONS

    def _note(self, event: Message) -> None:
        kind = event["type"]
        if kind == "played":
            player, rank, count = event["player"], event["rank"], event["count"]
            self._sizes[player] -= count
            number = _RANK_NUMBERS[rank]
            self._claimed[number] = self._claimed.get(number, 0) + count
            self._seen_with_player = self._seen[player].count(rank)
            self._seen[player] = self._seen[player].replace(rank, "", count)
        elif kind == "called":
            self._count((_LIES if event["lie"] else _TRUTHS) + self._slots[event["player"]])
            self._count(_CALLS + self._slots[event["caller"]])
            self._pile_taken(event, event["taker"])
        elif kind == "foul":
            self._sizes[event["player"]] -= len(event["cards"])
            self._pile_taken(event, event["player"])
        elif kind == "out":
            self._lasting[_IN_GAME + self._slots[event["player"]]] = self._sizes[event["player"]] = 0

    def _count(self, index: int) -> None:
        if self._lasting[index] < _MOST:
            self._lasting[index] += 1 / _SCALE

    def _pile_taken(self, event: Message, taker: int) -> None:
        self._sizes[taker] += event["taken"]
        if event["player"] != self._seat:
            self._own_pile += event["cards"]
        if taker != self._seat and not event["drew"]:
            # Lies get rid of cards unannounced, so only the latest are kept.
            seen = self._seen[taker] + "".join(self._own_pile)[::2]
            self._seen[taker] = seen[-13 * self._of_a_rank :]
        self._own_pile, self._claimed = [], {}

    def _describe(self, request: Message, playing: bool) -> None:
        self.request, self._values = request, self._lasting[:]
        values, rank, sizes = self._values, request["rank"], request["hand_sizes"]
        required = _RANK_NUMBERS[rank]
        # No suit shares a letter with a rank.
        self._ranks, cards = _RANKS_FROM[required], "".join(request["hand"])
        hand = [*map(cards.count, self._ranks)]
        _write_ranks(values, 0, *hand)
        for card in self._own_pile:
            values[_OWN_PILE + (_RANK_NUMBERS[card[0]] - required) % 13] += 1
        for number, count in self._claimed.items():
            values[_CLAIMED + (number - required) % 13] = count / _SCALE
        values[_PILE], values[_PILE + 1] = request["pile"] / _SCALE, request["turns_left"] / self._max_turns
        if self._may_hide:
            self._sizes[self._seat] = sizes[self._seat]
            sizes = [min(max(size, 0), _MOST_CARDS) for size in self._sizes]
        for seat, slot in enumerate(self._slots):
            values[_CARDS + slot] = sizes[seat] / _SCALE
        if playing:
            self._unchosen, self._chosen, self._announced = cards, [], 0
            self._mask = bytearray([*map(bool, hand), 0, 0, 0, 0])
            values[_PLAYING] = values[_PLAYER] = 1
            return
        self._mask, player, count, most = _PASS_OR_CALL, request["player"], request["count"], self._of_a_rank
        values[_PLAYER + self._slots[player]] = 1
        elsewhere = "".join(self._seen).count(rank) - self._seen[player].count(rank)
        # The fields from "calling" to "seen_with_others".
        _write_claim(
            values, _CALLING * values.itemsize, 1, count, request["last"], request.get("noticed") or 0,
            count + hand[0] + values[_OWN_PILE] > most,
            min(self._seen_with_player, most), min(elsewhere, most),
        )  # fmt: skip


def action_of(value: Any) -> int:
    """Return the action as an int. It may be given as a numpy integer, or as an array or a tensor of one."""
    try:
        action = operator.index(value.item() if type(value) is np.ndarray else value)
    except (TypeError, ValueError):
        action = -1
    if not 0 <= action < ACTIONS:
        raise ValueError(f"{value!r} is no action. Give a whole number from 0 to {ACTIONS - 1}.")
    return action


class PolicyBot:
    """A `PolicyBot` answers messages by `policy`, which gives an action or a score for each action."""

    def __init__(self, policy: Callable[[Observation], Any], owns_process: bool = False) -> None:
        self.policy = policy
        self.__name__ = getattr(policy, "__name__", "policy")
        self._owns_process = owns_process
        # By seat, so that one bot can take several.
        self._encoders = [Encoder() for _ in range(_SEATS)]

    def __call__(self, message: Message) -> Message | None:
        kind = message.get("type")
        if kind not in ("game_start", "play", "challenge"):
            return {"id": message["id"]} if "id" in message else None
        encoder = self._encoders[message["seat"]]
        encoder.hear(message)
        if kind == "game_start":
            if self._owns_process:
                random.seed(message["seed"])
                np.random.seed(message["seed"])
            return None
        while (reply := encoder.act(self._choose(encoder))) is None:
            pass
        return reply

    def _choose(self, encoder: Encoder) -> int:
        answer = self.policy(encoder.observe())
        if np.size(answer) == ACTIONS:
            return int(np.where(encoder.observe()["action_mask"], np.ravel(answer), -np.inf).argmax())
        return action_of(answer)
