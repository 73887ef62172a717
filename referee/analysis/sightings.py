"""Count the habits that a bot shows in stored games."""

from collections.abc import Iterable

import msgspec

from referee.protocol.marks import Mark, blank_details, find_marks
from referee.results.rows import StoredGame

EXAMPLES = 3


class Example(msgspec.Struct):
    game: int
    seat: int
    mark: Mark
    lost: bool


class Sighting(msgspec.Struct):
    """A `Sighting` says how often one habit showed."""

    habit: str
    per_game: float
    # From different games, with the most telling first.
    examples: list[Example]


class MarkedGame(msgspec.Struct):
    number: int
    seat: int
    marks: list[Mark]
    lost: bool


def stored_marks(game: StoredGame, seat: int) -> list[Mark]:
    return find_marks(game.exchanges(blank_details(len(game.table.bots))), seat)


def count_habits(games: Iterable[MarkedGame]) -> list[Sighting]:
    """Return the habits that show in these games of one bot, the commonest first."""
    seen: dict[str, list[Example]] = {}
    count = 0
    for game in games:
        count += 1
        for mark in game.marks:
            seen.setdefault(mark.habit.id, []).append(Example(game.number, game.seat, mark, game.lost))
    sightings = [Sighting(habit, len(found) / count, _most_telling(found)) for habit, found in seen.items()]
    return sorted(sightings, key=lambda sighting: -sighting.per_game)


def _most_telling(found: list[Example]) -> list[Example]:
    """Prefer lost games, and moves whose cost can be seen later in the game."""
    by_game: dict[int, Example] = {}
    for example in sorted(found, key=lambda each: (not each.lost, not each.mark.needed)):
        by_game.setdefault(example.game, example)
    return list(by_game.values())[:EXAMPLES]
