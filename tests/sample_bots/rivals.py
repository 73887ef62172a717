"""Opponents that play as no sample does."""

import random

from referee.protocol.faults import BotFault
from referee.rules.cards import RANKS


class Unruly:
    """Fouls, hides cards and dumps handfuls at random, and crashes after `patience` requests."""

    def __init__(self, seed, patience=None):
        self.random = random.Random(seed)
        self.patience = patience
        self.requests = 0

    def handle(self, message):
        if "id" not in message:
            return None
        self.requests += 1
        if self.requests == self.patience:
            raise BotFault("crash", "gave up", "")
        if message["type"] == "challenge":
            return {"id": message["id"], "call": message["last"] or self.random.random() < 0.2}
        hand = message["hand"]
        cards = self.random.sample(hand, min(len(hand), self.random.choice([1, 1, 2, 3, 30])))
        count = self.random.choice([len(cards), len(cards), 1, 0])
        return {"id": message["id"], "cards": cards, "count": count}


class Dumper:
    """Keeps only the rank that it needs soonest. Where it may, it announces just one card."""

    def handle(self, message):
        if message["type"] == "challenge":
            return {"id": message["id"], "call": message["last"] or bool(message.get("noticed"))}
        if message["type"] != "play":
            return None
        hand, sizes = message["hand"], message["hand_sizes"]
        now = RANKS.index(message["rank"])
        turns = {RANKS[(now + turn * len(sizes)) % 13]: turn for turn in range(1, 14)}
        kept = min((card[0] for card in hand), key=turns.get)
        cards = [card for card in hand if card[0] != kept] or (hand if kept == message["rank"] else hand[:1])
        return {
            "id": message["id"],
            "cards": cards,
            "count": 1 if None in sizes and cards != hand else len(cards),
        }
