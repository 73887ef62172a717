"""Play the final, in which the best bots meet on new deals until the prizes are clear."""

import hashlib
import math
from collections.abc import Sequence

from msgspec.structs import replace

from referee.analysis.final import judge_final, next_look
from referee.analysis.standings import Standings
from referee.config.schedule import Schedule
from referee.results.keys import table_label
from referee.results.reader import StoredResults
from referee.results.rows import Bot, Final, FinalTerms
from referee.results.store import Store
from referee.runners.runner import Runner
from referee.text import counted
from referee.tournament.admission import Field
from referee.tournament.async_store import AsyncStore
from referee.tournament.playing import play_missing
from referee.tournament.reporter import Reporter
from referee.tournament.schedule import CannotSeparate, choose_tables

# Each table costs new processes at every look, so a large final plays a balanced sample of about this many.
MOST_TABLES = 200


async def play_final(
    async_store: AsyncStore[Store], terms: FinalTerms, field: Field, runner: Runner, reporter: Reporter
) -> None:
    """Play the final after the main stage, going on from where an earlier run stopped."""
    final = await async_store.do(lambda store: _Final(store, terms, reporter))
    await async_store.do(final.begin)
    while True:
        await play_missing(async_store, field, runner, reporter, "final")
        if await async_store.do(final.look):
            return


class _Final:
    def __init__(self, store: Store, terms: FinalTerms, reporter: Reporter) -> None:
        results = store.read()
        self._terms, self._reporter, self._size = terms, reporter, results.setup.table_size
        finalists, spare = _choose(results, terms)
        # As few fillers as it takes to seat a table, and to keep apart those who must be.
        for count in range(max(0, self._size - len(finalists)), len(spare) + 1):
            seated, fillers = [*finalists, *spare[:count]], spare[:count]
            schedule, digests = _schedule(len(seated), self._size), {bot.name: bot.digest for bot in seated}
            try:
                self._tables = choose_tables(schedule, digests, results.setup, None, reporter.note)
                break
            except CannotSeparate:
                if count == len(spare):
                    raise
        # Keyed on all who sit in it, so that another choice of finalists meets deals that nobody has seen.
        everyone = table_label([(bot.name, bot.revision) for bot in seated])
        self._label = f"final {hashlib.sha256(everyone.encode()).hexdigest()[:16]}"
        population = schedule.sampled_from(len(seated), self._size, len(self._tables))
        self._setup = replace(
            results.setup, final=Final(terms, _names(finalists), _names(fillers), population)
        )
        seats = f", with {', '.join(_names(fillers))} to fill the seats" if fillers else ""
        reporter.note(
            f"The final: {', '.join(_names(finalists))}{seats}, at {counted(len(self._tables), 'table')}."
        )

    def begin(self, store: Store) -> None:
        with store.transaction():
            self._plan(store, 0)
            self._plan(
                store, min(store.final_deals(), self._terms.deals) or next_look(0, self._size, self._terms)
            )

    def look(self, store: Store) -> bool:
        """Tell whether the final is over, and plan further deals if it is not."""
        assert self._setup.final
        deals = store.final_deals()
        if judge_final(store.read()).clear or deals >= self._terms.deals:
            store.save_setup(replace(self._setup, final=replace(self._setup.final, over=True)))
            return True
        more = next_look(deals, self._size, self._terms)
        self._reporter.note(
            f"The prizes are not clear after {deals:,} deals a table, so the final goes on to {more:,}."
        )
        self._plan(store, more)
        return False

    def _plan(self, store: Store, deals: int) -> None:
        store.plan_final(self._setup, self._tables, self._label, deals)


def _choose(results: StoredResults, terms: FinalTerms) -> tuple[list[Bot], list[Bot]]:
    """Return the finalists, and the bots that may fill their seats, samples first.

    Samples are finalists only where there is nobody else.
    """
    ranked = [row.bot for row in Standings(results, stage="main").rows]
    samples = [bot for bot in ranked if (provenance := results.provenance(bot)) and provenance.sample]
    size = results.setup.table_size
    finalists = ([bot for bot in ranked if bot not in samples] or ranked)[: max(terms.top, size)]
    return finalists, sorted(
        (bot for bot in ranked if bot not in finalists), key=lambda bot: bot not in samples
    )


def _schedule(bots: int, size: int) -> Schedule:
    if math.comb(bots, size) <= MOST_TABLES:
        return Schedule()
    return Schedule("balanced", max(1, MOST_TABLES * math.comb(size, 2) // math.comb(bots, 2)))


def _names(bots: Sequence[Bot]) -> list[str]:
    return [bot.name for bot in bots]
