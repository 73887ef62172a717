"""One game as the JSON object that `referee export` prints."""

import hashlib
from typing import Any

from referee.protocol.replay import Step
from referee.results.rows import StoredGame


def export_game(game: StoredGame) -> dict[str, Any]:
    replay = game.replay()
    return {
        "game": game.number,
        # From the table's bots alone, so that it tells nothing about the seed.
        "deal": f"{hashlib.sha256(game.table.label.encode()).hexdigest()[:16]}-{game.deal}",
        "bots": [bot.name for bot in game.bots],
        "revisions": [bot.revision for bot in game.bots],
        "first": replay.first,
        "hands": replay.hands,
        "places": replay.places,
        "max_turns_reached": replay.stopped,
        "forfeits": [
            {"seat": forfeit.seat, "reason": forfeit.reason, "after_turns": forfeit.turns}
            for forfeit in game.record().forfeits
        ],
        "turns": [_turn(step) for step in replay.steps],
        "stage": game.table.stage,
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
