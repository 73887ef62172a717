"""Plays two versions of a bot on the same deals, in the same seats, against the same opponents."""

from collections.abc import Callable

import msgspec

from referee.bots.workshop import Workshop
from referee.tournament.config import Config
from referee.tournament.database import table_label
from referee.tournament.entry import admit, settings_for
from referee.tournament.results import Results
from referee.tournament.run import Audience, play_missing
from referee.tournament.store import lock_results, open_store, set_aside
from referee.tournament.workers import Runner


async def run_comparison(
    config: Config,
    step: int,
    settled: Callable[[Results], bool],
    workshop: Workshop,
    runner: Runner,
    audience: Audience,
) -> None:
    """The first two sources are the versions. Plays `step` deals at a time until `settled` or done."""
    new, old, *opponents = (source.name for source in config.sources)
    digests = await admit(config, workshop, runner, False, audience.note)
    settings = msgspec.structs.replace(settings_for(config, list(digests), None), schedule="compare")
    opponents.sort()
    with lock_results(config.results):
        if aside := set_aside(config.results):
            audience.note(f"The old results are now in {aside}.")
        with open_store(config.results) as store:
            with store.transaction():
                store.save_settings(settings)
                store.enrol(digests)
                label = table_label([(name, 1) for name in opponents])
                store.plan_tables([[new, *opponents], [old, *opponents]], label)
            for deals in (*range(step, config.deals, step), config.deals):
                with store.transaction():
                    store.plan_matches(settings.table_size, deals)
                await play_missing(store, deals, runner, audience)
                if settled(store.read()):
                    return
