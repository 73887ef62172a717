"""Search for a bot's best arguments, and then test them against its defaults on new deals."""

import secrets
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

import msgspec
import numpy as np
import trio
from msgspec.structs import replace

from referee.analysis.search import POPULATION, Parameter, Round, Search, rounds_wanted
from referee.cancelling import entered_in_thread, in_thread
from referee.config.model import Config
from referee.entries.snapshot import digest_with
from referee.errors import BadInput, Option, only_first_error
from referee.lab.comparison import Comparison, ComparisonSettings, play_comparison
from referee.results.job import Batch, MatchJob
from referee.results.journal import read_journal, write_journal
from referee.results.keys import table_key
from referee.results.location import has_database, lock_results
from referee.results.rows import Setup
from referee.runners.runner import Admitted, Runner
from referee.tournament.admission import Field, admit
from referee.tournament.context import open_context
from referee.tournament.reporter import Reporter
from referee.tournament.setup import changes_between, setup_for

# Of the budget, one game in this many is kept for the test.
_TEST_PART = 4
# A candidate gets new processes, whose start would take longer than fewer games do.
_FEWEST_DEALS = 4
FEWEST_GAMES = 200
_ELSEWHERE: dict[Option, str] = {"results": "Choose another folder with {}."}


class Tuned(msgspec.Struct):
    best: dict[str, int | float]
    search_games: int
    # Of the best against the defaults.
    comparison: Comparison


class SearchProgress(msgspec.Struct):
    round: int
    rounds: int
    # Over the round's candidates.
    win_share: float
    best: dict[str, int | float]


class _Journal(msgspec.Struct):
    setup: Setup
    digests: dict[str, str]
    parameters: list[Parameter]
    # For each candidate.
    deals: Annotated[int, msgspec.Meta(ge=1)]
    rounds: list[Round] = []

    def __post_init__(self) -> None:
        shape = [len(self.parameters)] * POPULATION
        if any([*map(len, each.points)] != shape or len(each.scores) != POPULATION for each in self.rounds):
            raise ValueError("a round is incomplete")


def as_arguments(values: Mapping[str, int | float]) -> list[str]:
    return [f"{name}={value}" for name, value in values.items()]


