"""The arithmetic of where cards may be.

A rank has one *slot* for each of its cards, and a slot has a chance of being in each *place*: a hand, the
pile or the stock (the draw pile and the discards together). Slots are treated as independent. They have no
suits, so evidence such as "two kings went down" can be gathered on two slots instead of blurred over four.
"""

from collections.abc import Sequence
from operator import add, mul

from habits import IMPOSSIBLE

PILE = -2
STOCK = -1
# Sorting goes by these coarse steps, with edges off round numbers, so that rounding errors cannot sway it.
STEPS, OFFSET = 9973, 0.37


def count_chances(chances: Sequence[float]) -> list[float]:
    """The chance that exactly 0, 1, 2, ... of a rank's slots are in a place.

    Much of the time goes here, so it is written out for the four slots of a deck.
    """
    a, b, c, d = chances[:4]
    none, both, no_other, both_others = (1 - a) * (1 - b), a * b, (1 - c) * (1 - d), c * d
    one, one_other = a + b - 2 * both, c + d - 2 * both_others
    p0, p1 = none * no_other, none * one_other + one * no_other
    p2 = none * both_others + one * one_other + both * no_other
    p3, p4 = one * both_others + both * one_other, both * both_others
    if len(chances) == 4:
        return [p0, p1, p2, p3, p4]
    rest = count_chances(chances[4:])
    if p0 == 1:
        return [*rest, 0.0, 0.0, 0.0, 0.0]
    exactly, less1, less2, less3, less4 = [], 0.0, 0.0, 0.0, 0.0
    for same in *rest, 0.0, 0.0, 0.0, 0.0:
        exactly.append(p0 * same + p1 * less1 + p2 * less2 + p3 * less3 + p4 * less4)
        less4, less3, less2, less1 = less3, less2, less1, same
    return exactly


def at_least(exactly: list[float], count: int) -> float:
    return sum(exactly[max(0, count) :])


