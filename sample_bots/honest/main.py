"""Lies only when it holds none of the required rank, and calls only a last play."""

import json
import random
import sys
from typing import Any


class Bot:
    def __init__(self) -> None:
        self.random = random.Random(0)

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        match message.get("type"):
            case "game_start":
                self.random.seed(message["seed"])
            case "play":
                return {"id": message["id"], "cards": self.choose_cards(message["hand"], message["rank"])}
            case "challenge":
                return {"id": message["id"], "call": message["last"]}
        return {"id": message["id"]} if "id" in message else None

    def choose_cards(self, hand: list[str], rank: str) -> list[str]:
        return [card for card in hand if card[0] == rank] or [self.random.choice(hand)]


if __name__ == "__main__":
    bot = Bot()
    for line in sys.stdin:
        if (reply := bot.handle(json.loads(line))) is not None:
            print(json.dumps(reply), flush=True)
