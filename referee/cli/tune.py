import argparse
import json
import os
import shlex
from pathlib import Path

import trio

from referee.analysis.search import Parameter
from referee.analysis.sequential import DEFAULT_MARGIN
from referee.cli.arguments import whole_number
from referee.cli.compare import (
    add_comparison_arguments,
    comparison_config,
    comparison_json,
    describe_gap,
    how_to_go_on,
    note_forfeits,
)
from referee.cli.console import Console, note, quoted
from referee.cli.quick_config import BOT_HELP
from referee.entries.source import PARAMETER_NAME, Source, from_argument
from referee.errors import BadInput
from referee.lab.tuning import FEWEST_GAMES, SearchProgress, Tuned, as_arguments, tune
from referee.reports.formats import percent

_MOST_PARAMETERS = 32
_LARGEST_BOUND = 1e15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bot", metavar="BOT", help=BOT_HELP)
    parser.add_argument(
        "--param",
        metavar="NAME=LOW:HIGH[:int]",
        type=_parameter,
        action="append",
        required=True,
        help="try values from LOW to HIGH for the bot's argument NAME=VALUE, and only whole numbers "
        "with :int; repeat it for more",
    )
    parser.add_argument(
        "--games",
        metavar="N",
        type=whole_number(FEWEST_GAMES, 10**7),
        default=40_000,
        help="play this many games in all, of which a quarter test the best values (default: %(default)s)",
    )
    parser.add_argument(
        "--results",
        metavar="DIR",
        type=Path,
        help="keep the search in this folder, or go on with the one there (default: a new tune-N.results)",
    )
    add_comparison_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    bot = from_argument(arguments.bot)
    _check_names(arguments.param, bot)
    config = comparison_config(arguments, "tune", [bot, bot], ("tuned", "defaults"))
    names = [source.name for source in config.sources]
    with Console() as console:
        console.note(f"Tuning {bot.name} against {', '.join(names[2:])}, in {arguments.games:,} games.")

        def so_far(now: SearchProgress) -> None:
            console.note(
                f"Round {now.round} of {now.rounds}: candidates won {percent(now.win_share)}; "
                f"best so far {' '.join(as_arguments(now.best))}"
            )

        try:
            tuned = trio.run(tune, config, arguments.param, arguments.games, arguments.jobs, console, so_far)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Finished rounds are stored. {how_to_go_on(config)}")
            raise
    if arguments.format == "json":
        comparison = comparison_json(tuned.comparison, names[:2], DEFAULT_MARGIN)
        answer = {"best": tuned.best, "search_games": tuned.search_games, "comparison": comparison}
        print(json.dumps(answer), flush=True)
    else:
        print(_text(tuned), flush=True)
    note_forfeits(tuned.comparison, config)
    # Unless it is a path, the argument is in a shell's quoting already.
    as_given = shlex.quote(arguments.bot) if os.path.lexists(arguments.bot) else arguments.bot
    note(f"\nThe search and the test's games are kept in {config.results}.")
    note(f"As a BOT in other commands: {quoted(' '.join([as_given, *as_arguments(tuned.best)]))}")


def _parameter(text: str) -> Parameter:
    name, _, rest = text.partition("=")
    ends = rest.removesuffix(":int").split(":")
    whole = rest.endswith(":int")
    try:
        low, high = map(int if whole else float, ends)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like call=0:1 or pad=0:4:int") from None
    if not PARAMETER_NAME.fullmatch(name):
        raise argparse.ArgumentTypeError(f"{text!r} needs a name that starts with a letter and has no space")
    if not -_LARGEST_BOUND <= low < high <= _LARGEST_BOUND:
        raise argparse.ArgumentTypeError(f"{text!r} needs LOW below HIGH, both within ±{_LARGEST_BOUND:g}")
    return Parameter(name, low, high, whole)


def _check_names(parameters: list[Parameter], bot: Source) -> None:
    if len(parameters) > _MOST_PARAMETERS:
        raise BadInput(f"at most {_MOST_PARAMETERS} parameters can be tuned at once. Leave some out.")
    taken = {word.partition("=")[0] for word in (*bot.arguments, *bot.command) if "=" in word}
    for parameter in parameters:
        if parameter.name in taken:
            raise BadInput(f"'{parameter.name}' is given twice. Give it once, in BOT or with --param.")
        taken.add(parameter.name)


def _text(tuned: Tuned) -> str:
    verdict = tuned.comparison.verdict
    sentence = {
        "better": "It is better than the defaults.",
        "worse": "It is worse than the defaults, so keep those.",
        "same": f"No gain: it is within {DEFAULT_MARGIN} Elo of the defaults.",
        "undecided": "No gain over the defaults was shown. More --games may show a small one.",
    }[verdict.outcome]
    return (
        f"Best in {tuned.search_games:,} games: {' '.join(as_arguments(tuned.best))}\n{sentence}\n"
        f"Gap: {describe_gap(verdict)}, in {tuned.comparison.games:,} games on new deals."
    )