class Whereabouts:
    """`chances` is by place, then by slot in rank order. The hand of `owner`, if any, is known exactly."""

    def __init__(self, copies: int, sizes: list[int], owner: int | None, hand: Sequence[int]) -> None:
        self.copies = copies
        self.slots = 13 * copies
        self.owner = owner
        self.chances = [[size / self.slots] * self.slots for size in sizes]
        if owner is not None:
            self.chances[owner] = [0.0] * self.slots
            for rank, count in enumerate(hand):
                for slot in self._slots_of(rank)[:count]:
                    self._put(slot, owner)
        self.fit(sizes, 2)

    def of_rank(self, place: int, rank: int) -> list[float]:
        return self.chances[place][rank * self.copies : (rank + 1) * self.copies]

    def by_rank(self, place: int) -> list[tuple[float, ...]]:
        return list(zip(*[iter(self.chances[place])] * self.copies, strict=True))

    def expected(self, place: int) -> list[float]:
        """By rank, how many cards `place` holds on average."""
        return list(map(sum, self.by_rank(place)))

    def known(self, place: int) -> float:
        """About how many of the cards in `place` are known."""
        return float(sum(map(mul, self.chances[place], self.chances[place])))

    def likeliest(self, place: int, rank: int) -> list[int]:
        """The slots of `rank` that may be in `place`, likeliest first."""
        slots: Sequence[int] = self._slots_of(rank)
        if self.owner is not None and place != self.owner:
            slots = [slot for slot in slots if not self.chances[self.owner][slot]]
        here = self.chances[place]
        return sorted(slots, key=lambda slot: int(here[slot] * -STEPS - OFFSET))

    def weigh(self, place: int, rank: int, odds: list[float]) -> list[float]:
        """Bayes' rule, given the `odds` of some evidence by the number of `rank` in `place`.

        Returns each number's new chance.
        """
        before = self.of_rank(place, rank)
        joint = list(map(mul, count_chances(before), odds))
        total = sum(joint)
        # Slots with the same chance, of which there are often many, change alike.
        changes = {}
        for chance in set(before):
            if chance > 0:
                others = before.copy()
                others[before.index(chance)] = 0.0
                exactly = count_chances(others)
                changes[chance] = sum(map(mul, exactly, odds[1:])), sum(map(mul, exactly, odds))
        for chance, slot in zip(before, self._slots_of(rank), strict=True):
            if chance > 0:
                if_here, if_elsewhere = changes[chance]
                for chances in self.chances:
                    chances[slot] *= if_elsewhere / total
                self.chances[place][slot] = chance * if_here / total
        return [weight / total for weight in joint]

    def gather(self, place: int, rank: int, exactly: list[float], count: int) -> list[int]:
        """Make `count` slots stand for the first, second, ... card of `rank` in `place`, and return them.

        `exactly` is the chance of each number there. Every place keeps its expected number of the rank.
        """
        slots, here = self.likeliest(place, rank), self.chances[place]
        targets = [at_least(exactly, number + 1) for number in range(min(count, len(slots)))]
        rest = [here[slot] for slot in slots[count:]]
        kept = (sum(here[slot] for slot in slots) - sum(targets)) / (sum(rest) + 1e-12)
        targets += [chance * max(0.0, min(1.0, kept)) for chance in rest]

        # A slot that comes here frees its chances elsewhere, for the slots that leave.
        elsewhere = [chances for chances in self.chances if chances is not here]
        freed = [0.0] * len(elsewhere)
        for slot, target in zip(slots, targets, strict=True):
            if target > here[slot]:
                share = min(1.0, (target - here[slot]) / (1 + 1e-9 - here[slot]))
                for index, chances in enumerate(elsewhere):
                    freed[index] += chances[slot] * share
                    chances[slot] *= 1 - share
        for slot, target in zip(slots, targets, strict=True):
            if target < here[slot]:
                share = (here[slot] - target) / (sum(freed) + 1e-9)
                for chances, chance in zip(elsewhere, freed, strict=True):
                    chances[slot] += chance * share
            here[slot] = target
        return slots[:count]

    def move(self, rank: int, count: int, source: int, destination: int) -> None:
        for slot in self.likeliest(source, rank)[:count] if count else ():
            self._put(slot, destination)

    def see(self, rank: int, count: int, source: int, destination: int, odds_of_more: float) -> None:
        """`count` cards of `rank` were seen to leave `source`."""
        exactly = self.weigh(
            source, rank, [IMPOSSIBLE] * count + [1] + [odds_of_more] * (self.copies - count)
        )
        if count:
            self.gather(source, rank, exactly, count)
            self.move(rank, count, source, destination)

    def pour(self, source: int, destination: int, share: float = 1) -> None:
        poured = [chance * share for chance in self.chances[source]]
        self.chances[destination] = list(map(add, self.chances[destination], poured))
        self.chances[source] = [chance * (1 - share) for chance in self.chances[source]]

    def fit(self, sizes: list[int], rounds: int) -> None:
        """Scale by turns so that each place has its size, and each slot is in one place."""
        chances = self.chances
        unseen = {place: size for place, size in enumerate(sizes) if place != self.owner and size}
        for place in range(len(chances)):
            if place != self.owner and place not in unseen:
                chances[place] = [0.0] * self.slots
        free = [1.0] * self.slots if self.owner is None else [1 - held for held in chances[self.owner]]
        for _ in range(rounds):
            for place, size in unseen.items():
                # The floor leaves somewhere to go for a slot that a wrong guess has ruled out everywhere.
                scale, floor = size / (sum(chances[place]) + 1e-6), size * 1e-8
                chances[place] = [chance * scale + floor for chance in chances[place]]
            totals = map(sum, zip(*(chances[place] for place in unseen), strict=True))
            scales = [share / total for share, total in zip(free, totals, strict=False)]
            for place in unseen:
                chances[place] = list(map(mul, chances[place], scales))

    def _slots_of(self, rank: int) -> range:
        return range(rank * self.copies, (rank + 1) * self.copies)

    def _put(self, slot: int, destination: int) -> None:
        for chances in self.chances:
            chances[slot] = 0.0
        self.chances[destination][slot] = 1.0
