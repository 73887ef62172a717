"""Tracks every card, learns each opponent's habits, plans along the rank cycle and weighs it all.

`memory` follows the game with the help of `table`, `belief` and `habits`. For each decision `options` lists
the sensible plays, `outlook` sizes up the race, `features` describes both, and a `network` trained by
playing scores the choices.
"""

import json
import random
import sys
from collections import defaultdict
from math import exp
from typing import Any

from features import Features
from habits import Habits, logistic
from memory import Memory
from network import Network
from options import list_options
from table import RANKS, count_ranks

NETWORK = Network()
# Close choices are left to chance, which keeps us hard to read and breaks endless repetitions.
TEMPERATURE = 0.5


class Bot:
    memory: Memory

    def __init__(self) -> None:
        self.random = random.Random(0)
        self.habits: defaultdict[str, Habits] = defaultdict(Habits)

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        match message.get("type"):
            case "game_start":
                self.random.seed(message["seed"])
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
        options = list_options(memory.hand, memory.table)
        chosen = options[0]
        if len(options) > 1 and chosen.true_cards < sum(memory.hand):
            features = Features(memory)
            summary = NETWORK.sum_up(features.describe(request["turns_left"]))
            scores = NETWORK.play.scores(summary, list(map(features.describe_play, options)))
            best = max(scores)
            [chosen] = self.random.choices(options, [exp((score - best) / TEMPERATURE) for score in scores])
        memory.put_down(chosen.cards)
        cards = []
        for rank, count in zip(RANKS, chosen.cards, strict=True):
            cards += [card for card in request["hand"] if card[0] == rank][:count]
        return {"cards": cards, "count": chosen.announced}

    def calls(self, request: dict[str, Any]) -> bool:
        memory = self.memory
        # The stand-in for a forfeited seat cannot win, so it is not worth a risk.
        if memory.claim is None or request["player"] in memory.table.forfeited:
            return False
        if request["last"] and not memory.table.play_on:
            return True
        features = Features(memory)
        summary = NETWORK.sum_up(features.describe(request["turns_left"]))
        call = features.describe_call(memory.claim, request["last"], bool(request.get("noticed")))
        [score] = NETWORK.call.scores(summary, [call])
        return self.random.random() < logistic(score / TEMPERATURE)


if __name__ == "__main__":
    bot = Bot()
    for line in sys.stdin:
        if (reply := bot.handle(json.loads(line))) is not None:
            print(json.dumps(reply), flush=True)
