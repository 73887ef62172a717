"""Play one match on fresh processes, and hand on its games in batches."""

import time
from collections.abc import Callable, Sequence

from referee.cancelling import check_cancelled
from referee.match.lineup import Lineup
from referee.match.table import DealInPlay
from referee.results.job import Batch, MatchJob
from referee.rules.record import Tally
from referee.runtime.program import Program
from referee.runtime.supervisor import Supervisor
from referee.text import printable

_BATCH_SECONDS = 0.25


def run_match(
    job: MatchJob, programs: Sequence[Program], deliver: Callable[[Batch | str], None], supervisor: Supervisor
) -> None:
    """Play the job. If it is traced, `deliver` also gets each line to and from a bot, as text."""
    trace = (lambda *line: deliver(wire_line(*line))) if job.trace else None
    aliases = job.aliases()
    with Lineup(programs, job.limits, supervisor, job.timeouts, trace) as lineup:
        deal, seconds = job.start, 0.0
        while deal < job.stop:
            batch = Batch(job.match, deal, [Tally() for _ in programs])
            due = time.monotonic() + _BATCH_SECONDS
            while deal < job.stop and time.monotonic() < due:
                in_play = DealInPlay(job, deal, aliases, lineup, {}, batch.tallies)
                in_play.play()
                deal += 1
                in_play.finish_into(batch, last=deal == job.stop)
            # Once the run is cancelled a dying bot proves nothing, so no more games count.
            check_cancelled()
            if batch.records:
                deliver(batch)
            seconds += batch.seconds
            if job.seconds and seconds > job.seconds:
                return


def wire_line(name: str, direction: str, line: bytes) -> str:
    return f"{name} {direction} {printable(line.rstrip().decode(errors='backslashreplace'))}"
