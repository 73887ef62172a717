"""Plays one match on fresh processes, and hands on its games in batches."""

import functools
import time
from collections.abc import Callable, Sequence

from referee.cancelling import check_cancelled
from referee.match.lineup import Lineup
from referee.match.table import play_game
from referee.protocol.dealer import Dealer
from referee.results.job import Batch, MatchJob, SeatFault, SeatLog
from referee.results.keys import deal_key
from referee.rules.deal import deal_cards
from referee.rules.game import Game
from referee.rules.record import Tally
from referee.rules.seating import seating
from referee.runtime.program import Program
from referee.runtime.supervisor import Supervisor
from referee.text import printable

_BATCH_SECONDS = 0.25


def run_match(
    job: MatchJob, programs: Sequence[Program], deliver: Callable[[Batch | str], None], supervisor: Supervisor
) -> None:
    """If the job is traced, `deliver` also gets each line to and from a bot, as text."""
    trace = (lambda *line: deliver(_wire_line(*line))) if job.trace else None
    aliases = job.aliases()
    with Lineup(programs, job.limits, supervisor, job.timeouts, trace) as lineup:
        deal, seconds = job.start, 0.0
        while deal < job.stop:
            batch = Batch(job.match, deal, [Tally() for _ in programs])
            due = time.monotonic() + _BATCH_SECONDS
            while deal < job.stop and time.monotonic() < due:
                _play_deal(job, deal, aliases, lineup, batch)
                deal += 1
            # Once the run is cancelled a dying bot proves nothing, so no more games count.
            check_cancelled()
            if batch.records:
                deliver(batch)
            seconds += batch.seconds
            if job.seconds and seconds > job.seconds:
                return


def _play_deal(job: MatchJob, deal: int, aliases: list[str], lineup: Lineup, batch: Batch) -> None:
    size = len(job.bots)
    positions = seating(size, deal, job.shift)
    tallies = [batch.tallies[position] for position in positions]
    game = Game(job.rules, deal_cards(deal_key(job.key, deal), size, job.rules), tallies)
    faults = lineup.start_missing()
    absent = [(positions.index(position), fault.reason) for position, fault in sorted(faults.items())]
    started = time.monotonic()
    dealer = Dealer(
        game, absent, functools.partial(_cut_short, game, started, job.seconds) if job.seconds else None
    )
    if lineup.new:
        batch.starts[deal] = [positions.index(position) for position in lineup.new]
    for position in lineup.new if job.seconds else ():
        # A slow start is no sign of slow decisions.
        lineup.bots[position].spent = 0.0
    players = {
        seat: lineup.bots[position] for seat, position in enumerate(positions) if position not in faults
    }
    names = [aliases[position] for position in positions]
    for seat, fault in play_game(dealer, players, names, job.seeds(deal), job.limits.for_games()).items():
        faults[positions[seat]] = fault
    batch.seconds += time.monotonic() - started

    for position, bot in lineup.bots.items():
        if bot.spent:
            batch.thinking[position] = batch.thinking.get(position, 0.0) + bot.spent
            batch.slowest[position] = max(batch.slowest.get(position, 0.0), bot.slowest)
            bot.spent = 0.0
    explanations, logs = lineup.finish_game(faults, last=deal + 1 == job.stop)
    for position, explanation in explanations.items():
        batch.faults.append(SeatFault(deal, positions.index(position), position, explanation))
    for position, text in logs.items():
        batch.logs.append(SeatLog(deal, positions.index(position), position, text))
    batch.add(dealer.record(), positions)


def _cut_short(game: Game, started: float, seconds: float) -> None:
    """After a whole round if that comes soon, since a bot may be slow only in its own turn."""
    if time.monotonic() - started > seconds * (3 if len(game.turns) % len(game.hands) else 1):
        game.stop()


def _wire_line(name: str, direction: str, line: bytes) -> str:
    return f"{name} {direction} {printable(line.rstrip().decode(errors='backslashreplace'))}"