async def tune(
    config: Config,
    parameters: Sequence[Parameter],
    games: int,
    jobs: int,
    reporter: Reporter,
    so_far: Callable[[SearchProgress], None],
) -> Tuned:
    """Search for the best arguments, and test them.

    `config.sources` is a `comparison_field` of the bot twice: to be tuned, and as it is.
    The search and the test share `games`. It goes on from the same search in `config.results`.
    """
    tuned, *others = config.sources
    async with open_context(config, reporter.note, jobs) as context:
        field = await admit(replace(config, sources=others), context, doing=reporter.doing)
        field.require_all()
        async with entered_in_thread(lock_results(config.results)):
            journal = await in_thread(_open_journal, config, field, parameters, games, reporter)
            bots = [field.bots[source.name] for source in others]
            rounds = max(
                (games - games // _TEST_PART) // (POPULATION * journal.deals), len(journal.rounds), 1
            )
            table = _RoundPlayer(journal, bots, context.runner, reporter, rounds)
            search = await in_thread(_search_so_far, journal)
            while len(journal.rounds) < rounds:
                points = search.ask()
                played = Round(points, await table.scores([search.values(point) for point in points]))
                search.tell(played)
                journal.rounds.append(played)
                await in_thread(write_journal, config.results, journal)
                so_far(
                    SearchProgress(len(journal.rounds), rounds, float(np.mean(played.scores)), search.best())
                )
            if all(len(set(each.scores)) == 1 for each in journal.rounds):
                reporter.note("No argument changed any score. Does the bot read these names?")

            best, setup = search.best(), journal.setup
            reporter.note(f"Testing {' '.join(as_arguments(best))} against the defaults, on new deals.")
            field.sources[tuned.name], field.bots[tuned.name] = tuned, _given(bots[0], tuned.name, best)
            deals = max(1, games // _TEST_PART // (2 * setup.table_size))
            test = replace(config, seed=f"{setup.seed} test {rounds}", deals=deals)
            comparison = await play_comparison(
                test,
                ComparisonSettings(stop_early=False),
                field,
                context.runner,
                reporter,
                lambda comparison: None,
            )
            return Tuned(best, rounds * POPULATION * journal.deals, comparison)


def _open_journal(
    config: Config, field: Field, parameters: Sequence[Parameter], games: int, reporter: Reporter
) -> _Journal:
    stored = read_journal(config.results, _Journal)
    seed = config.seed or (stored.setup.seed if stored else secrets.token_hex(16))
    setup = setup_for(replace(config, seed=seed), [*field.bots], None)
    if stored is None:
        if has_database(config.results):
            raise BadInput(f"{config.results} holds results that are not those of a search.", _ELSEWHERE)
        deals = max(
            _FEWEST_DEALS, (games - games // _TEST_PART) // (POPULATION * rounds_wanted(len(parameters)))
        )
        return _Journal(setup, field.digests, list(parameters), deals)
    changes = changes_between(stored.setup, setup)
    if stored.digests != field.digests:
        changes.append("the bot or its opponents have changed")
    if stored.parameters != list(parameters):
        changes.append("the parameters have changed")
    if changes:
        raise BadInput(f"{config.results} holds another search: {'; '.join(changes)}.", _ELSEWHERE)
    reporter.note(f"Going on after round {len(stored.rounds)} of the search in {config.results}.")
    return stored


def _search_so_far(journal: _Journal) -> Search:
    search = Search(journal.parameters, int.from_bytes(table_key(journal.setup.seed, "search")))
    for played in journal.rounds:
        search.tell(played)
    return search


def _given(bot: Admitted, name: str, values: Mapping[str, int | float]) -> Admitted:
    """Return the same build, with more arguments."""
    words, snapshot, program = as_arguments(values), bot.snapshot, bot.program
    launch = replace(program.launch, argv=[*program.launch.argv, *words])
    return Admitted(
        replace(snapshot, name=name, digest=digest_with(snapshot.digest, words)),
        replace(program, name=name, launch=launch, ran=f"{program.ran} {shlex.join(words)}"),
    )


class _RoundPlayer:
    """A `_RoundPlayer` plays the search's rounds, and stores no game.

    A round's candidates get the same deals and the same seat.
    """

    def __init__(
        self, journal: _Journal, bots: list[Admitted], runner: Runner, reporter: Reporter, rounds: int
    ) -> None:
        self._journal, self._runner, self._reporter = journal, runner, reporter
        self._bot, self._opponents = bots[0], sorted(bots[1:], key=lambda bot: bot.program.name)
        self._played = len(journal.rounds) * POPULATION * journal.deals
        self._planned = rounds * POPULATION * journal.deals
        self._explained: set[tuple[int, str]] = set()

    async def scores(self, candidates: list[dict[str, int | float]]) -> list[float]:
        """Return each candidate's share of wins in the next round."""
        wins = [0.0] * len(candidates)
        waiting = enumerate(candidates)

        async def play_each() -> None:
            for index, values in waiting:
                wins[index] = await self._win_share(values)

        with only_first_error():
            async with trio.open_nursery() as nursery:
                for _ in range(self._runner.slots):
                    nursery.start_soon(play_each)
        return wins

    async def _win_share(self, values: dict[str, int | float]) -> float:
        setup, number, deals = self._journal.setup, len(self._journal.rounds), self._journal.deals
        bots = [_given(self._bot, " ".join(as_arguments(values)), values), *self._opponents]
        names, key = [bot.program.name for bot in bots], table_key(setup.seed, f"round {number}")
        job = MatchJob(0, names, key, number % len(bots), 0, deals, setup.rules, setup.limits)
        places = bytearray()

        async def deliver(batch: Batch) -> None:
            places.extend(batch.places)
            self._played += len(batch.records)
            self._reporter.progress(self._played, self._planned)
            for fault in batch.faults:
                if (kind := (fault.position, (why := fault.explanation).reason)) not in self._explained:
                    self._explained.add(kind)
                    who = names[fault.position] if fault.position else f"With {names[0]}, the bot"
                    self._reporter.note(f"{who} forfeited ({why.reason}): it {why.problem}.\n{why.details()}")

        await self._runner.play(job, bots, deliver)
        first = np.frombuffer(places, np.uint8).reshape(-1, len(bots)) == 1
        return float((first[:, 0] / np.maximum(first.sum(axis=1), 1)).mean())
