import argparse
import json
from pathlib import Path

import trio

from referee.analysis.sequential import DEFAULT_MARGIN, Verdict
from referee.cli.arguments import add_jobs, number, whole_number
from referee.cli.console import Console
from referee.cli.match import note_how_to_replay
from referee.cli.quick_config import BOT_HELP, add_table_arguments, quick_config
from referee.contest.comparison import Comparison, compare, comparison_field
from referee.contest.config import Config
from referee.entries.source import from_argument
from referee.errors import BadInput
from referee.rules.variants import MAX_SEATS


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
    with Console() as console:
        console.note(f"Comparing {new} with {old}, each against {', '.join(opponents)}.")

        def so_far(comparison: Comparison) -> None:
            console.note(f"{comparison.games:>9,} games: {_gap(comparison.verdict)}")

        comparison = trio.run(compare, config, arguments.margin, arguments.jobs, console, so_far)
    verdict, games, forfeits = comparison.verdict, comparison.games, comparison.forfeits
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
    config.sources = comparison_field(
        from_argument(arguments.new), from_argument(arguments.old), against, seats
    )
    config.deals = arguments.max_games // (2 * seats)
    return config


def _gap(verdict: Verdict) -> str:
    return f"{verdict.gap:+.0f} Elo (95% interval {verdict.low:+.0f} to {verdict.high:+.0f})"
