"""Count how often each bot finished ahead of each other bot."""

import itertools

import numpy as np

from referee.analysis.outcomes import Floats, Outcomes


def head_to_head(outcomes: Outcomes) -> tuple[Floats, Floats]:
    """Return, by bot and opponent, the games finished ahead (a tie is half) and the games together."""
    count, tables = outcomes.bots, outcomes.tables
    ahead, together = np.zeros((count, count)), np.zeros((count, count))
    games = np.bincount(outcomes.table, minlength=len(tables))
    places = np.ascontiguousarray(outcomes.places.T).astype(np.int8)
    for a, b in itertools.combinations(range(tables.shape[1]), 2):
        lead = np.bincount(outcomes.table, np.sign(places[b] - places[a]), len(tables))
        np.add.at(ahead, (tables[:, a], tables[:, b]), (games + lead) / 2)
        np.add.at(ahead, (tables[:, b], tables[:, a]), (games - lead) / 2)
        np.add.at(together, (tables[:, a], tables[:, b]), games)
    return ahead, together + together.T


def clearly_outwins(outcomes: Outcomes, bot: int, other: int) -> bool:
    """Return whether `bot` won clearly more than `other` at the tables that they shared.

    This is a sign test at 5%, with a continuity correction.
    """
    seated = [outcomes.tables == number for number in (bot, other)]
    games = np.flatnonzero((seated[0].any(axis=1) & seated[1].any(axis=1))[outcomes.table])
    won, lost = (int((outcomes.places[games][mask[outcomes.table[games]]] == 1).sum()) for mask in seated)
    return won > lost and (won - lost - 1) ** 2 > 1.96**2 * (won + lost)
