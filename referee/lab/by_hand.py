"""Play one game in which a person has a seat, against bots."""

import secrets
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import trio

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.match.lineup import Lineup
from referee.match.player import Player
from referee.match.table import DealInPlay
from referee.results.job import Batch, MatchJob
from referee.results.keys import BY_HAND, table_key
from referee.results.location import lock_results, set_aside
from referee.results.rows import PERSON_DIGEST, Setup
from referee.results.store import open_store
from referee.rules.deal import shuffled
from referee.rules.record import Tally
from referee.rules.seating import seating
from referee.runners.runner import Admitted
from referee.runtime.program import Program
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor
from referee.tournament.admission import Field, admit, keep_revisions
from referee.tournament.context import RunContext, open_context
from referee.tournament.reporter import Reporter

PERSON = "Human"
# Given the names by seat, and a function to call several times a second while it keeps the table waiting.
TakeSeat: TypeAlias = Callable[[list[str], Callable[[], None]], Player]


class HumanGame(NamedTuple):
    """A `HumanGame` is a finished game by hand, in the form of the first game of a match."""

    setup: Setup
    field: Field
    # Names by position.
    table: list[str]
    batch: Batch


async def play_by_hand(config: Config, take_seat: TakeSeat, reporter: Reporter) -> None:
    """Play a game, and store it as game 1 in `config.results`, where any others are set aside.

    The caller's player is asked from another thread, and has no clock. No bot may be called `PERSON`.
    """
    async with open_context(config, reporter.note) as context:
        played = await play_at(context, config, take_seat, reporter)
        await in_thread(_store, config, played, reporter)


async def play_at(context: RunContext, config: Config, take_seat: TakeSeat, reporter: Reporter) -> HumanGame:
    """Play a game, and store nothing."""
    field = await admit(config, context, doing=reporter.doing)
    field.require_all()
    size, seed = len(config.sources) + 1, config.seed or secrets.token_hex(16)
    rules, key = config.rules.for_seats(size), table_key(seed, BY_HAND)
    setup = Setup(config.name, seed, size, rules, config.limits, show_names=False, schedule=BY_HAND, deals=1)
    # None for the person, since on a server a bot may have any name.
    names = [*(source.name for source in config.sources), None]
    by_seat = dict(zip(shuffled(range(size), key, "seats"), names, strict=True))
    table = [by_seat[seating(size, 0, 0).index(position)] for position in range(size)]
    job = MatchJob(1, [name or PERSON for name in table], key, 0, 0, 1, rules, config.limits, by_hand=True)
    bots = [field.bots[name] if name else None for name in table]
    if any(bot and bot.snapshot.billing for bot in bots):
        batch = await _play_with_models(job, bots, take_seat, context.reaper, reporter)
    else:
        batch = await in_thread(_play, job, [bot and bot.program for bot in bots], take_seat, context.reaper)
    for fault in batch.faults:
        reporter.forfeit(job.bots[fault.position], 1, fault.explanation)
    return HumanGame(setup, field, job.bots, batch)


def _play(job: MatchJob, programs: list[Program | None], take_seat: TakeSeat, reaper: Reaper) -> Batch:
    batch = Batch(job.match, 0, [Tally() for _ in programs])
    with Supervisor(reaper) as supervisor, Lineup(programs, job.limits, supervisor) as lineup:
        names = [job.bots[position] for position in seating(len(programs), 0, 0)]
        person = {programs.index(None): take_seat(names, lineup.watch)}
        in_play = DealInPlay(job, 0, job.aliases(), lineup, person, batch.tallies)
        in_play.play()
        in_play.finish_into(batch, last=True)
    return batch


async def _play_with_models(
    job: MatchJob, bots: list[Admitted | None], take_seat: TakeSeat, reaper: Reaper, reporter: Reporter
) -> Batch:
    from referee.models.table import play_waiting_match

    delivered: list[Batch] = []
    names = [job.bots[position] for position in seating(len(bots), 0, 0)]

    async def keep(batch: Batch) -> None:
        delivered.append(batch)

    def people(lineup: Lineup) -> dict[int, Player]:
        return {bots.index(None): take_seat(names, lineup.watch)}

    seats = [(bot.snapshot, bot.program) if bot else None for bot in bots]
    await play_waiting_match(job, seats, keep, reaper, trio.CapacityLimiter(1), reporter.note, people)
    return delivered[0]


def _store(config: Config, played: HumanGame, reporter: Reporter) -> None:
    digests = played.field.digests | {PERSON: PERSON_DIGEST}
    with lock_results(config.results):
        if aside := set_aside(config.results):
            reporter.note(f"The old results are now in {aside}.")
        with open_store(config.results) as store, store.transaction():
            store.plan(played.setup, digests, [played.table], BY_HAND)
            keep_revisions(store, played.field, None)
            (table,) = store.read().tables.values()
            store.add(played.batch, table)
            # Nobody will play this deal from the other seats.
            store.plan(played.setup, digests, [])
