"""The public facts of a game. Ranks are numbers here, from 0 for the ace to 12 for the king.

Suits never matter, so a hand or a play is a list of how many cards it has of each rank.
"""

from collections.abc import Iterable
from typing import Any

RANKS = "A23456789TJQK"
TWO_PLAYER_HAND = 25

# CYCLES[rank][seats] lists the ranks that one seat meets, starting at `rank`. Thirteen is prime, so
# every rank comes once in thirteen turns at any table size.
CYCLES = [[[(rank + turn * seats) % 13 for turn in range(13)] for seats in range(11)] for rank in range(13)]


def count_ranks(cards: Iterable[str]) -> list[int]:
    counts = [0] * 13
    for card in cards:
        counts[RANKS.index(card[0])] += 1
    return counts


def without(hand: list[int], cards: list[int]) -> list[int]:
    return [held - gone for held, gone in zip(hand, cards, strict=True)]


class Table:
    """`sizes` and `pile` leave out a play that is still open to a call."""

    def __init__(self, game_start: dict[str, Any]) -> None:
        rules = game_start["rules"]
        self.decks: int = rules["decks"]
        self.copies = 4 * self.decks
        self.play_on: bool = rules["play_on"]
        self.hidden_cards = not rules["honest_count"]
        self.notice: float = rules["notice"]
        # Whether we hide no card, and call every play of anyone who has been caught hiding.
        self.policed = False
        self.draw_pile: bool = rules["draw_pile"]

        seats = len(game_start["players"])
        dealt = TWO_PLAYER_HAND * seats if self.draw_pile else 52 * self.decks
        # Where cards may be hidden these are estimates, kept up from the announcements.
        self.sizes: list[int] = game_start["hand_sizes"].copy()
        if self.hidden_cards:
            self.sizes = [len(range(seat, dealt, seats)) for seat in range(seats)]
        self.pile = 0
        self.playing = list(range(seats))
        self.forfeited: set[int] = set()
        self.player: int = game_start["first"]
        self.rank = 0

    @property
    def first_place_open(self) -> bool:
        return len({*self.playing, *self.forfeited}) == len(self.sizes)

    def wait(self, seat: int) -> int:
        """How many turns after this one `seat` plays next."""
        playing = self.playing
        return (playing.index(seat) - playing.index(self.player)) % len(playing) or len(playing)

    def coming_ranks(self, seat: int) -> list[int]:
        """The ranks that `seat` will be required to play after this turn, soonest first."""
        return CYCLES[(self.rank + self.wait(seat)) % 13][len(self.playing)]

    def rivals(self, seat: int) -> list[int]:
        """The other seats that can still call and win."""
        return [other for other in self.playing if other != seat and other not in self.forfeited]

    def callers(self) -> list[int]:
        """The seats that are asked about the player's claim, in order."""
        return sorted(self.rivals(self.player), key=self.wait)
