import argparse
import json
from pathlib import Path

import msgspec
import numpy as np
import trio

from referee.bots.source import MAX_NAME, from_argument
from referee.cli.arguments import add_jobs, number, whole_number
from referee.cli.console import Console
from referee.cli.match import note_how_to_replay
from referee.cli.playing import somewhere_to_play
from referee.cli.quick_config import BOT_HELP, add_table_arguments, quick_config, with_samples
from referee.errors import BadInput
from referee.ratings.outcomes import summarise
from referee.ratings.sequential import DEALS_PER_LOOK, DEFAULT_MARGIN, Verdict, judge
from referee.rules.events import FORFEIT_REASONS
from referee.rules.settings import MAX_SEATS
from referee.tournament.comparison import run_comparison
from referee.tournament.config import Config
from referee.tournament.results import Results, open_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("new", metavar="NEW", help=BOT_HELP)
    parser.add_argument("old", metavar="OLD", help="the version to beat")
    parser.add_argument(
        "--against", metavar="BOT", action="append", default=[], help="an opponent; repeat it for more"
    )
    parser.add_argument(
        "--margin",
        metavar="ELO",
        type=number(1, 1000),
        default=DEFAULT_MARGIN,
        help="the largest gap that counts as no difference (default: %(default)s)",
    )
    parser.add_argument(
        "--max-games",
        metavar="N",
        type=whole_number(2 * MAX_SEATS, 10**7),
        default=200_000,
        help="give up after this many games (default: %(default)s)",
    )
    parser.add_argument("--results", metavar="DIR", type=Path, help="default: a new compare-N.results")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    add_jobs(parser)
    add_table_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    config = _config(arguments)
    new, old, *opponents = (source.name for source in config.sources)
    with Console() as console, somewhere_to_play(config, console, arguments.jobs) as (workshop, runner):
        console.note(f"Comparing {new} with {old}, each against {', '.join(opponents)}.")

        def settled(results: Results) -> bool:
            verdict, games, _ = _judge(results, arguments.margin)
            if verdict.outcome == "undecided":
                console.note(f"{games:>9,} games: {_gap(verdict)}")
            return verdict.outcome != "undecided"

        trio.run(run_comparison, config, DEALS_PER_LOOK, settled, workshop, runner, console)
    with open_results(config.results) as results:
        verdict, games, forfeits = _judge(results, arguments.margin)
    if arguments.format == "json":
        figures = {"elo_gap": verdict.gap, "elo_low": verdict.low, "elo_high": verdict.high}
        answer = {
            "new": new,
            "old": old,
            "verdict": verdict.outcome,
            "margin": arguments.margin,
            "games": games,
        }
        print(json.dumps(answer | {key: round(value, 1) for key, value in figures.items()}), flush=True)
    else:
        sentence = {
            "better": f"{new} is better than {old}.",
            "worse": f"{new} is worse than {old}.",
            "same": f"No difference above {arguments.margin:g} Elo between {new} and {old}.",
            "undecided": "Undecided. Raise --max-games or --margin.",
        }[verdict.outcome]
        print(f"{sentence}\nGap: {_gap(verdict)}, after {games:,} games.", flush=True)
    if forfeits:
        console.note(
            f"There were {forfeits:,} forfeits, which count as losses. See: referee standings --table faults"
        )
    note_how_to_replay(config)


def _config(arguments: argparse.Namespace) -> Config:
    config = quick_config(arguments, "compare")
    against = [from_argument(bot) for bot in arguments.against]
    seats = config.table_size = arguments.seats or max(config.table_size or 0, len(against) + 1)
    if len(against) >= min(seats, MAX_SEATS):
        raise BadInput(
            f"{len(against)} opponents leave no seat free. Name fewer, or raise --seats (at most 10)."
        )
    # The opponents are named first, so that the versions' names cannot change the deals.
    opponents = with_samples(against, seats - 1)
    versions = [(from_argument(arguments.new), "new"), (from_argument(arguments.old), "old")]
    named = [
        msgspec.structs.replace(bot, name=f"{bot.name[: MAX_NAME - 6]} ({age})") for bot, age in versions
    ]
    everyone = with_samples([*opponents, *named], 0)
    config.sources = [*everyone[-2:], *everyone[:-2]]
    config.deals = arguments.max_games // (2 * seats)
    return config


def _judge(results: Results, margin: float) -> tuple[Verdict, int, int]:
    """The verdict, the number of games and the number of forfeits. Each version is first at its table."""
    summary = summarise(results)
    outcomes = summary.outcomes
    wins = outcomes.win_shares()[:, 0]
    new, old = (
        np.bincount(outcomes.deal, wins * (outcomes.table == table)).astype(float) for table in (0, 1)
    )
    forfeits = sum(int(summary.tallies[reason].sum()) for reason in FORFEIT_REASONS)
    return judge(new, old, results.settings.table_size, margin), len(wins), forfeits


def _gap(verdict: Verdict) -> str:
    return f"{verdict.gap:+.0f} Elo (95% interval {verdict.low:+.0f} to {verdict.high:+.0f})"
