"""What the commands that run bots have in common."""

import contextlib
from collections.abc import Callable, Iterator

import trio

from referee.bots.workshop import Workshop, open_workshop
from referee.cli.console import Console
from referee.tournament.config import Config
from referee.tournament.entry import hidden_paths
from referee.tournament.results import open_results
from referee.tournament.run import Options, check_before_starting, run_tournament
from referee.tournament.workers import Runner, local_runner


@contextlib.contextmanager
def confined_workshop(config: Config, note: Callable[[str], None]) -> Iterator[Workshop]:
    with open_workshop(note) as workshop:
        workshop.confine(config.sandbox, hidden_paths(config))
        yield workshop


@contextlib.contextmanager
def somewhere_to_play(
    config: Config, console: Console, jobs: int, cluster: str | None = None
) -> Iterator[tuple[Workshop, Runner]]:
    if cluster is None:
        with confined_workshop(config, console.note) as workshop, local_runner(workshop, jobs) as runner:
            yield workshop, runner
        return
    from referee.tournament.cluster import cluster_runner

    hidden = [str(path) for path in hidden_paths(config)]
    with (
        open_workshop(console.note) as workshop,
        cluster_runner(cluster, config.sandbox, hidden, console.note) as remote,
    ):
        yield workshop, remote


def play_and_print(
    config: Config, options: Options, jobs: int, style: str, cluster: str | None = None
) -> None:
    check_before_starting(config, options)
    with (
        Console(show_bar=not options.trace) as console,
        somewhere_to_play(config, console, jobs, cluster) as (workshop, runner),
    ):
        trio.run(run_tournament, config, options, workshop, runner, console)

    # Only now: the workers were forked, and have no use for numpy.
    from referee.ratings.standings import Standings
    from referee.reports.tables import render, standings_notes

    with open_results(config.results) as results:
        standings = Standings(results)
        print(render(standings, "standings", style), flush=True)
        if style in ("csv", "json"):
            for text in standings_notes(standings):
                console.note(text)
