"""Makes a snapshot into a program that has been seen to start."""

from collections.abc import Callable

from referee.entries.snapshot import Snapshot
from referee.entries.workshop import Workshop
from referee.match.lineup import Lineup
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import Limits
from referee.runtime.program import Program
from referee.runtime.supervisor import Supervisor


def prepare_and_try(
    workshop: Workshop,
    snapshot: Snapshot,
    limits: Limits,
    note: Callable[[str], None],
    supervisor: Supervisor,
) -> Program:
    program = workshop.prepare(snapshot, limits.memory_mb, supervisor, note)
    try_start(program, limits, supervisor)
    return program


def try_start(program: Program, limits: Limits, supervisor: Supervisor) -> None:
    """Raises `BrokenBot` unless the bot starts and answers hello."""
    with Lineup([program], limits, supervisor) as lineup:
        if faults := lineup.start_missing():
            explanation = lineup.finish_game(faults, last=True)[0][0]
            raise BrokenBot(f"{explanation.reason}: it {explanation.problem}.\n{explanation.details()}")
