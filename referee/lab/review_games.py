"""Play the games of a review on real processes, and study those that are stored."""

from collections.abc import Iterator

import msgspec
import numpy as np
import trio

from referee.analysis.outcomes import Floats, first_shares
from referee.analysis.sightings import MarkedGame, Sighting, count_habits, stored_marks
from referee.cancelling import check_cancelled
from referee.errors import only_first_error
from referee.protocol.faults import Explanation
from referee.results.job import Batch, MatchJob
from referee.results.keys import table_key, table_label
from referee.results.reader import StoredResults
from referee.results.rows import Setup
from referee.results.store import Store
from referee.rules.events import FORFEIT_REASONS
from referee.rules.record import Tally
from referee.runners.runner import Runner
from referee.tournament.admission import Field, keep_revisions
from referee.tournament.async_store import AsyncStore
from referee.tournament.reporter import Reporter

_SCHEDULE = "review"


class Mishap(msgspec.Struct):
    """A `Mishap` is one kind of forfeit, or the fouls, in the games of the bot as it is."""

    # A reason for a forfeit, or "foul".
    kind: str
    count: int
    # The first of them.
    game: int
    turn: int | None = None
    explanation: Explanation | None = None


class ReviewGames:
    """`ReviewGames` are played at one table, whose first bot is the one under review."""

    def __init__(
        self,
        store: AsyncStore[Store],
        setup: Setup,
        field: Field,
        table: list[str],
        runner: Runner,
        reporter: Reporter,
    ) -> None:
        self.seats = len(table)
        self._store, self._setup, self._field, self._table = store, setup, field, table
        self._runner, self._reporter = runner, reporter
        # As in a comparison, the deals depend only on the seed and the opponents.
        self._label = table_label([(name, 1) for name in table[1:]])
        self._marked: list[MarkedGame] = []
        self._played = self._planned = 0

    async def play(self, habit: str | None, start: int, stop: int) -> Floats:
        shares = np.empty((stop - start, self.seats))
        jobs = (
            self._mended_jobs(habit, start, stop)
            if habit
            else await self._store.do(lambda s: self._plan(s, stop))
        )
        bots = await self._field.seated(self._table)
        self._planned += shares.size

        async def play_match(job: MatchJob) -> None:
            async def deliver(batch: Batch) -> None:
                first = batch.start - start
                shares[first : first + len(batch.records), job.shift] = _win_shares(batch, self.seats)
                if not habit:
                    await self._store.do(lambda store: self._keep(store, batch))
                self._played += len(batch.records)
                self._reporter.progress(self._played, self._planned)

            await self._runner.play(job, bots, deliver)

        with only_first_error():
            async with trio.open_nursery() as nursery:
                for job in jobs:
                    nursery.start_soon(play_match, job)
        return shares

    async def sightings(self) -> list[Sighting]:
        self._marked += await self._store.do(lambda store: list(self._mark_new_games(store.read())))
        return count_habits(self._marked)

    async def mishaps(self) -> list[Mishap]:
        return await self._store.do(lambda store: list(_mishaps(store.read(), self._table[0])))

    def _plan(self, store: Store, deals: int) -> list[MatchJob]:
        setup = msgspec.structs.replace(self._setup, schedule=_SCHEDULE, deals=deals)
        with store.transaction():
            store.plan(setup, self._field.digests, [self._table], self._label)
            keep_revisions(store, self._field, None)
        return [job for job, _ in store.missing()]

    def _mended_jobs(self, habit: str, start: int, stop: int) -> list[MatchJob]:
        setup, key = self._setup, table_key(self._setup.seed, self._label)
        return [
            MatchJob(0, self._table, key, shift, start, stop, setup.rules, setup.limits, mend=habit)
            for shift in range(self.seats)
        ]

    def _keep(self, store: Store, batch: Batch) -> None:
        (table,) = store.read().tables.values()
        first, _ = store.add(batch, table)
        # The bot's own forfeits are part of the answer.
        for fault in (fault for fault in batch.faults if fault.position):
            self._reporter.forfeit(
                self._table[fault.position], first + fault.deal - batch.start, fault.explanation
            )

    def _mark_new_games(self, results: StoredResults) -> Iterator[MarkedGame]:
        marked = {game.number for game in self._marked}
        for game in (game for game in results.games() if game.number not in marked):
            check_cancelled()
            seat = game.positions.index(0)
            yield MarkedGame(game.number, seat, stored_marks(game, seat), game.record().places[seat] > 1)


def _win_shares(batch: Batch, seats: int) -> Floats:
    """Return the first bot's share of each game's win, or NaN where it forfeited."""
    shares = first_shares(batch.places, seats)
    shares[[fault.deal - batch.start for fault in batch.faults if fault.position == 0]] = np.nan
    return shares


def _mishaps(results: StoredResults, name: str) -> Iterator[Mishap]:
    bot, matches = results.entrant(name), list(results.matches())
    total = sum((match.totals()[0] for match in matches), Tally())
    for reason in (reason for reason in FORFEIT_REASONS if getattr(total, reason)):
        game, explanation = next(results.forfeits(bot, reason))
        yield Mishap(reason, getattr(total, reason), game, explanation=explanation)
    if total.fouls:
        games = results.games_of(next(match for match in matches if match.totals()[0].fouls))
        yield next(
            Mishap("foul", total.fouls, game.number, turn)
            for game in games
            for turn, step in enumerate(game.replay().steps, start=1)
            if step.foul and game.bots[step.player] == bot
        )
