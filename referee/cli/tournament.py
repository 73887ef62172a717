import argparse
import json
from pathlib import Path

import msgspec
import trio

from referee.cli.arguments import add_format, add_jobs, add_round
from referee.cli.console import Console, note, note_round, quoted
from referee.config.file import load_config
from referee.config.model import Config
from referee.results.reader import open_results
from referee.text import printable
from referee.tournament.estimate import estimate
from referee.tournament.run import Options, run_tournament


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", type=Path, help="the tournament's TOML file")
    add_round(parser)
    add_jobs(parser)
    parser.add_argument(
        "--results",
        metavar="DIR",
        type=Path,
        help="keep the games in this folder (default: NAME.results beside NAME.toml)",
    )
    parser.add_argument("--fresh", action="store_true", help="set the stored results aside and start again")
    parser.add_argument("--skip-broken", action="store_true", help="leave out bots that cannot start")
    add_format(parser)
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="estimate the games, time and disk space that it needs, and store nothing",
    )
    parser.add_argument(
        "--yes", action="store_true", help="go ahead even if a round-robin has over 2,000 tables"
    )
    parser.add_argument("--cluster", metavar="ADDRESS", help="play on the workers of this Dask scheduler")


def run(arguments: argparse.Namespace) -> None:
    config = load_config(arguments.config, arguments.results, round=arguments.round)
    note_round(config.round)
    for text in config.notes:
        note(text)
    options = Options(
        jobs=arguments.jobs,
        cluster=arguments.cluster,
        fresh=arguments.fresh,
        skip_broken=arguments.skip_broken,
        confirmed=arguments.yes,
    )
    if arguments.dry_run:
        _dry_run(config, options, arguments.format)
        return
    try:
        play_and_print(config, options, arguments.format)
    except KeyboardInterrupt as interrupt:
        again = "the command again without --fresh" if options.fresh else "the same command again"
        interrupt.add_note(f"Finished games are stored. To go on, run {again}.")
        raise
    if config.round and config.deadline and not config.is_past_deadline():
        note(f"\nThis was a trial. Run it again after the deadline, {config.deadline.isoformat(' ')}.")
    note(f"\nFor a web page with the leaderboard and replays: referee report {quoted(config.results)}")


def play_and_print(config: Config, options: Options, style: str) -> None:
    with Console(show_bar=not options.trace) as console:
        trio.run(run_tournament, config, options, console)

    # These imports are late, so that loading numpy does not delay the first game.
    from referee.analysis.standings import Standings
    from referee.reports.tables import render, standings_notes

    with open_results(config.results) as results:
        standings = Standings(results)
        print(render(standings, "standings", style), flush=True)
        if style in ("csv", "json"):
            for text in standings_notes(standings):
                note(text)


def _dry_run(config: Config, options: Options, style: str) -> None:
    plan, parallel = trio.run(estimate, config, options, Console())
    if style == "json":
        fields = msgspec.to_builtins(plan)
        print(json.dumps({key: value for key, value in fields.items() if key != "usage" or value}))
        return
    print(f"{config.name}: {config.schedule.kind}, {plan.bots} bots")
    print(f"Tables: {plan.tables:,}")
    print(f"Games:  {plan.games:,}, of which {plan.games_to_play:,} are still to play")
    if plan.games_to_play:
        print(f"Time:   about {_rounded(plan.seconds, _TIME_UNITS)}, playing {parallel} at once")
        print(f"Disk:   about {_rounded(plan.disk_bytes, _DISK_UNITS)}, and the bots' logs")
        for name, milliseconds in list(plan.slow_bots.items())[:_MOST_SLOW_BOTS]:
            print(f"Slow:   {printable(name)} takes about {milliseconds:,} ms a decision")
        for name, used in plan.usage.items():
            cost = "" if used.cost is None else f", costing {used.cost:,.2f}"
            print(
                f"Model:  {printable(name)} needs about {used.requests:,} requests, "
                f"{used.tokens_in:,} tokens in and {used.tokens_out:,} out{cost}"
            )
        if plan.usage:
            note(
                "No request was made, so the time leaves out the waits for answers, and an agent's tokens "
                "are unknown. A model that reasons at length, or that makes games longer, needs more tokens."
            )
        among = f" among {plan.trial_bots} of the bots" if plan.trial_bots < plan.bots else ""
        note(f"Estimated from {plan.trial_games} trial games{among}, which were not stored.")


_MOST_SLOW_BOTS = 5
_TIME_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_DISK_UNITS = {"GB": 10**9, "MB": 10**6, "kB": 10**3}


def _rounded(amount: float, units: dict[str, int]) -> str:
    unit = next((unit for unit, size in units.items() if amount >= 2 * size), list(units)[-1])
    return f"{max(2, round(amount / units[unit])):,} {unit}"
