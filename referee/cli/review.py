"""Run `referee review`, and word its answer."""

import argparse
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import trio

from referee.cli.arguments import whole_number
from referee.cli.compare import add_comparison_arguments, comparison_config, describe_gap
from referee.cli.console import Console, quoted
from referee.cli.quick_config import BOT_HELP, named_bot
from referee.config.model import Config
from referee.lab.review import DEFAULT_GAMES, Review, ReviewedHabit, review
from referee.lab.review_games import Mishap
from referee.protocol.habits import HABITS
from referee.reports.formats import percent, rounded
from referee.text import counted

_WIDTH = 100
_HARDER = ("planner", "champion")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bot", metavar="BOT", help=BOT_HELP)
    parser.add_argument(
        "--max-games",
        metavar="N",
        type=whole_number(1, 10**7),
        default=DEFAULT_GAMES,
        help="play at most this many games, once each habit has had its first round (default: %(default)s)",
    )
    parser.add_argument(
        "--results",
        metavar="DIR",
        type=Path,
        help="keep the bot's games in this folder (default: a new review-N.results). "
        "Any other results in it are moved to DIR/old-N.",
    )
    add_comparison_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    config = comparison_config(arguments, "review", [named_bot(arguments.bot, arguments.config)], ())
    name, *opponents = (source.name for source in config.sources)
    latest: Review | None = None
    with Console() as console:
        console.note(f"Reviewing {name} against {', '.join(opponents)}.")

        def so_far(answer: Review) -> None:
            nonlocal latest
            for line in _news(latest, answer):
                console.note(line)
            latest = answer

        try:
            answer = trio.run(review, config, arguments.max_games, arguments.jobs, console, so_far)
        except KeyboardInterrupt as interrupt:
            if latest:
                interrupt.add_note(f"This is the answer so far.\n\n{_as_text(latest, config)}")
            raise
    print(json.dumps(_as_json(answer, config)) if arguments.format == "json" else _as_text(answer, config))


def _news(before: Review | None, now: Review) -> Iterator[str]:
    """Yield a line for each kind of mishap and each piece of advice that is new."""
    start = f"So far, after {now.games:,} games:"
    for mishap in now.mishaps:
        if not before or mishap.kind not in [each.kind for each in before.mishaps]:
            yield f"{start} {_mishap_words(mishap, now)}"
    known = [habit.sighting.habit for habit in before.advice] if before else []
    for habit in now.advice:
        if habit.sighting.habit not in known:
            yield f"{start} mending {habit.sighting.habit} gains {_gain_words(habit)}."
            yield _paragraph(HABITS[habit.sighting.habit].advice)
    if not before:
        yield f"{start} it wins {percent(now.win_share)} of its games. Now its habits are tried, one by one."


def _as_text(answer: Review, config: Config) -> str:
    name = config.sources[0].name
    parts = [f"{name} won {percent(answer.win_share)} of {answer.own_games:,} games."]
    parts += [_mishap_text(mishap, answer, config) for mishap in answer.mishaps]
    parts += [_advice_text(number, habit, config) for number, habit in enumerate(answer.advice, start=1)]
    others = [habit for habit in answer.habits if not habit.gain.is_clear]
    if not answer.advice:
        parts.append(_no_advice_text(answer, config))
    if others:
        lines = (f"   {each.sighting.habit}, {_how_often(each)}: {_gain_words(each)}" for each in others)
        parts.append("\n".join(["Mending these habits gave no clear gain, so they are not advice:", *lines]))
    if any(habit.gain.verdict is None for habit in others) and not answer.mishaps:
        parts.append(
            "The bot forfeited when its moves were replaced, which says nothing about the habit.\n"
            'If it keeps its own list of its cards, make it read "hand" from each request instead.'
        )
    ending = f"The review took {answer.games:,} games."
    if answer.in_doubt:
        ending += " More games might find more, or change the order: see --max-games."
    if answer.advice:
        ending += "\nEach gain is for that change alone, against these opponents."
        ending += " Make one change, and review again."
    return "\n\n".join([*parts, ending])


def _mishap_words(mishap: Mishap, answer: Review) -> str:
    if mishap.explanation:
        return f"it forfeited {mishap.count:,} of {answer.own_games:,} games ({mishap.kind})."
    return f"it made {counted(mishap.count, 'foul')} in {answer.own_games:,} games."


def _mishap_text(mishap: Mishap, answer: Review, config: Config) -> str:
    lines = [f"Fix this first: {_mishap_words(mishap, answer)}"]
    if why := mishap.explanation:
        lines += [f"   In game {mishap.game}, it {why.problem}.", textwrap.indent(why.details(), " ")]
    else:
        lines.append('   A foul costs the whole pile. Leave "rank" and "count" out of the reply.')
    return "\n".join([*lines, _where_to_look(mishap.game, mishap.turn, config)])


def _advice_text(number: int, reviewed: ReviewedHabit, config: Config) -> str:
    habit, example = HABITS[reviewed.sighting.habit], reviewed.sighting.examples[0]
    lines = [
        f"{number}. {habit.id}: mending it gains {_gain_words(reviewed)}",
        _paragraph(f"It {habit.sign}, {_how_often(reviewed)}."),
        _paragraph(habit.advice),
        _where_to_look(example.game, example.mark.turn, config),
    ]
    return "\n".join(lines)


def _no_advice_text(answer: Review, config: Config) -> str:
    text = "No habit has a clear gain against these opponents."
    if answer.mishaps:
        return text
    seated = {source.name for source in config.sources[1:]}
    harder = [f"--against sample:{name}" for name in _HARDER if name not in seated][: len(seated)]
    flags = " ".join(harder) or "--against and the strongest bots that you have"
    return (
        f"{text} Harder opponents may punish a habit that these do not.\nTo try some, review it with {flags}"
    )


def _where_to_look(game: int, turn: int | None, config: Config) -> str:
    command = f"referee replay {quoted(config.results)} {game} --bot={quoted(config.sources[0].name)}"
    return f"   Look at {f'turn {turn}' if turn else 'the end'} of: {command}"


def _gain_words(habit: ReviewedHabit) -> str:
    verdict = habit.gain.verdict
    return describe_gap(verdict) if verdict else "not measured, because the bot forfeited too many games"


def _how_often(habit: ReviewedHabit) -> str:
    return f"{habit.sighting.per_game:.2f} times a game"


def _paragraph(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="   ", subsequent_indent="   ")


def _as_json(answer: Review, config: Config) -> dict[str, Any]:
    name, *opponents = (source.name for source in config.sources)
    return {
        "bot": name,
        "against": opponents,
        "results": str(config.results),
        "games": answer.games,
        "own_games": answer.own_games,
        "win_share": rounded(answer.win_share),
        "in_doubt": answer.in_doubt,
        "faults": msgspec.to_builtins(answer.mishaps),
        "habits": [_habit_json(habit, len(config.sources)) for habit in answer.habits],
    }


def _habit_json(habit: ReviewedHabit, seats: int) -> dict[str, Any]:
    sighting, verdict = habit.sighting, habit.gain.verdict
    return {
        "habit": sighting.habit,
        "per_game": rounded(sighting.per_game),
        "gain": verdict and round(verdict.gap, 1),
        "gain_low": verdict and round(verdict.low, 1),
        "gain_high": verdict and round(verdict.high, 1),
        "clear": habit.gain.is_clear,
        "advice": HABITS[sighting.habit].advice if habit.gain.is_clear else None,
        "examples": [{"game": each.game, "turn": each.mark.turn} for each in sighting.examples],
        "games": habit.gain.deals * seats,
    }
