"""Pads most plays with false cards while the pile is small, and calls what its own hand disproves.

It also calls a last play. Where cards may be hidden, it slips its padding underneath.
"""

import json
import random
import sys
from typing import Any

SMALL_PILE = 10
BLUFF_CHANCE = 0.75


class Bot:
    def __init__(self) -> None:
        self.random = random.Random(0)
        self.copies = 4
        self.honest_count = True

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        match message.get("type"):
            case "game_start":
                self.random.seed(message["seed"])
                self.copies = 4 * message["rules"]["decks"]
                self.honest_count = message["rules"]["honest_count"]
            case "play":
                return {"id": message["id"], **self.play(message["hand"], message["rank"], message["pile"])}
            case "challenge":
                return {"id": message["id"], "call": self.calls(message)}
        return {"id": message["id"]} if "id" in message else None

    def play(self, hand: list[str], rank: str, pile: int) -> dict[str, Any]:
        true = [card for card in hand if card[0] == rank]
        false = [card for card in hand if card[0] != rank]
        padding = 0
        if pile < SMALL_PILE and self.random.random() < BLUFF_CHANCE:
            # A claim of every copy is too easy to disprove, and a last play is sure to be called.
            padding = min(self.random.randint(1, 2), self.copies - 1 - len(true), len(false) - 1)
        cards = true + self.random.sample(false, max(padding, 0 if true else 1))
        return {"cards": cards, "count": len(cards) if self.honest_count else max(len(true), 1)}

    def calls(self, claim: dict[str, Any]) -> bool:
        held = sum(card[0] == claim["rank"] for card in claim["hand"])
        return bool(claim["last"] or claim.get("noticed") or claim["count"] + held > self.copies)


if __name__ == "__main__":
    bot = Bot()
    for line in sys.stdin:
        if (reply := bot.handle(json.loads(line))) is not None:
            print(json.dumps(reply), flush=True)
