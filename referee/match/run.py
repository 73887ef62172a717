"""Plays one match on fresh processes, and hands on its games in batches."""

import sys
import time
from collections.abc import Callable, Sequence

import msgspec

from referee.bots.program import Program
from referee.bots.supervisor import Supervisor, check_cancelled
from referee.match.job import Batch, MatchJob, SeatFault, SeatLog, deal_key
from referee.match.lineup import Lineup
from referee.match.seating import seating
from referee.match.table import play_game
from referee.protocol.messages import TimeLimits
from referee.rules.deal import deal_cards
from referee.rules.game import Game
from referee.rules.record import Tally
from referee.text import printable

_BATCH_SECONDS = 0.25


def run_match(
    job: MatchJob, programs: Sequence[Program], deliver: Callable[[Batch], None], supervisor: Supervisor
) -> None:
    trace = _show_line if job.trace else None
    aliases = job.aliases()
    with Lineup(programs, job.limits, supervisor, job.timeouts, trace) as lineup:
        deal = job.start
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


def _play_deal(job: MatchJob, deal: int, aliases: list[str], lineup: Lineup, batch: Batch) -> None:
    size = len(job.bots)
    positions = seating(size, deal, job.shift)
    tallies = [batch.tallies[position] for position in positions]
    game = Game(job.rules, deal_cards(deal_key(job.key, deal), size, job.rules), tallies)
    faults = lineup.start_missing()
    for position, fault in sorted(faults.items()):
        game.forfeit(positions.index(position), fault.reason)
    players = {
        seat: lineup.bots[position] for seat, position in enumerate(positions) if position not in faults
    }
    names = [aliases[position] for position in positions]
    limits = TimeLimits(job.limits.move_ms, job.limits.bank_ms)
    for seat, fault in play_game(game, players, names, job.seeds(deal), limits).items():
        faults[positions[seat]] = fault

    explanations, logs = lineup.finish_game(faults, last=deal + 1 == job.stop)
    for position, explanation in explanations.items():
        batch.faults.append(SeatFault(deal, positions.index(position), position, explanation))
    for position, text in logs.items():
        batch.logs.append(SeatLog(deal, positions.index(position), position, text))
    record = game.record()
    batch.records.append(msgspec.msgpack.encode(record))
    batch.places.extend([record.places[positions.index(position)] for position in range(size)])
    batch.stopped += record.stopped


def _show_line(name: str, direction: str, line: bytes) -> None:
    print(name, direction, printable(line.rstrip().decode(errors="backslashreplace")), file=sys.stderr)
