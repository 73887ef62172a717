"""Run the practice ladder, which plays until every version in the submissions folder has played enough."""

import contextlib
import math
import random
from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta

import trio
from msgspec.structs import replace

from referee.cancelling import in_thread
from referee.config.model import Config, anchor_among, apart_among
from referee.errors import AllowanceSpent, only_first_error
from referee.live.ladder_bots import LadderBot, LadderBots
from referee.live.ladder_setup import choose_ladder, ladder_id, stored_setup
from referee.live.matchmaking import Pairing, choose_table, slow_bots
from referee.live.practice import Practice
from referee.live.refusal import Refusal
from referee.live.tokens import charged_to, refuse_past_allowance
from referee.results.accounts import Accounts, LadderChallenge
from referee.results.job import Batch, MatchJob
from referee.results.ladder import add_table, enrol_ladder, free_old_versions, with_copies
from referee.results.rows import Bot, Setup, Table
from referee.results.store import Store
from referee.text import name_key
from referee.tournament.admission import Field, keep_revisions, stored_pins
from referee.tournament.async_store import AsyncStore, open_async_store
from referee.tournament.context import RunContext
from referee.tournament.reporter import Reporter

# Tables that may run beyond `jobs`, so that neither a newcomer nor a challenge waits for a slow table to end.
NEWCOMER_LANES = 2
CHALLENGE_LANES = 1
PRACTICE_LANES = 1
CHALLENGE_DEALS = 2
# The longest that a challenge waits for its bot's new version to take the old one's place.
_SETTLE_SECONDS = 20


