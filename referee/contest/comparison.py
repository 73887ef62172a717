"""Plays two versions of a bot on the same deals, in the same seats, against the same opponents."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from referee.analysis.outcomes import summarise
from referee.analysis.sequential import DEALS_PER_LOOK, Verdict, judge
from referee.cancelling import entered_in_thread, in_thread
from referee.contest.admission import admit, keep_revisions
from referee.contest.audience import Audience
from referee.contest.clerk import open_clerk, play_missing
from referee.contest.config import Config
from referee.contest.fillers import with_samples
from referee.contest.setup import setup_for
from referee.contest.venue import open_venue
from referee.entries.source import MAX_NAME, Source
from referee.results.keys import table_label
from referee.results.location import lock_results, set_aside
from referee.results.reader import Results
from referee.results.store import Store
from referee.rules.events import FORFEIT_REASONS


class Comparison(msgspec.Struct):
    verdict: Verdict
    games: int
    forfeits: int


def comparison_field(new: Source, old: Source, against: Sequence[Source], seats: int) -> list[Source]:
    """The two versions, and then their opponents, with samples in the empty seats."""
    # The opponents are named first, so that the versions' names cannot change the deals.
    opponents = with_samples(against, seats - 1)
    named = [
        msgspec.structs.replace(bot, name=f"{bot.name[: MAX_NAME - 6]} ({age})")
        for bot, age in ((new, "new"), (old, "old"))
    ]
    everyone = with_samples([*opponents, *named], 0)
    return [*everyone[-2:], *everyone[:-2]]


async def compare(
    config: Config, margin: float, jobs: int, audience: Audience, so_far: Callable[[Comparison], None]
) -> Comparison:
    """`config.sources` is a `comparison_field`. Plays until the verdict is clear, or for `config.deals`."""
    new, old, *opponents = (source.name for source in config.sources)
    opponents.sort()
    tables, label = [[new, *opponents], [old, *opponents]], table_label([(name, 1) for name in opponents])
    async with open_venue(config, audience.note, jobs) as venue:
        field = await admit(config, venue)
        field.require_all()
        setup = setup_for(config, list(field.bots), None)

        def plan(store: Store) -> None:
            with store.transaction():
                planned = msgspec.structs.replace(setup, schedule="compare", deals=deals)
                store.plan(planned, field.digests, tables, label)
                keep_revisions(store, field, None)

        async with entered_in_thread(lock_results(config.results)):
            if aside := await in_thread(set_aside, config.results):
                audience.note(f"The old results are now in {aside}.")
            async with open_clerk(config.results) as clerk:
                deals = 0
                while True:
                    deals = min(deals + DEALS_PER_LOOK, config.deals)
                    await clerk.do(plan)
                    await play_missing(clerk, field.bots, venue.runner, audience)
                    comparison = await clerk.do(lambda store: _judge(store.read(), margin))
                    if comparison.verdict.outcome != "undecided" or deals == config.deals:
                        return comparison
                    so_far(comparison)


def _judge(results: Results, margin: float) -> Comparison:
    """Each version is first at its table."""
    summary = summarise(results)
    outcomes = summary.outcomes
    wins = outcomes.win_shares()[:, 0]
    new, old = (
        np.bincount(outcomes.deal, wins * (outcomes.table == table)).astype(float) for table in (0, 1)
    )
    forfeits = sum(int(summary.tallies[reason].sum()) for reason in FORFEIT_REASONS)
    return Comparison(judge(new, old, results.setup.table_size, margin), len(wins), forfeits)
