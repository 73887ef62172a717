"""Counts the cards that it has seen, calls every claim that it can prove false, and lies only when forced.

It also calls a last play, since letting that pass loses the game.
"""

import json
import random
import sys
from collections import Counter
from typing import Any


class Bot:
    def __init__(self) -> None:
        self.random = random.Random(0)
        self.seat = 0
        self.copies = 4
        self.honest_count = True
        # By seat: ranks that are certainly in that hand, or that it has put on the present pile.
        self.known: list[Counter[str]] = []
        # By seat: how many cards it has announced onto the present pile.
        self.announced: Counter[int] = Counter()
        self.own_on_pile: Counter[str] = Counter()

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        match message.get("type"):
            case "game_start":
                self.start(message)
            case "play":
                self.watch(message["events"])
                return {"id": message["id"], "cards": self.choose_cards(message["hand"], message["rank"])}
            case "challenge":
                self.watch(message["events"])
                return {"id": message["id"], "call": message["last"] or self.proves_false(message)}
        return {"id": message["id"]} if "id" in message else None

    def start(self, message: dict[str, Any]) -> None:
        self.random.seed(message["seed"])
        self.seat = message["seat"]
        self.copies = 4 * message["rules"]["decks"]
        self.honest_count = message["rules"]["honest_count"]
        self.known = [Counter() for _ in message["players"]]
        self.announced.clear()
        self.own_on_pile.clear()

    def choose_cards(self, hand: list[str], rank: str) -> list[str]:
        cards = [card for card in hand if card[0] == rank] or [self.random.choice(hand)]
        self.own_on_pile.update(card[0] for card in cards)
        return cards

    def proves_false(self, claim: dict[str, Any]) -> bool:
        if claim.get("noticed"):
            return True
        rank = claim["rank"]
        elsewhere = sum(card[0] == rank for card in claim["hand"]) + self.own_on_pile[rank]
        for seat, known in enumerate(self.known):
            if seat not in (self.seat, claim["player"]):
                elsewhere += known[rank]
        return bool(claim["count"] + elsewhere > self.copies)

    def watch(self, events: list[dict[str, Any]]) -> None:
        for event in events:
            match event.get("type"):
                case "played":
                    self.announced[event["player"]] += event["count"]
                case "called":
                    self.announced[event["player"]] -= len(event["cards"])
                    self.move_pile(event, event["taker"])
                case "foul":
                    self.move_pile(event, event["player"])

    def move_pile(self, event: dict[str, Any], taker: int) -> None:
        shown = Counter(card[0] for card in event["cards"])
        self.known[event["player"]] -= shown
        for seat, announced in self.announced.items():
            if seat != taker or event["drew"]:
                # Any of its face-down cards may have been a known one, and hidden cards have no bound.
                lost = announced if self.honest_count else self.copies
                self.known[seat] -= Counter(dict.fromkeys(self.known[seat], lost))
        if not event["drew"]:
            self.known[taker] += self.own_on_pile
            if event["player"] != self.seat:
                self.known[taker] += shown
        self.announced.clear()
        self.own_on_pile.clear()


if __name__ == "__main__":
    bot = Bot()
    for line in sys.stdin:
        if (reply := bot.handle(json.loads(line))) is not None:
            print(json.dumps(reply), flush=True)
