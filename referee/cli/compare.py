import argparse
import json
import time
from pathlib import Path
from typing import Any

import trio

from referee.analysis.sequential import DEFAULT_MARGIN, Verdict
from referee.cli.arguments import add_jobs, number, whole_number
from referee.cli.console import Console, note, quoted
from referee.cli.match import note_how_to_replay
from referee.cli.quick_config import BOT_HELP, add_table_arguments, named_bot, quick_config
from referee.config.model import Config
from referee.entries.source import Source
from referee.errors import BadInput
from referee.lab.comparison import Comparison, ComparisonSettings, compare, comparison_field
from referee.reports.formats import Grid, as_table, percent, rounded
from referee.rules.variants import MAX_SEATS
from referee.text import counted

_ROUGH_NOTE_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("new", metavar="NEW", help=BOT_HELP)
    parser.add_argument(
        "old", metavar="OLD", nargs="+", help="the version to beat; name several to rank them all"
    )
    parser.add_argument(
        "--margin",
        metavar="ELO",
        type=number(1, 1000),
        default=DEFAULT_MARGIN,
        help="count a gap of up to this many Elo points as no difference (default: %(default)s)",
    )
    parser.add_argument(
        "--max-games",
        metavar="N",
        type=whole_number(2 * MAX_SEATS, 10**7),
        default=200_000,
        help="give up after this many games (default: %(default)s)",
    )
    parser.add_argument(
        "--results",
        metavar="DIR",
        type=Path,
        help="keep the games in this folder (default: a new compare-N.results). If it holds the same "
        "comparison, that goes on. Any other results in it are moved to DIR/old-N.",
    )
    add_comparison_arguments(parser)


def add_comparison_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        metavar="BOT",
        action="append",
        default=[],
        help="play against this bot; repeat it for more",
    )
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        default="text",
        help="print the answer in this format (default: text)",
    )
    add_jobs(parser)
    add_table_arguments(parser, same_if=" against opponents of the same names")


def run(arguments: argparse.Namespace) -> None:
    bots = [named_bot(bot, arguments.config) for bot in (arguments.new, *arguments.old)]
    config = comparison_config(arguments, "compare", bots, ("new", "old") if len(bots) == 2 else ())
    games_per_deal = len(bots) * (config.table_size or 0)
    config.deals = arguments.max_games // games_per_deal
    if not config.deals:
        raise BadInput(f"one deal takes {games_per_deal:,} games with this many bots. Raise --max-games.")
    names = [source.name for source in config.sources]
    versions, opponents = names[: len(bots)], names[len(bots) :]
    latest = "The versions had not yet finished a game on the same deal."
    next_rough_note = 0.0
    with Console() as console:
        console.note(
            f"Comparing {versions[0]} with {', '.join(versions[1:])}, each against {', '.join(opponents)}."
        )

        def so_far(comparison: Comparison) -> None:
            nonlocal latest, next_rough_note
            estimate = _estimate(comparison)
            latest = f"So far, after {comparison.games:,} games: {estimate}."
            if comparison.is_rough:
                if time.monotonic() < next_rough_note:
                    return
                next_rough_note = time.monotonic() + _ROUGH_NOTE_SECONDS
            console.note(f"{comparison.games:>9,} games: {estimate}")

        try:
            terms = ComparisonSettings(len(bots), arguments.margin)
            comparison = trio.run(compare, config, terms, arguments.jobs, console, so_far)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"{latest} {how_to_go_on(config)}")
            raise
    if arguments.format == "json":
        print(json.dumps(comparison_json(comparison, versions, arguments.margin)), flush=True)
    elif len(versions) == 2:
        print(_verdict_text(comparison, *versions, margin=arguments.margin), flush=True)
    else:
        print(_ranking_text(comparison, arguments.margin), flush=True)
    note_forfeits(comparison, config)
    note_how_to_replay(config)


def comparison_config(
    arguments: argparse.Namespace, name: str, versions: list[Source], tags: tuple[str, ...]
) -> Config:
    config = quick_config(arguments, name)
    against = [named_bot(bot, arguments.config) for bot in arguments.against]
    seats = config.table_size = arguments.seats or max(config.table_size or 0, len(against) + 1)
    if len(against) >= min(seats, MAX_SEATS):
        raise BadInput(
            f"{len(against)} opponents leave no seat free. Name fewer, or raise --seats (at most 10)."
        )
    config.sources = comparison_field(versions, against, seats, tags)
    return config


def how_to_go_on(config: Config) -> str:
    return f"To go on, run the same command with --results {quoted(config.results)}"


def note_forfeits(comparison: Comparison, config: Config) -> None:
    if comparison.forfeits:
        note(
            f"{counted(comparison.forfeits, 'forfeit')} counted as lost. "
            f"See: referee standings {quoted(config.results)} --table faults"
        )


def comparison_json(comparison: Comparison, versions: list[str], margin: float) -> dict[str, Any]:
    verdict = comparison.verdict
    ranking = [
        {"rank": rank, "bot": row.bot, "win_share": rounded(row.win_share)}
        | _figures(row.against_first or Verdict("same", 0, 0, 0))
        | {"against_next": row.against_next and row.against_next.outcome, "forfeits": row.forfeits}
        for rank, row in enumerate(comparison.ranking, start=1)
    ]
    return (
        {"new": versions[0], "old": versions[1], "verdict": verdict.outcome}
        | {"margin": margin, "games": comparison.games}
        | _figures(verdict)
        | {"forfeits": comparison.forfeits, "ranking": ranking}
    )


def describe_gap(verdict: Verdict) -> str:
    return f"{verdict.gap:+.0f} Elo (95% interval {verdict.low:+.0f} to {verdict.high:+.0f})"


def _figures(verdict: Verdict) -> dict[str, Any]:
    figures = {"elo_gap": verdict.gap, "elo_low": verdict.low, "elo_high": verdict.high}
    return {key: round(value, 1) for key, value in figures.items()}


def _estimate(comparison: Comparison) -> str:
    if len(comparison.ranking) == 2:
        return describe_gap(comparison.verdict)
    return ", ".join(f"{row.bot} wins {percent(row.win_share)}" for row in comparison.ranking)


def _verdict_text(comparison: Comparison, *versions: str, margin: float) -> str:
    new, old = versions
    sentence = {
        "better": f"{new} is better than {old}.",
        "worse": f"{new} is worse than {old}.",
        "same": f"No difference above {margin:g} Elo between {new} and {old}.",
        "undecided": "Undecided: these games do not show which is better. Raise --max-games or --margin.",
    }[comparison.verdict.outcome]
    return f"{sentence}\nGap: {describe_gap(comparison.verdict)}, after {comparison.games:,} games."


def _ranking_text(comparison: Comparison, margin: float) -> str:
    words = {"same": f"within {margin:g} Elo"}
    rows = [
        [
            str(rank),
            row.bot,
            percent(row.win_share),
            describe_gap(row.against_first) if row.against_first else "",
            words.get(row.against_next.outcome, row.against_next.outcome) if row.against_next else "",
        ]
        for rank, row in enumerate(comparison.ranking, start=1)
    ]
    table = as_table(Grid(["#", "Bot", "Wins", "Gap to the first", "Against the next"], rows, [1, 3, 4]))
    advice = "" if comparison.is_decided else " To decide the rest, raise --max-games or --margin."
    return f"{table}\nAfter {comparison.games:,} games.{advice}"
