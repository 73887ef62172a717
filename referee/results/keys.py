"""Derive deals and bots' seeds from the seed. Stored games are read through this, so never change it."""

import hashlib
from collections.abc import Sequence

import msgspec

from referee.rules.deal import numbers, subkey

# The label of a table with a person at it. Its one game takes the table's key as it is.
BY_HAND = "play"


def table_label(bots: Sequence[tuple[str, int]]) -> str:
    """Return the text that a table's deals come from: its bots' names and revisions."""
    return msgspec.json.encode(sorted(bots)).decode()


def table_key(seed: str, label: str) -> bytes:
    return hashlib.blake2b(
        label.encode(), key=hashlib.sha256(seed.encode()).digest(), digest_size=32
    ).digest()


def bot_seeds(key: bytes, game: str, seats: int) -> list[int]:
    """Return a seed for each seat. Each is below 2^31, so that it fits an int in every language."""
    return [number >> 33 for number in numbers(key, f"seeds {game}", seats)]


def deal_key(table_key: bytes, deal: int, by_hand: bool = False) -> bytes:
    return table_key if by_hand else subkey(table_key, f"deal {deal}")
