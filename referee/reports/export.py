"""Turn one game into the JSON object that `referee export` prints."""

import hashlib
from typing import Any

from referee.protocol.replay import Replay, Step
from referee.results.rows import Stage, StoredGame
from referee.rules.record import GameRecord


def export_game(game: StoredGame) -> dict[str, Any]:
    replay, bots, table = game.replay(), game.bots, game.table
    names, revisions = [bot.name for bot in bots], [bot.revision for bot in bots]
    return game_fields(
        game.number, table.label, game.deal, names, revisions, game.record(), replay, table.stage
    )


def game_fields(
    number: int,
    label: str,
    deal: int,
    names: list[str],
    revisions: list[int],
    record: GameRecord,
    replay: Replay,
    stage: Stage = "main",
) -> dict[str, Any]:
    """Return the object for any game, stored or not. `label` is its table's, and lists go by seat."""
    return {
        "game": number,
        # From the table's bots alone, so that it tells nothing about the seed.
        "deal": f"{hashlib.sha256(label.encode()).hexdigest()[:16]}-{deal}",
        "bots": names,
        "revisions": revisions,
        "first": replay.first,
        "hands": replay.hands,
        "places": replay.places,
        "max_turns_reached": replay.stopped,
        "forfeits": [
            {"seat": forfeit.seat, "reason": forfeit.reason, "after_turns": forfeit.turns}
            for forfeit in record.forfeits
        ],
        "turns": [_turn(step) for step in replay.steps],
        "stage": stage,
    }


def _turn(step: Step) -> dict[str, Any]:
    turn = {
        "player": step.player,
        "rank": step.rank,
        "count": step.count,
        "cards": step.cards,
        "lie": step.lie,
        "caller": step.caller,
        "foul": step.foul,
        "taker": step.taker,
        "taken": len(step.taken),
    }
    rare = {"drawn": step.drew and step.taken, "noticed": step.noticed, "stand_in": step.stand_in}
    return turn | {key: value for key, value in rare.items() if value}
