"""Describe a try or a review, and write its games for the viewer."""

import math
from typing import Any

from referee.analysis.intervals import wilson
from referee.analysis.sightings import stored_marks
from referee.lab.review import Review, ReviewedHabit
from referee.live.try_record import Score, Try, TryGame
from referee.protocol.habits import HABITS
from referee.reports.remarks import mark_sentences
from referee.reports.web.replay_data import pack_replay, viewer_script
from referee.server.entrant_view import for_entrant
from referee.server.error_places import error_places
from referee.text import printable


def describe_try(attempt: Try) -> dict[str, Any]:
    score, wins = attempt.score, round(attempt.score.wins, 2)
    return {
        "id": attempt.id,
        "kind": attempt.kind,
        "state": attempt.state,
        "asked": attempt.asked,
        "opponents": attempt.opponents,
        "planned_games": attempt.planned_games if attempt.kind == "try" else None,
        "games": score.games,
        "wins": int(wins) if wins == int(wins) else wins,
        "win_share": _rounded(win_share(score)) if score.games else None,
        "change": _rounded(change(attempt.previous, score)) if attempt.previous and score.games else None,
        "report": list(map(for_entrant, attempt.report)),
        "errors": error_places("\n".join(attempt.report), attempt.paths),
        "results": [_describe_game(game) for game in attempt.games.values()],
        "review": attempt.review and _describe_review(attempt.review),
    }


def win_share(score: Score) -> tuple[float, float, float]:
    """Return the share of wins with Wilson's 95% interval. Each game of a try has a deal of its own."""
    share = score.wins / score.games
    return share, *wilson(share, score.games)


def change(before: Score, after: Score) -> tuple[float, float, float]:
    """Return the change in the share of wins, with Newcombe's 95% interval."""
    (old, old_low, old_high), (new, low, high) = win_share(before), win_share(after)
    gain = new - old
    return gain, gain - math.hypot(new - low, old_high - old), gain + math.hypot(high - new, old - old_low)


def game_script(game: TryGame) -> bytes:
    seats: list[dict[str, object]] = [{"name": bot.name} for bot in game.stored.bots]
    for seat, why in game.explanations.items():
        seats[seat] |= {"problem": why.problem, "details": why.details()}
    own = {
        "prints": game.prints,
        "notes": {turn: printable(note, keep="\n") for turn, note in game.notes.items()},
        "log": "\n".join([*game.prints.values(), game.log]).strip(),
        "marks": mark_sentences(stored_marks(game.stored, game.seat)),
    }
    seats[game.seat] |= {key: value for key, value in own.items() if value}
    return viewer_script(pack_replay(game.stored, game.stored.replay()), seats)


def _rounded(figures: tuple[float, float, float]) -> dict[str, float]:
    return {key: round(figure, 4) for key, figure in zip(("value", "low", "high"), figures, strict=True)}


def _describe_game(game: TryGame) -> dict[str, Any]:
    return {
        "game": game.stored.number,
        "seat": game.seat,
        "place": game.places[0],
        "forfeit": game.forfeit and game.forfeit.reason,
        "first_print": min(game.prints, default=None),
    }


def _describe_review(review: Review) -> dict[str, Any]:
    return {
        "games": review.games,
        "in_doubt": review.in_doubt,
        "faults": [
            {"kind": each.kind, "count": each.count, "game": each.game, "turn": each.turn}
            for each in review.mishaps
        ],
        "habits": [_describe_habit(each) for each in review.habits],
    }


def _describe_habit(reviewed: ReviewedHabit) -> dict[str, Any]:
    sighting, verdict = reviewed.sighting, reviewed.gain.verdict
    habit = HABITS[sighting.habit]
    return {
        "habit": habit.id,
        "sign": habit.sign,
        "per_game": round(sighting.per_game, 2),
        "gain": verdict and _rounded((verdict.gap, verdict.low, verdict.high)),
        "advice": habit.advice if reviewed.gain.is_clear else None,
        "examples": [{"game": each.game, "turn": each.mark.turn} for each in sighting.examples],
    }
