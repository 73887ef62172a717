"""One game in which the caller has a seat, against bots."""

import secrets
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.match.lineup import Lineup
from referee.match.table import Player, play_game
from referee.protocol.dealer import Dealer
from referee.results.job import Batch, MatchJob, SeatFault, SeatLog
from referee.results.keys import BY_HAND, deal_key, table_key
from referee.results.location import lock_results, set_aside
from referee.results.rows import PERSON_DIGEST, Setup
from referee.results.store import open_store
from referee.rules.deal import deal_cards, shuffled
from referee.rules.game import Game
from referee.rules.record import Tally
from referee.rules.seating import seating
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
    """A finished game, as the first of a match."""

    setup: Setup
    field: Field
    # Names by position.
    table: list[str]
    batch: Batch


async def play_by_hand(config: Config, take_seat: TakeSeat, reporter: Reporter) -> None:
    """The caller's player is asked from another thread, and has no clock. No bot may be called `PERSON`.

    The finished game becomes game 1 in `config.results`, where any others are set aside.
    """
    async with open_context(config, reporter.note) as context:
        played = await play_at(context, config, take_seat, reporter)
        await in_thread(_store, config, played, reporter)


async def play_at(context: RunContext, config: Config, take_seat: TakeSeat, reporter: Reporter) -> HumanGame:
    """Stores nothing."""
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
    programs = {position: field.bots[name].program for position, name in enumerate(table) if name}
    batch = await in_thread(_play, job, programs, take_seat, context.reaper)
    for fault in batch.faults:
        reporter.forfeit(job.bots[fault.position], 1, fault.explanation)
    return HumanGame(setup, field, job.bots, batch)


def _play(job: MatchJob, programs: dict[int, Program], take_seat: TakeSeat, reaper: Reaper) -> Batch:
    """`programs` go by position; the lineup numbers them in that order."""
    size = len(job.bots)
    positions, aliases = seating(size, 0, 0), job.aliases()
    seats = [positions.index(position) for position in programs]
    (own_seat,) = set(range(size)).difference(seats)
    batch = Batch(job.match, 0, [Tally() for _ in positions])
    tallies = [batch.tallies[position] for position in positions]
    game = Game(job.rules, deal_cards(deal_key(job.key, 0, by_hand=True), size, job.rules), tallies)
    with Supervisor(reaper) as supervisor, Lineup([*programs.values()], job.limits, supervisor) as lineup:
        faults = lineup.start_missing()
        batch.starts[0] = [seats[index] for index in lineup.new]
        dealer = Dealer(game, [(seats[index], fault.reason) for index, fault in sorted(faults.items())])
        players: dict[int, Player] = {seats[index]: bot for index, bot in lineup.bots.items()}
        players[own_seat] = take_seat([job.bots[position] for position in positions], lineup.watch)
        names = [aliases[position] for position in positions]
        for seat, fault in play_game(dealer, players, names, job.seeds(0), job.limits.for_games()).items():
            faults[seats.index(seat)] = fault
        explanations, logs = lineup.finish_game(faults, last=True)
    batch.faults = [SeatFault(0, seats[n], positions[seats[n]], why) for n, why in explanations.items()]
    batch.logs = [SeatLog(0, seats[n], positions[seats[n]], text) for n, text in logs.items()]
    batch.add(dealer.record(), positions)
    return batch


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
