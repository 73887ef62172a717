"""Puts down one to three cards at random and calls at random, whatever it holds."""

import json
import random
import sys
from typing import Any

# Shared among the opponents, so that a big table of these bots still lets most plays pass.
CALLS_PER_ROUND = 0.3


class Bot:
    def __init__(self) -> None:
        self.random = random.Random(0)

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        match message.get("type"):
            case "game_start":
                self.random.seed(message["seed"])
            case "play":
                hand = message["hand"]
                count = self.random.randint(1, min(3, len(hand)))
                return {"id": message["id"], "cards": self.random.sample(hand, count)}
            case "challenge":
                opponents = len(message["hand_sizes"]) - 1
                return {"id": message["id"], "call": self.random.random() < CALLS_PER_ROUND / opponents}
        return {"id": message["id"]} if "id" in message else None


if __name__ == "__main__":
    bot = Bot()
    for line in sys.stdin:
        if (reply := bot.handle(json.loads(line))) is not None:
            print(json.dumps(reply), flush=True)
