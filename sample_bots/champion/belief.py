"""Where each card probably is.

Cards are treated as independent, each with a chance of being in each place: a hand, the pile or the stock
(the draw pile and the discards together). After every change the chances are scaled to fit the known sizes.
"""

from collections.abc import Iterable, Sequence
from itertools import dropwhile
from math import exp, prod
from operator import add, mul
from typing import NamedTuple

from habits import Habits
from table import SUITS, Table, rank_of

PILE = -2
STOCK = -1
# A player whose cards were turned over has rarely kept any of the required rank.
KEPT_BACK = 0.01
# How much likelier a call is from a seat whose own hand disproves the claim.
CALLER_HOLDS_PROOF = 6
TINY = 1e-20


class Reading(NamedTuple):
    """What a claim is likely to be, and how many of its rank the player was expected to hold."""

    forced: float
    padded: float
    expected: float

    @property
    def lie(self) -> float:
        return min(1.0, self.forced + self.padded)


def count_chances(chances: Sequence[float]) -> list[float]:
    """The chance that exactly 0, 1, 2, ... of some independent events happen."""
    exactly = [1.0] + [0.0] * len(chances)
    possible = 0
    for chance in chances:
        if chance > 0:
            possible += 1
            for count in range(possible, 0, -1):
                exactly[count] += (exactly[count - 1] - exactly[count]) * chance
            exactly[0] *= 1 - chance
    return exactly


