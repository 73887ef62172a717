"""The few plays worth weighing, out of all the subsets of a hand."""

from typing import NamedTuple

from table import Table, count_ranks, rank_of

MOST_PADDING = 3


class Option(NamedTuple):
    cards: tuple[str, ...]
    true_cards: int
    announced: int

    @property
    def lie(self) -> bool:
        return self.true_cards < len(self.cards)


def list_options(hand: list[str], table: Table) -> list[Option]:
    """The player's options. The first is the most truthful."""
    coming = table.coming_ranks(table.player)[:-1]
    true = [card for card in hand if rank_of(card) == table.rank]
    groups = [[card for card in hand if rank_of(card) == rank] for rank in reversed(coming)]
    needed_last = [card for group in groups for card in group]
    # Lying with one of a pair opens no new gap.
    spare = [card for group in groups for card in group[1:]]

    held = count_ranks(hand)
    counts = [held[rank] for rank in coming]
    beyond_first_gap = sum(counts[[*counts, 0].index(0) :])
    beyond_next_turn = sum(counts[1:])

    plays = [true + needed_last[:extra] for extra in range(MOST_PADDING + 1)]
    plays += [true + spare[:extra] for extra in (1, 2)]
    # True cards held back can fill later gaps.
    plays += [true[:-1], true[:1]]
    plays += [true + needed_last[:extra] for extra in (beyond_first_gap, beyond_next_turn, len(needed_last))]
    options = [Option(tuple(cards), min(len(cards), len(true)), len(cards)) for cards in plays]
    if table.hidden_cards:
        for extra in 1, 2, beyond_first_gap:
            options.append(Option((*true, *needed_last[:extra]), len(true), max(1, len(true))))

    distinct: dict[tuple[int, ...], Option] = {}
    for option in options:
        if option.cards:
            distinct.setdefault((option.announced, *count_ranks(option.cards)), option)
    return list(distinct.values())
