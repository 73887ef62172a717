"""Draw every chance event of a game from one secret key.

Stored games are checked against these derivations, so they must never change. They use SHAKE rather
than `random`, whose output may differ between Python versions and can be predicted from a sample.
"""

import hashlib
import struct
from collections.abc import Sequence
from typing import TypeVar

import msgspec

from referee.rules.cards import DECK, OPENING_CARD, Card, sort_cards
from referee.rules.variants import Rules

TWO_PLAYER_HAND = 25

T = TypeVar("T")


def subkey(key: bytes, purpose: str) -> bytes:
    """Return a key that tells nothing about `key` or about the key for any other purpose."""
    return hashlib.blake2b(purpose.encode(), key=key, digest_size=32).digest()


def numbers(key: bytes, purpose: str, count: int) -> tuple[int, ...]:
    """Return `count` uniform 64-bit numbers."""
    return struct.unpack(f"<{count}Q", hashlib.shake_256(key + purpose.encode()).digest(8 * count))


def shuffled(items: Sequence[T], key: bytes, purpose: str) -> list[T]:
    weights = numbers(key, purpose, len(items))
    return [items[index] for index in sorted(range(len(items)), key=weights.__getitem__)]


class Deal(msgspec.Struct, frozen=True):
    hands: list[list[Card]]
    first: int
    draw_pile: list[Card] = []
    key: bytes = b""


def deal_cards(key: bytes, seats: int, rules: Rules) -> Deal:
    cards = shuffled(DECK * rules.decks, key, "deck")
    dealt = cards[: TWO_PLAYER_HAND * seats] if rules.draw_pile else cards
    first = dealt.index(OPENING_CARD) % seats if OPENING_CARD in dealt else 0
    return Deal([sort_cards(dealt[seat::seats]) for seat in range(seats)], first, cards[len(dealt) :], key)
