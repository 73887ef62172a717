"""Name, sort and pack cards. A card is its two-letter name, such as "TH"."""

from collections.abc import Iterable
from typing import TypeAlias

Card: TypeAlias = str

RANKS = "A23456789TJQK"
SUITS = "CDHS"
DECK: tuple[Card, ...] = tuple(rank + suit for rank in RANKS for suit in SUITS)
OPENING_CARD = "AS"

# A card's position in sorted order, which is also its byte in stored games.
CODES = {card: code for code, card in enumerate(DECK)}
card_code = CODES.__getitem__

RANK_SPELLINGS = {spelling: rank for rank in RANKS for spelling in (rank, rank.lower())} | {"10": "T"}
CARD_SPELLINGS = {
    spelling + letter: rank + suit
    for spelling, rank in RANK_SPELLINGS.items()
    for suit in SUITS
    for letter in (suit, suit.lower())
}


def sort_cards(cards: Iterable[Card]) -> list[Card]:
    return sorted(cards, key=card_code)


def pack(cards: Iterable[Card]) -> bytes:
    return bytes(map(card_code, cards))


def unpack(codes: bytes) -> list[Card]:
    return [DECK[code] for code in codes]