class Ladder:
    """A `Ladder` runs under one version of the config. The caller holds the lock on its folder."""

    def __init__(
        self,
        config: Config,
        contexts: tuple[RunContext, RunContext],
        jobs: int,
        accounts: AsyncStore[Accounts],
        reporter: Reporter,
        stored: Callable[[], None],
        make_way: Callable[[], Awaitable[None]],
    ) -> None:
        """Make a ladder that calls `stored` whenever its results have changed.

        Bots are checked in the first of `contexts`, and play in the second. Each rated match first
        waits for `make_way`.
        """
        self._contexts, context = contexts, contexts[1]
        self._config, self._context, self._jobs = config, context, jobs
        self._accounts, self._reporter, self._stored = accounts, reporter, stored
        self._make_way = make_way
        self._changed = trio.Event()
        self.members = LadderBots(config, context, accounts, reporter, lambda: self._changed.set())
        # Those in the standings, and every member's row in the results.
        self._field: dict[str, LadderBot] = {}
        self._bots: dict[LadderBot, Bot] = {}
        # The bots that lead a table now, and whether each is paid for.
        self._leading: dict[str, bool] = {}
        self._challenging: set[str] = set()
        self._challenge_lanes = trio.Semaphore(CHALLENGE_LANES)
        self._chance = random.Random()
        self._may_share: Callable[[Collection[str]], bool] = lambda names: True
        self._running: tuple[AsyncStore[Store], Setup, trio.Nursery] | None = None

    @property
    def is_resting(self) -> bool:
        return bool(self._field) and not self._leading

    async def run(self) -> None:
        assert self._config.ladder
        if current := await in_thread(stored_setup, self._config.ladder):
            await self._accounts.do(lambda accounts: accounts.claim_efforts(ladder_id(current)))
        setup = await in_thread(choose_ladder, self._config, self._reporter.note)
        async with open_async_store(self._config.ladder) as async_store:
            pins = await async_store.do(lambda store: stored_pins(store.read_if_any()))
            try:
                with only_first_error():
                    async with trio.open_nursery() as nursery:
                        await nursery.start(self.members.run, pins, setup.table_size, ladder_id(setup))
                        if not self._config.is_past_deadline():
                            practice = Practice(
                                self._config,
                                setup,
                                self.members,
                                self._contexts,
                                self._accounts,
                                self._reporter.note,
                                self._make_way,
                            )
                            nursery.start_soon(practice.run)
                        while True:
                            self._changed = trio.Event()
                            await self._enrol(async_store, setup)
                            self._running = async_store, setup, nursery
                            self.members.settled.send()
                            while pairing := self._next_table(setup.table_size):
                                self._leading[pairing.lead] = self._field[pairing.lead].is_paid
                                nursery.start_soon(
                                    self._play_rated, async_store, setup, pairing, dict(self._field)
                                )
                            await self._changed.wait()
            finally:
                self._running = None
                self.members.settled.send()

    async def challenge(self, name: str, opponents: Sequence[str]) -> LadderChallenge:
        """Start unrated games for `name`'s bot. Samples take the seats that `opponents` leave empty."""
        with trio.move_on_after(_SETTLE_SECONDS):
            await self.members.settled.until(lambda: not (self._running and self._is_arriving(name)))
        if self._running is None:
            raise Refusal("busy", "the ladder is starting. Try again in a moment.")
        async_store, setup, nursery = self._running
        if name in self._challenging:
            raise Refusal("too many", "your last challenge is still being played. Wait for it to end.")
        members = self._challenge_table(name, opponents, setup.table_size)
        self._challenging.add(name)
        with contextlib.ExitStack() as claims:
            claims.callback(self._challenging.remove, name)
            for member in members:
                claims.enter_context(member.held())
            # Before any wait, in which one of them may be replaced.
            bots = [self._bots[member] for member in members]
            await self._refuse_past_limit(name)
            if any(member.is_paid for member in members):
                await in_thread(refuse_past_allowance, name, self._config)
            table, jobs = await async_store.do(
                lambda store: add_table(store, setup, with_copies(store, bots), CHALLENGE_DEALS, rated=False)
            )
            challenge = LadderChallenge(
                name=name,
                asked=datetime.now(UTC),
                opponents=[member.name for member in members[1:]],
                first_game=jobs[0].match,
                games=len(jobs) * CHALLENGE_DEALS,
                ladder=ladder_id(setup),
            )
            await self._accounts.do(lambda accounts: accounts.add_challenge(challenge))
            if self._running is None:
                raise Refusal("closed", "the ladder has just stopped.")
            nursery.start_soon(self._play_challenge, async_store, table, jobs, members, claims.pop_all())
        return challenge

    def is_challenging(self, name: str) -> bool:
        return name in self._challenging

    def opponents(self) -> list[str]:
        """Return the names of the bots that can be challenged."""
        return sorted((member.name for member in self._bots), key=name_key)

    def _is_arriving(self, name: str) -> bool:
        member = self.members.entered.get(name)
        return self.members.may_be_changing(name) or (member is not None and member not in self._bots)

    async def _enrol(self, async_store: AsyncStore[Store], setup: Setup) -> None:
        entered = dict(self.members.entered)
        samples = {name: member for name, member in self.members.samples.items() if name not in entered}
        slow = slow_bots({name: member.effort for name, member in (samples | entered).items()})
        apart = apart_among(self._config, samples | entered)
        empty_seats = max(0, setup.table_size - len(entered.keys() - slow - {second for _, second in apart}))
        field = entered | dict(list(samples.items())[:empty_seats])
        everyone = samples | entered
        if field == self._field and set(everyone.values()) == self._bots.keys():
            return
        population = math.comb(len(field), setup.table_size)
        setup = replace(setup, anchor=anchor_among(self._config, field), population=population, apart=apart)

        def enrol(store: Store) -> dict[str, Bot]:
            admitted = Field(
                {n: m.admitted for n, m in everyone.items()}, {}, {n: m.source for n, m in everyone.items()}
            )
            with store.transaction():
                before = store.read_if_any()
                barred = (
                    {bot.name for bot in before.bots.values() if self._config.is_disqualified(bot.name)}
                    if before
                    else ()
                )
                digests = admitted.digests
                bots = enrol_ladder(store, setup, {name: digests[name] for name in field}, digests, barred)
                keep_revisions(store, admitted, before)
                free_old_versions(store, bots.values())
            return bots

        bots = await async_store.do(enrol)
        self._may_share = setup.may_share
        self._field, self._bots = field, {member: bots[name] for name, member in everyone.items()}
        self._stored()

    def _next_table(self, size: int) -> Pairing | None:
        # After the deadline only challenges are played, which are not rated.
        if self._config.is_past_deadline():
            return None
        efforts = {name: member.effort for name, member in self._field.items()}
        leads = [name for name in self._field if name in self.members.entered and name not in self._leading]
        leads = [name for name in leads if self._has_lane(self._field[name])]
        return choose_table(
            efforts, leads, size, self._config.server.ladder_games, self._chance, self._may_share
        )

    def _has_lane(self, lead: LadderBot) -> bool:
        """Tell whether a table may start for `lead`. Those that wait for a provider have their own lanes."""
        billing = lead.admitted.snapshot.billing
        lanes = billing.provider.at_once if billing else self._jobs
        taken = sum(is_paid == lead.is_paid for is_paid in self._leading.values())
        return taken < (lanes if lead.effort.games else lanes + NEWCOMER_LANES)

    async def _play_rated(
        self, async_store: AsyncStore[Store], setup: Setup, pairing: Pairing, field: dict[str, LadderBot]
    ) -> None:
        members = [field[name] for name in pairing.names]
        if all(member in self._bots for member in members):
            bots = [self._bots[member] for member in members]
            table, jobs = await async_store.do(
                lambda store: add_table(store, setup, bots, pairing.deals, rated=True)
            )
            with contextlib.ExitStack() as seats:
                # The table stops when one of its bots is replaced.
                for member in members:
                    seats.enter_context(member.seated())
                await self._play(async_store, table, jobs, members)
            efforts = {(member.name, member.digest): member.effort for member in members}
            await self._accounts.do(lambda accounts: accounts.save_efforts(ladder_id(setup), efforts))
        del self._leading[pairing.lead]
        self._changed.set()

    async def _play_challenge(
        self,
        async_store: AsyncStore[Store],
        table: Table,
        jobs: list[MatchJob],
        members: list[LadderBot],
        claims: contextlib.ExitStack,
    ) -> None:
        # A table that waits for a provider must not keep the others' lane.
        is_paid = any(member.is_paid for member in members)
        with claims, contextlib.suppress(AllowanceSpent):
            # One match at a time, so that challengers take turns.
            for job in jobs:
                async with contextlib.nullcontext() if is_paid else self._challenge_lanes:
                    await self._play(async_store, table, [job], members)

    async def _play(
        self, async_store: AsyncStore[Store], table: Table, jobs: list[MatchJob], members: list[LadderBot]
    ) -> None:
        since = trio.current_time()

        async def deliver(batch: Batch) -> None:
            nonlocal since
            await async_store.do(lambda store: store.add(batch, table))
            elapsed, since = trio.current_time() - since, trio.current_time()
            if table.counts:
                _charge(members, batch, elapsed)
            self._stored()

        bots = [member.admitted for member in members]
        if not table.counts:
            bots = [charged_to(members[0].name, self._config, bot) for bot in bots]
        for job in jobs:
            if table.counts:
                await self._make_way()
                since = trio.current_time()
            await self._context.runner.play(job, bots, deliver)

    def _challenge_table(self, name: str, opponents: Sequence[str], size: int) -> list[LadderBot]:
        known = {name_key(member.name): member for member in self._bots}
        known |= {name_key(f"sample:{m.name}"): m for m in self._bots if m.is_sample}
        if name not in self.members.entered or name_key(name) not in known:
            raise Refusal("conflict", "you have no bot on the ladder yet. Upload one first.")
        for opponent in opponents:
            if name_key(opponent) not in known:
                raise Refusal("absent", f"no bot on the ladder is called '{opponent[:80]}'.")
        chosen = [known[name_key(each)] for each in (name, *opponents)]
        if len(chosen) > size:
            raise Refusal("conflict", f"a table seats {size}, so name at most {size - 1} opponents.")
        spare = sorted(
            (member for member in self._bots if member not in chosen), key=lambda m: not m.is_sample
        )
        table = [*chosen, *spare[: size - len(chosen)]]
        if any(member.gone.is_set() for member in table):
            raise Refusal("busy", "one of those bots is just being replaced. Try again in a moment.")
        if not self._may_share([member.name for member in table]):
            raise Refusal("conflict", "the host keeps two of those bots apart. Choose other opponents.")
        return table

    async def _refuse_past_limit(self, name: str) -> None:
        most = self._config.server.challenges_per_hour
        recent = await self._accounts.do(lambda accounts: accounts.challenges(name, most))
        if sum(datetime.now(UTC) - challenge.asked < timedelta(hours=1) for challenge in recent) >= most:
            raise Refusal(
                "too many", f"you have had the {most} challenges allowed in an hour. Try again later."
            )


def _charge(members: Sequence[LadderBot], batch: Batch, elapsed: float) -> None:
    """Charge each bot for its own thinking, and for an even share of the rest."""
    shared = max(0.0, elapsed - sum(batch.thinking.values())) / len(members)
    for position, member in enumerate(members):
        effort, thinking = member.effort, batch.thinking.get(position, 0.0)
        effort.games += len(batch.records)
        effort.thinking += thinking
        effort.machine += thinking + shared
        effort.slowest = max(effort.slowest, batch.slowest.get(position, 0.0))
