"""Play versions of a bot on the same deals, in the same seats, against the same opponents."""

import itertools
import math
from collections.abc import Callable, Sequence

import msgspec
import numpy as np
import trio

from referee.analysis.outcomes import Floats, first_shares, summarise
from referee.analysis.sequential import DEALS_PER_LOOK, DEFAULT_MARGIN, Verdict, judge
from referee.cancelling import entered_in_thread, in_thread
from referee.config.model import Config
from referee.entries.samples import with_distinct_names, with_samples
from referee.entries.source import MAX_NAME, Source
from referee.errors import only_first_error
from referee.results.keys import table_label
from referee.results.location import lock_results, set_aside
from referee.results.reader import StoredResults, results_if_any
from referee.results.rows import Setup
from referee.results.store import Store
from referee.rules.events import FORFEIT_REASONS
from referee.runners.runner import Runner
from referee.tournament.admission import Field, admit, keep_revisions
from referee.tournament.async_store import open_async_store
from referee.tournament.context import open_context
from referee.tournament.playing import play_missing
from referee.tournament.reporter import Reporter
from referee.tournament.setup import changes_between, setup_for

_SCHEDULE = "compare"
_ROUGH_SECONDS = 1


class ComparisonSettings(msgspec.Struct, frozen=True):
    """`ComparisonSettings` say how to compare.

    The first `versions` of a config's sources are compared, and the rest are their opponents.
    """

    versions: int = 2
    margin: float = DEFAULT_MARGIN
    # Stopping as soon as a gap is clear saves games, but tends to overstate it.
    stop_early: bool = True


class Placing(msgspec.Struct):
    bot: str
    win_share: float
    forfeits: int
    # None for the first, and for the last.
    against_first: Verdict | None
    against_next: Verdict | None


class Comparison(msgspec.Struct):
    # Of the first version that was named, against the second.
    verdict: Verdict
    ranking: list[Placing]
    games: int
    # The opponents' too.
    forfeits: int
    # It was made before the first round was over, so it decides nothing.
    is_rough: bool = False

    @property
    def is_decided(self) -> bool:
        return all(row.against_next.outcome != "undecided" for row in self.ranking if row.against_next)


def comparison_field(
    versions: Sequence[Source], against: Sequence[Source], seats: int, tags: Sequence[str] = ()
) -> list[Source]:
    """Return the versions, then their opponents, then samples to fill the seats.

    Any `tags` go after the versions' names.
    """
    # The opponents are named first, so that the versions' names cannot change the deals.
    opponents = with_samples(against, seats - 1)
    tagged = [
        msgspec.structs.replace(bot, name=f"{bot.name[: MAX_NAME - 3 - len(tag)]} ({tag})")
        for bot, tag in zip(versions, tags, strict=False)
    ]
    bare = [Source(opponent.name) for opponent in opponents]
    return [*with_distinct_names([*bare, *(tagged or versions)])[len(bare) :], *opponents]


async def compare(
    config: Config,
    terms: ComparisonSettings,
    jobs: int,
    reporter: Reporter,
    so_far: Callable[[Comparison], None],
) -> Comparison:
    """Play until the order is clear, or for `config.deals`. `config.sources` is a `comparison_field`.

    It goes on from the games in `config.results` if they are of the same comparison, or sets them aside.
    """
    async with open_context(config, reporter.note, jobs) as context:
        field = await admit(config, context, doing=reporter.doing)
        field.require_all()
        async with entered_in_thread(lock_results(config.results)):
            return await play_comparison(config, terms, field, context.runner, reporter, so_far)


