"""Tracks every card, learns each opponent's habits, plans along the rank cycle and weighs it all.

`memory` follows the game with the help of `table`, `belief` and `habits`. For each decision `options` lists
the sensible plays, `outlook` sizes up the race, `features` describes both, and a `network` trained by
playing scores them. `choices` has the last word.
"""

import json
import sys
from collections import defaultdict
from typing import Any

from choices import Luck, choose_call, choose_play
from habits import Habits
from memory import Memory
from network import Network
from table import RANKS, count_ranks

NETWORK = Network()


class Bot:
    memory: Memory
    luck: Luck

    def __init__(self) -> None:
        self.habits: defaultdict[str, Habits] = defaultdict(Habits)

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        match message.get("type"):
            case "game_start":
                self.luck = Luck(message["seed"])
                self.memory = Memory(message, [self.habits[alias] for alias in message["players"]])
            case "play":
                self.memory.watch(message["events"], count_ranks(message["hand"]))
                return {"id": message["id"], **self.play(message)}
            case "challenge":
                self.memory.watch(message["events"], count_ranks(message["hand"]))
                return {"id": message["id"], "call": self.calls(message)}
            case "game_end":
                self.memory.watch(message["events"], self.memory.hand)
        return {"id": message["id"]} if "id" in message else None

    def play(self, request: dict[str, Any]) -> dict[str, Any]:
        memory = self.memory
        memory.begin_turn(memory.seat, RANKS.index(request["rank"]))
        chosen = choose_play(memory, request["turns_left"], NETWORK, self.luck)
        memory.put_down(chosen.cards)
        cards = []
        for rank, count in zip(RANKS, chosen.cards, strict=True):
            cards += [card for card in request["hand"] if card[0] == rank][:count]
        return {"cards": cards, "count": chosen.announced}

    def calls(self, request: dict[str, Any]) -> bool:
        last, noticed = request["last"], bool(request.get("noticed"))
        return choose_call(self.memory, last, noticed, request["turns_left"], NETWORK, self.luck)


if __name__ == "__main__":
    bot = Bot()
    for line in sys.stdin:
        if (reply := bot.handle(json.loads(line))) is not None:
            print(json.dumps(reply), flush=True)
