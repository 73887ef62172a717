"""What each claim, call and card turned over says about where the cards are."""

import copy
from collections.abc import Sequence
from itertools import dropwhile
from math import prod
from operator import mul
from typing import NamedTuple, Self

from habits import IMPOSSIBLE, Habits
from table import Table
from whereabouts import PILE, STOCK, Whereabouts, at_least, count_chances

# No card is ever quite sure to be the one lied with.
SUREST_GUESS = 0.98


class Reading(NamedTuple):
    """The chances that a claim is a forced lie, a padded play, or true with some of the rank kept."""

    forced: float
    padded: float
    held_back: float
    # Before the claim: how many of the rank the player was expected to hold, and the chance of too few.
    expected: float
    too_few: float

    @property
    def lie(self) -> float:
        return min(1.0, self.forced + self.padded)


class Belief(Whereabouts):
    """The belief of the seat `owner`, or with no owner that of an onlooker who sees no hand."""

    def __init__(self, table: Table, owner: int | None = None, hand: Sequence[int] = ()) -> None:
        self.table = table
        super().__init__(table.copies, self._sizes(), owner, hand)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.chances = [chances.copy() for chances in self.chances]
        return twin

    def read(self, count: int, habits: Habits) -> Reading:
        """Judge the player's claim of `count` cards by Bayes' rule."""
        held = self.of_rank(self.table.player, self.table.rank)
        prior = count_chances(held)
        joint = list(map(mul, prior, self._likelihoods(count, habits)))
        total = sum(joint)
        forced, padded, held_back = joint[0], sum(joint[1:count]), sum(joint[count + 1 :])
        return Reading(
            forced / total, padded / total, held_back / total, sum(held), 1 - at_least(prior, count)
        )

    def false_card_chances(self, false_cards: float) -> tuple[list[float], float]:
        """The chance that a card held is the one lied with: by rank if planned, and if picked blindly."""
        table = self.table
        planned, false_cards = [0.0] * 13, max(1.0, false_cards)
        none_later, planned_total, other_cards = 1.0, 1e-9, 1e-9
        held = self.by_rank(table.player)
        for rank in reversed(table.coming_ranks(table.player)[:-1]):
            expected, lacking = sum(held[rank]), max(0.0, prod([1 - chance for chance in held[rank]]))
            used = min(expected, (1 - lacking) * false_cards)
            planned[rank] = none_later ** (1 / false_cards) * (used + 1e-6) / (expected + 1e-6)
            planned_total += planned[rank] * expected
            other_cards += expected
            none_later *= lacking + 1e-3 * (1 - lacking)
        return [chance / planned_total for chance in planned], 1 / other_cards

    def let_pass(self, count: int, habits: Habits) -> None:
        """The player's claim was not called: move what it probably put down to the pile."""
        player, required = self.table.player, self.table.rank
        hand, false_cards = self.chances[player], float(count)
        exactly = self.weigh(player, required, self._likelihoods(count, habits))
        for slot in self.gather(player, required, exactly, count):
            false_cards -= hand[slot]
            self._lay(slot, hand[slot])
        if false_cards < 1e-3:
            return
        planned, blind = self.false_card_chances(false_cards)
        foresight = habits.foresight.value
        for rank, expected in enumerate(self.expected(player)):
            share = false_cards * (foresight * planned[rank] + (1 - foresight) * blind)
            left = min(SUREST_GUESS, share) * expected
            if rank != required and left >= 1e-3:
                for slot in self.likeliest(player, rank):
                    laid = min(left, SUREST_GUESS * hand[slot])
                    self._lay(slot, laid)
                    left -= laid
                    if not left:
                        break

    def note_reaction(self, seat: int, count: int, odds_of_proof: float) -> None:
        """`seat` called or passed, which changes the odds that it holds enough to disprove the claim."""
        odds = [odds_of_proof if held + count > self.copies else 1 for held in range(self.copies + 1)]
        self.weigh(seat, self.table.rank, odds)

    def lay_down(self, cards: list[int]) -> None:
        """The player's `cards` go to the pile, and say nothing about the rest of its hand."""
        for rank, count in enumerate(cards):
            self.move(rank, count, self.table.player, PILE)

    def turn_over(self, shown: list[int], habits: Habits) -> None:
        """The cards of a play that was called also tell what the player does not hold."""
        table = self.table
        if table.player == self.owner:
            self.lay_down(shown)
            return
        for rank, count in enumerate(shown):
            if count or rank == table.rank:
                odds_of_more = habits.holding_back.value if rank == table.rank else 1
                self.see(rank, count, table.player, PILE, odds_of_more)
        # Whoever plans ahead holds nothing that is needed later than a card that it lied with.
        coming = table.coming_ranks(table.player)[:-1]
        for rank in list(dropwhile(lambda rank: not shown[rank], coming))[1:]:
            self.weigh(table.player, rank, [1.0] + [1 - habits.foresight.value] * self.copies)

    def take_pile(self, taker: int, taken: int, drew: bool, gained: list[int]) -> None:
        """`gained` is what the owner picked up, if it is the taker."""
        if drew:
            self.pour(PILE, STOCK)
        if taker == self.owner:
            for rank, count in enumerate(gained):
                self.see(rank, count, STOCK if drew else PILE, taker, 1 if drew else IMPOSSIBLE)
            self.chances[PILE] = [0.0] * self.slots
        elif drew:
            self.pour(STOCK, taker, min(1.0, taken / (sum(self.chances[STOCK]) + 1e-6)))
        else:
            self.pour(PILE, taker)

    def balance(self, rounds: int) -> None:
        self.fit(self._sizes(), rounds)

    def _sizes(self) -> list[int]:
        table = self.table
        stock = max(1, 52 * table.decks - sum(table.sizes) - table.pile) if table.draw_pile else 0
        return [*table.sizes, table.pile, stock]

    def _likelihoods(self, count: int, habits: Habits) -> list[float]:
        return habits.claim_likelihoods(count, self.table.sizes[self.table.player], self.copies)

    def _lay(self, slot: int, chance: float) -> None:
        self.chances[self.table.player][slot] -= chance
        self.chances[PILE][slot] += chance
