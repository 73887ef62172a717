"""Calls freely while the pile is small, above all when a claim looks unlikely, and lies only when forced.

It judges a claim from its own hand and the hand sizes, and always calls a last play or one that its
hand disproves.
"""

import json
import random
import sys
from typing import Any

CHEAP_PILE = 4
AFFORDABLE_PILE = 8
CHEAP_CALL_CHANCE = 0.2
DOUBT_CALL_CHANCE = 0.5


class Bot:
    def __init__(self) -> None:
        self.random = random.Random(0)
        self.copies = 4

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        match message.get("type"):
            case "game_start":
                self.random.seed(message["seed"])
                self.copies = 4 * message["rules"]["decks"]
            case "play":
                return {"id": message["id"], "cards": self.choose_cards(message["hand"], message["rank"])}
            case "challenge":
                return {"id": message["id"], "call": self.calls(message)}
        return {"id": message["id"]} if "id" in message else None

    def choose_cards(self, hand: list[str], rank: str) -> list[str]:
        return [card for card in hand if card[0] == rank] or [self.random.choice(hand)]

    def calls(self, claim: dict[str, Any]) -> bool:
        unseen = self.copies - sum(card[0] == claim["rank"] for card in claim["hand"])
        if claim["last"] or claim.get("noticed") or claim["count"] > unseen:
            return True
        if claim["pile"] > AFFORDABLE_PILE:
            return False
        if claim["count"] > unseen * self.share_held(claim) + 0.5:
            return self.random.random() < DOUBT_CALL_CHANCE
        return claim["pile"] <= CHEAP_PILE and self.random.random() < CHEAP_CALL_CHANCE

    def share_held(self, claim: dict[str, Any]) -> float:
        """The part of the other seats' cards that the player held before this play."""
        sizes = claim["hand_sizes"]
        if None in sizes:
            return 1 / (len(sizes) - 1)
        held: int = sizes[claim["player"]] + claim["count"]
        others: int = sum(sizes) - len(claim["hand"]) + claim["count"]
        return held / others


if __name__ == "__main__":
    bot = Bot()
    for line in sys.stdin:
        if (reply := bot.handle(json.loads(line))) is not None:
            print(json.dumps(reply), flush=True)
