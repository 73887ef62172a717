"""Play a match that waits for a provider. It runs in a thread, and holds a core only while programs think."""

import contextlib
import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeAlias

import msgspec
import trio

from referee.cancelling import check_cancelled, in_thread_of_its_own
from referee.entries.model_bot import Billing
from referee.entries.snapshot import Snapshot
from referee.match.lineup import Lineup
from referee.match.player import Player
from referee.match.series import wire_line
from referee.match.table import DealInPlay
from referee.models.chat import Answer
from referee.models.players import AgentPlayer, CannotResume, ModelPlayer, ResumedPlayer, SavedGame
from referee.models.providers import Providers, shared_providers
from referee.results.job import Batch, MatchJob, SeatUsage
from referee.rules.record import Tally
from referee.runtime.program import Program
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor

# By position. None is a person's seat.
Seats: TypeAlias = Sequence[tuple[Snapshot, Program] | None]
Deliver: TypeAlias = Callable[[Batch], Awaitable[None]]
# Given the table's programs, this returns the people by position.
People: TypeAlias = Callable[[Lineup], Mapping[int, Player]]


async def play_waiting_match(
    job: MatchJob,
    seats: Seats,
    deliver: Deliver,
    reaper: Reaper,
    cores: trio.CapacityLimiter,
    note: Callable[[str], None],
    people: People = lambda lineup: {},
) -> None:
    """Play the job, and deliver each game as it ends. A trial with `job.seconds` makes no request."""
    async with shared_providers(note) as providers:
        table = _WaitingTable(job, seats, deliver, providers, cores)
        await cores.acquire_on_behalf_of(table)
        try:
            await in_thread_of_its_own(table.play, reaper, note, people)
        finally:
            if table.has_core:
                cores.release_on_behalf_of(table)


class _WaitingTable:
    def __init__(
        self, job: MatchJob, seats: Seats, deliver: Deliver, providers: Providers, cores: trio.CapacityLimiter
    ) -> None:
        self.has_core = True
        self._job, self._deliver, self._providers, self._cores = job, deliver, providers, cores
        self._snapshots = {position: seat[0] for position, seat in enumerate(seats) if seat}
        self._programs = [seat[1] if seat and not seat[0].model else None for seat in seats]
        self._billings = {at: each.billing for at, each in self._snapshots.items() if each.billing}
        first = next(iter(self._billings.values()))
        self._answers = providers.answers(Billing(first.provider, None) if job.seconds else first)

    def play(self, reaper: Reaper, note: Callable[[str], None], people: People) -> None:
        def trace(name: str, direction: str, line: bytes) -> None:
            trio.from_thread.run_sync(note, self._hide(wire_line(name, direction, line)))

        with Supervisor(reaper, may_pin=False) as supervisor:
            while self._job.start < self._job.stop:
                job = self._job
                lineup = Lineup(
                    self._programs, job.limits, supervisor, job.timeouts, trace if job.trace else None
                )
                with lineup, contextlib.suppress(CannotResume):
                    self._play_games(lineup, people(lineup))

    def _play_games(self, lineup: Lineup, people: Mapping[int, Player]) -> None:
        aliases, seconds = self._job.aliases(), 0.0
        while (job := self._job).start < job.stop:
            digests = [each.digest for each in self._snapshots.values()]
            key = hashlib.sha256(
                msgspec.json.encode([job.key, job.shift, job.start, job.mend, job.rules, digests])
            )
            game = SavedGame(
                self._answers, key.digest(), lambda buy: self._wait(lineup, buy), bool(job.seconds)
            )
            try:
                batch = self._play_game(lineup, game, aliases, people)
            except CannotResume:
                game.forget()
                raise
            check_cancelled()
            trio.from_thread.run(self._deliver, batch)
            game.forget()
            self._job = job.after(batch)
            seconds += batch.seconds
            if job.seconds and seconds > job.seconds:
                self._job = msgspec.structs.replace(job, start=job.stop)

    def _play_game(
        self, lineup: Lineup, game: SavedGame, aliases: list[str], people: Mapping[int, Player]
    ) -> Batch:
        job, providers = self._job, self._providers
        paid: dict[int, ModelPlayer | AgentPlayer] = {}
        for position, billing in self._billings.items():
            if spec := self._snapshots[position].model:
                paid[position] = ModelPlayer(spec, billing, providers, game)
            else:
                paid[position] = AgentPlayer(lineup, position, game, billing, providers)
        programs = {at: ResumedPlayer(lineup, at, game) for at in self._snapshots if at not in paid}
        batch = Batch(job.match, job.start, [Tally() for _ in self._programs])
        in_play = DealInPlay(job, job.start, aliases, lineup, {**programs, **paid, **people}, batch.tallies)
        in_play.play()
        in_play.finish_into(batch, last=job.start + 1 == job.stop)
        if any(
            programs[fault.position].was_overruled for fault in batch.faults if fault.position in programs
        ):
            raise CannotResume
        for position, player in paid.items():
            batch.usage.append(
                SeatUsage(job.start, in_play.positions.index(position), position, player.usage)
            )
        for log in batch.logs:
            log.text = self._hide(log.text)
        for why in (fault.explanation for fault in batch.faults):
            why.problem, why.received, why.stderr = map(self._hide, (why.problem, why.received, why.stderr))
        return batch

    def _wait(self, lineup: Lineup, buy: Callable[[], Awaitable[Answer]]) -> Answer:
        """Give up the core while an answer is bought. Programs are paused, so none thinks for free."""

        async def without_core() -> Answer:
            self._cores.release_on_behalf_of(self)
            self.has_core = False
            try:
                return await buy()
            finally:
                await self._cores.acquire_on_behalf_of(self)
                self.has_core = True

        idle = [bot.process for at, bot in lineup.bots.items() if at not in self._billings and not bot.fault]
        for process in idle:
            process.pause()
        try:
            return trio.from_thread.run(without_core)
        finally:
            for process in idle:
                process.resume()

    def _hide(self, text: str) -> str:
        for billing in self._billings.values():
            text = billing.hide(text)
        return text