class Belief:
    """The belief of the seat `owner`, or with no owner that of an onlooker who sees no hand."""

    def __init__(self, table: Table, owner: int | None = None, hand: Iterable[str] = ()) -> None:
        self.table = table
        self.owner = owner
        self.cards = 52 * table.decks
        # By place, then by card in rank order.
        self.chances = [[size / self.cards] * self.cards for size in self._sizes()]
        if owner is not None:
            self.chances[owner] = [0.0] * self.cards
            self.move(hand, PILE, owner)
        self.balance(2)

    def of_rank(self, place: int, rank: int) -> list[float]:
        copies = self.table.copies
        return self.chances[place][rank * copies : (rank + 1) * copies]

    def expected(self, place: int) -> list[float]:
        """By rank, how many cards `place` holds on average."""
        return list(map(sum, self._by_rank(self.chances[place])))

    def lacking(self, place: int) -> list[float]:
        """By rank, the chance that `place` holds none."""
        return list(map(prod, self._by_rank([1 - chance for chance in self.chances[place]])))

    def overlap(self, other: "Belief", place: int) -> float:
        """How many cards both beliefs put in `place`. With itself: how many of them it knows."""
        return float(sum(map(mul, self.chances[place], other.chances[place])))

    def read(self, count: int, habits: Habits) -> Reading:
        """Judge the player's claim of `count` cards by Bayes' rule."""
        table = self.table
        prior = count_chances(self.of_rank(table.player, table.rank))
        joint = list(map(mul, prior, self._likelihoods(count, habits)))
        total = sum(joint) + TINY
        expected = sum(self.of_rank(table.player, table.rank))
        return Reading(joint[0] / total, sum(joint[1:count]) / total, expected)

    def false_card_chances(self, false_cards: float) -> tuple[list[float], list[float]]:
        """By rank, the chance that a card held is the one lied with: if planned, and if picked blindly."""
        table = self.table
        expected = self.expected(table.player)
        planned, blind = [0.0] * 13, [0.0] * 13
        needed_later = 0.0
        for rank in reversed(table.coming_ranks(table.player)[:-1]):
            planned[rank] = exp(-2 * needed_later / max(1.0, false_cards))
            blind[rank] = 1.0
            needed_later += expected[rank]
        planned_total = sum(map(mul, planned, expected)) + 1e-9
        return [p / planned_total for p in planned], [b / (needed_later + 1e-9) for b in blind]

    def let_pass(self, count: int, habits: Habits) -> None:
        """The player's claim was not called: move what it probably put down to the pile."""
        table = self.table
        false_cards = count - self._lay_true_cards(count, habits)
        foresight = habits.foresight.value
        shares = [
            min(0.95, false_cards * (foresight * planned + (1 - foresight) * blind))
            for planned, blind in zip(*self.false_card_chances(false_cards), strict=True)
        ]
        self._pour(table.player, PILE, [share for share in shares for _ in range(table.copies)])

    def move(self, cards: Iterable[str], source: int, destination: int) -> None:
        """Cards were seen to move. With several decks, each is taken to be the copy likeliest in `source`."""
        decks = self.table.decks
        fit = self.chances[source].copy()
        if self.owner is not None and source != self.owner:
            fit = [chance - owned for chance, owned in zip(fit, self.chances[self.owner], strict=True)]
        for card in cards:
            first = (rank_of(card) * 4 + SUITS.index(card[1])) * decks
            index = max(range(first, first + decks), key=lambda copy: round(fit[copy], 4))
            fit[index] = -2
            for place in self.chances:
                place[index] = 0.0
            self.chances[destination][index] = 1.0

    def note_call(self, caller: int, count: int) -> None:
        """A caller is likely to hold enough of the rank to disprove the claim."""
        copies = self.table.copies
        if caller != self.owner and count <= copies:
            self._weigh(
                caller, [CALLER_HOLDS_PROOF if held + count > copies else 1 for held in range(copies + 1)]
            )

    def infer_lacking(self, cards: list[str], habits: Habits) -> None:
        """The cards of a play that was turned over also tell what the player does not hold."""
        table = self.table
        if table.player == self.owner:
            return
        hand = self.chances[table.player]
        for index in self._indices(table.rank):
            if hand[index] <= 0.999:
                hand[index] *= KEPT_BACK
        # Whoever plans ahead holds nothing that is needed later than a card that it lied with.
        shown = set(map(rank_of, cards))
        coming = table.coming_ranks(table.player)[:-1]
        for rank in list(dropwhile(lambda rank: rank not in shown, coming))[1:]:
            for index in self._indices(rank):
                hand[index] *= (1 - habits.foresight.value) ** 1.5

    def take_pile(self, taker: int, taken: int, drew: bool, gained: Iterable[str]) -> None:
        """`gained` is what the owner picked up, if it is the taker."""
        if taker == self.owner:
            self.move(gained, STOCK if drew else PILE, taker)
        elif drew:
            self._pour(STOCK, taker, [min(1.0, taken / (sum(self.chances[STOCK]) + 1e-6))] * self.cards)
        if drew or taker != self.owner:
            self._pour(PILE, STOCK if drew else taker, [1.0] * self.cards)
        self.chances[PILE] = [0.0] * self.cards

    def balance(self, rounds: int) -> None:
        """Scale by turns so that each place has its size, and each card is in one place."""
        chances = self.chances
        unseen = {place: size for place, size in enumerate(self._sizes()) if place != self.owner and size}
        for place in range(len(chances)):
            if place != self.owner and place not in unseen:
                chances[place] = [0.0] * self.cards
        free = [1.0] * self.cards if self.owner is None else [1 - held for held in chances[self.owner]]
        for _ in range(rounds):
            for place, size in unseen.items():
                # The floor leaves somewhere to go for a card that a wrong guess has ruled out everywhere.
                scale, floor = size / (sum(chances[place]) + 1e-6), size * 1e-9
                chances[place] = [chance * scale + floor for chance in chances[place]]
            totals = map(sum, zip(*(chances[place] for place in unseen), strict=True))
            scales = [share / total for share, total in zip(free, totals, strict=False)]
            for place in unseen:
                chances[place] = list(map(mul, chances[place], scales))

    def _sizes(self) -> list[int]:
        table = self.table
        stock = max(1, self.cards - sum(table.sizes) - table.pile) if table.draw_pile else 0
        return [*table.sizes, table.pile, stock]

    def _indices(self, rank: int) -> range:
        return range(rank * self.table.copies, (rank + 1) * self.table.copies)

    def _by_rank(self, chances: list[float]) -> Iterable[tuple[float, ...]]:
        return zip(*[iter(chances)] * self.table.copies, strict=True)

    def _likelihoods(self, count: int, habits: Habits) -> list[float]:
        table = self.table
        return habits.claim_likelihoods(count, table.sizes[table.player], table.copies)

    def _pour(self, source: int, destination: int, shares: list[float]) -> None:
        moved = list(map(mul, self.chances[source], shares))
        self.chances[source] = [had - gone for had, gone in zip(self.chances[source], moved, strict=True)]
        self.chances[destination] = list(map(add, self.chances[destination], moved))

    def _weigh(self, seat: int, likelihoods: list[float]) -> list[float]:
        """Apply evidence on how many of the required rank `seat` holds. Returns each number's new chance."""
        before = self.of_rank(seat, self.table.rank)
        joint = list(map(mul, count_chances(before), likelihoods))
        total = sum(joint) + TINY
        for copy, index in enumerate(self._indices(self.table.rank)):
            if before[copy] > 0:
                others = count_chances(before[:copy] + before[copy + 1 :])
                if_elsewhere = sum(map(mul, others, likelihoods)) / total
                for place in self.chances:
                    place[index] *= if_elsewhere
                self.chances[seat][index] = before[copy] * sum(map(mul, others, likelihoods[1:])) / total
        return [weight / total for weight in joint]

    def _lay_true_cards(self, count: int, habits: Habits) -> float:
        """Returns how many cards of the required rank were probably played."""
        table = self.table
        by_number_held = self._weigh(table.player, self._likelihoods(count, habits))
        held = sum(number * chance for number, chance in enumerate(by_number_held))
        played = sum(min(number, count) * chance for number, chance in enumerate(by_number_held))
        hand = self.chances[table.player]
        for index in self._indices(table.rank):
            moved = hand[index] * min(1.0, played / (held + TINY))
            hand[index] -= moved
            self.chances[PILE][index] += moved
        return played