async def play_comparison(
    config: Config,
    terms: ComparisonSettings,
    field: Field,
    runner: Runner,
    reporter: Reporter,
    so_far: Callable[[Comparison], None],
) -> Comparison:
    """Compare bots that have been admitted. The caller holds `lock_results`."""
    names = [source.name for source in config.sources]
    versions, opponents = names[: terms.versions], sorted(names[terms.versions :])
    tables, label = [[name, *opponents] for name in versions], table_label([(name, 1) for name in opponents])
    setup = await in_thread(_stored_setup, config, field, tables)
    if setup:
        reporter.note(f"Going on from the games in {config.results}.")
        deals = min(setup.deals or DEALS_PER_LOOK, config.deals)
    else:
        if aside := await in_thread(set_aside, config.results):
            reporter.note(f"The old results are now in {aside}.")
        setup, deals = setup_for(config, names, None), min(DEALS_PER_LOOK, config.deals)
    deals = deals if terms.stop_early else config.deals

    def plan(store: Store) -> None:
        with store.transaction():
            planned = msgspec.structs.replace(setup, schedule=_SCHEDULE, deals=deals)
            store.plan(planned, field.digests, tables, label)
            keep_revisions(store, field, None)

    async def estimate_roughly() -> None:
        while True:
            await trio.sleep(_ROUGH_SECONDS)
            if rough := await async_store.do(lambda store: _rough(store.read(), versions, terms.margin)):
                so_far(rough)

    async with open_async_store(config.results) as async_store:
        await async_store.do(plan)
        if terms.stop_early and deals <= DEALS_PER_LOOK:
            with only_first_error():
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(estimate_roughly)
                    await play_missing(async_store, field, runner, reporter, by_shift=True)
                    nursery.cancel_scope.cancel()
        while True:
            await play_missing(async_store, field, runner, reporter)
            comparison = await async_store.do(lambda store: _judge(store.read(), versions, terms.margin))
            if comparison.is_decided or deals == config.deals:
                return comparison
            so_far(comparison)
            deals = min(deals + DEALS_PER_LOOK, config.deals)
            await async_store.do(plan)


def _stored_setup(config: Config, field: Field, tables: list[list[str]]) -> Setup | None:
    """Return the stored setup, if it is of the same bots at the same tables under the same settings."""
    with results_if_any(config.results) as stored:
        if stored is None or stored.setup.schedule != _SCHEDULE:
            return None
        wanted = setup_for(
            msgspec.structs.replace(config, seed=config.seed or stored.setup.seed), [*field.bots], None
        )
        seated = [[bot.name for bot in table.bots] for table in stored.tables.values()]
        digests = {bot.name: bot.digest for bot in stored.entrants}
        is_same = sorted(seated) == sorted(tables) and digests == field.digests
        return stored.setup if is_same and not changes_between(stored.setup, wanted) else None


def _judge(results: StoredResults, versions: list[str], margin: float) -> Comparison:
    """Compare the versions. Each is first at its table, and has played all of the setup's deals."""
    summary, seats, deals = summarise(results), results.setup.table_size, results.setup.deals_of("main")
    outcomes, number = summary.outcomes, {bot.name: index for index, bot in enumerate(results.entrants)}
    shares, player = outcomes.win_shares()[:, 0], outcomes.tables[outcomes.table, 0]
    wins = {
        name: np.bincount(outcomes.deal, shares * (player == number[name]))[:deals].astype(float)
        for name in versions
    }
    forfeits = np.sum([summary.tallies[reason] for reason in FORFEIT_REASONS], axis=0)
    return _rank(wins, seats, margin, {name: int(forfeits[index]) for name, index in number.items()})


def _rough(results: StoredResults, versions: list[str], margin: float) -> Comparison | None:
    """Compare the versions on the games that all of them have played so far, if there are any."""
    shares: dict[str, dict[tuple[int, int], float]] = {name: {} for name in versions}
    for match in results.matches():
        own = shares[results.tables[match.table_id].bots[0].name]
        for deal, share in enumerate(first_shares(match.places, results.setup.table_size), match.first_deal):
            own[deal, match.shift] = share
    common = sorted(set.intersection(*map(set, shares.values())))
    if not common:
        return None
    wins = {name: np.array([own[game] for game in common]) for name, own in shares.items()}
    return msgspec.structs.replace(_rank(wins, 1, margin, {}), is_rough=True)


def _rank(
    wins: dict[str, Floats], games_per_deal: int, margin: float, forfeits: dict[str, int]
) -> Comparison:
    """Rank the versions by their wins on each deal."""
    versions = list(wins)

    def verdict(new: str, old: str) -> Verdict:
        return judge(wins[new], wins[old], games_per_deal, margin, math.comb(len(versions), 2))

    order = sorted(versions, key=lambda name: -wins[name].sum())
    ranking = [
        Placing(
            name,
            float(wins[name].mean()) / games_per_deal,
            forfeits.get(name, 0),
            None if name == order[0] else verdict(name, order[0]),
            verdict(name, following) if following else None,
        )
        for name, following in itertools.zip_longest(order, order[1:])
    ]
    games = games_per_deal * sum(map(len, wins.values()))
    return Comparison(verdict(*versions[:2]), ranking, games, sum(forfeits.values()))
