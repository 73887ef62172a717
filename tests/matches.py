"""Plays one real match of subprocesses from within a test, which is quicker than the whole command."""

import contextlib

import msgspec
import trio

from referee.entries.source import Source, from_path, from_sample
from referee.entries.workspace import new_workspace
from referee.match.series import run_match
from referee.protocol.limits import Limits
from referee.results.job import MatchJob
from referee.rules.record import GameRecord, Tally
from referee.rules.seating import seating
from referee.rules.variants import Rules
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor


class Played:
    """What came of a match. Position 0 is the first bot given."""

    def __init__(self, batches, notes):
        self.notes = notes
        self.records = [msgspec.msgpack.decode(data, type=GameRecord) for b in batches for data in b.records]
        self.faults = [fault for batch in batches for fault in batch.faults]
        self.logs = {(log.position, log.deal): log.text for batch in batches for log in batch.logs}
        self.tally = sum((batch.tallies[0] for batch in batches), Tally())
        self.verdicts = [(fault.position, fault.deal, fault.explanation.reason) for fault in self.faults]

    def place(self, deal, position=0):
        places = self.records[deal].places
        return places[seating(len(places), deal, 0).index(position)]


async def play_match(
    *bots, seats=3, deals=1, sandbox="auto", hidden=(), max_turns=1000, rules=None, **limits
):
    """`bots` are paths or sources; `honest` fills the other seats."""
    sources = [bot if isinstance(bot, Source) else from_path(bot) for bot in bots]
    sources += [from_sample("honest", f"honest{n}") for n in range(seats - len(bots))]
    rules = (rules or Rules(max_turns=max_turns)).for_seats(seats)
    job = MatchJob(1, [source.name for source in sources], b"key", 0, 0, deals, rules, Limits(**limits))
    batches, notes = [], []

    def play():
        with contextlib.closing(Reaper()) as reaper, Supervisor(reaper) as supervisor:
            workspace = new_workspace(reaper).confined(sandbox, hidden, notes.append)
            snapshots = [workspace.snapshot(source, set(hidden)) for source in sources]
            memory = job.limits.memory_mb
            programs = [
                workspace.prepare(snapshot, memory, supervisor, notes.append) for snapshot in snapshots
            ]
            run_match(job, programs, batches.append, supervisor)

    await trio.to_thread.run_sync(play)
    return Played(batches, notes)
