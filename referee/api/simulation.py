"""Play games between functions and programs, and store nothing."""

import contextlib
from typing import Any, Unpack

from referee.api import arguments
from referee.api.tables import Bots, Settings, SimulatedTable, exported, seed_text
from referee.results.rows import MAX_DEALS


def simulate(
    bots: Bots,
    games: int = 100,
    seed: int | str | None = None,
    *,
    seats: int | None = None,
    **settings: Unpack[Settings],
) -> list[dict[str, Any]]:
    """Play exactly `games` games at one table, each on a new deal. Return them as `referee export` would.

    A bot is anything that the command line takes, or a function from a message to its reply. Functions are
    called in this thread, with no clock. A bad reply forfeits that game, and an exception goes to the caller.
    Samples fill any further `seats`. The deals depend on `seed` and the rules, and not on who plays.
    """
    count, text = arguments.whole("games", games, 0, MAX_DEALS), seed_text(seed)
    played = []
    with contextlib.ExitStack() as stack:
        simulation = SimulatedTable(bots, seats, settings).open(stack)
        for deal in range(count):
            simulation.begin(text, deal)
            played.append(exported(simulation.finished()))
    return played
