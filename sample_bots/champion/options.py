"""The few plays worth weighing, out of all the subsets of a hand."""

from itertools import dropwhile
from operator import not_
from typing import NamedTuple

from table import Table

MOST_PADDING = 3


class Option(NamedTuple):
    cards: list[int]
    true_cards: int
    announced: int

    @property
    def lie(self) -> bool:
        return self.true_cards < sum(self.cards)


def list_options(hand: list[int], table: Table) -> list[Option]:
    """The player's options. The first is the most truthful."""
    coming, held = table.coming_ranks(table.player)[:-1], hand[table.rank]
    needed_last = [rank for rank in reversed(coming) for _ in range(hand[rank])]
    # Lying with one of a pair opens no new gap.
    spare = [rank for rank in reversed(coming) for _ in range(hand[rank] - 1)]
    next_to_last = [rank for rank in needed_last if rank != needed_last[0]]
    # What is left to dump, if the soonest rank held is kept, or the unbroken run that starts with it.
    counts = list(dropwhile(not_, (hand[rank] for rank in coming)))
    beyond_first_rank, beyond_first_run = sum(counts[1:]), sum(dropwhile(bool, counts))
    options = []

    def offer(true_cards: int, false_ranks: list[int], hidden: bool = False) -> None:
        cards = [false_ranks.count(rank) for rank in range(13)]
        cards[table.rank] = true_cards
        option = Option(cards, true_cards, max(1, true_cards) if hidden else sum(cards))
        if any(cards) and option not in options:
            options.append(option)

    for extra in range(MOST_PADDING + 1):
        offer(held, needed_last[:extra])
    for false_ranks in spare[:1], spare[:2], next_to_last[:1]:
        offer(held, false_ranks)
    # True cards held back can fill later gaps.
    for true_cards in max(0, held - 1), min(1, held):
        offer(true_cards, [])
    for extra in beyond_first_run, beyond_first_rank, sum(counts):
        offer(held, needed_last[:extra])
    if table.hidden_cards and not table.policed:
        for extra in 1, 2, beyond_first_run, beyond_first_rank:
            offer(held, needed_last[:extra], hidden=True)
    return options
