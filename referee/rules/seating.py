"""Decide who sits where. Stored games are read through this, so it must never change."""

import functools


@functools.cache
def order_cycle(size: int) -> tuple[tuple[int, ...], ...]:
    """Return seating orders in which each bot sits directly after each other bot equally often.

    Bot 0 stays put and the others follow the rows of a Williams square, in which every ordered pair is
    adjacent once. A square of odd side needs its mirror image as well.
    """
    others = size - 1
    zigzag = [(step + 1) // 2 * (1 if step % 2 else -1) for step in range(others)]
    rows = [[1 + (start + offset) % others for offset in zigzag] for start in range(others)]
    if others % 2 and others > 1:
        rows += [row[::-1] for row in rows]
    return tuple((0, *row) for row in rows)


def seating(size: int, deal: int, shift: int) -> tuple[int, ...]:
    """Return, for each seat, the position in the table's list of the bot that sits there."""
    cycle = order_cycle(size)
    order = cycle[deal % len(cycle)]
    return order[size - shift :] + order[: size - shift]
