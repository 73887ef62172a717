"""Works out which ranks its coming turns will require, and lies with the card that it needs last.

That leaves a hand which it can finish truthfully. It calls a last play, and what its own hand disproves.
"""

import json
import random
import sys
from typing import Any

RANKS = "A23456789TJQK"


class Bot:
    def __init__(self) -> None:
        self.random = random.Random(0)
        self.copies = 4
        self.seats_playing = 0

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        match message.get("type"):
            case "game_start":
                self.random.seed(message["seed"])
                self.copies = 4 * message["rules"]["decks"]
                self.seats_playing = len(message["players"])
            case "play":
                self.watch(message["events"])
                return {"id": message["id"], "cards": self.choose_cards(message["hand"], message["rank"])}
            case "challenge":
                self.watch(message["events"])
                return {"id": message["id"], "call": self.calls(message)}
        return {"id": message["id"]} if "id" in message else None

    def watch(self, events: list[dict[str, Any]]) -> None:
        self.seats_playing -= sum(event.get("type") == "out" for event in events)

    def choose_cards(self, hand: list[str], rank: str) -> list[str]:
        if true := [card for card in hand if card[0] == rank]:
            return true
        # Thirteen is prime, so at any table size a seat meets every rank once in thirteen turns.
        coming = [RANKS[(RANKS.index(rank) + turn * self.seats_playing) % 13] for turn in range(13)]
        return [max(hand, key=lambda card: (coming.index(card[0]), self.random.random()))]

    def calls(self, claim: dict[str, Any]) -> bool:
        held = sum(card[0] == claim["rank"] for card in claim["hand"])
        return bool(claim["last"] or claim.get("noticed") or claim["count"] + held > self.copies)


if __name__ == "__main__":
    bot = Bot()
    for line in sys.stdin:
        if (reply := bot.handle(json.loads(line))) is not None:
            print(json.dumps(reply), flush=True)
