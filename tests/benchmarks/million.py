"""Time `standings` and `report` on a real store of over a million games and 200 bots.

The schedule is the real balanced one. Its tables share 50 sets of deals, so that each set's games are played
once and stored many times, and every stored game still follows from the seed.
"""

import argparse
import tempfile
import time
from pathlib import Path

import msgspec

from referee.config.schedule import Schedule
from referee.protocol.limits import Limits
from referee.results.job import Batch
from referee.results.keys import deal_key
from referee.results.location import lock_results
from referee.results.rows import Setup
from referee.results.store import open_store
from referee.rules.record import Tally
from referee.rules.seating import seating
from referee.rules.variants import Rules
from referee.tournament.schedule import choose_tables
from tests.benchmarks.measuring import COMMAND, Scorecard, timed
from tests.in_process import play, sample

DEALS = 13
SAMPLES = ["honest", "counter", "bluffer", "planner"]


def played(job, first_sample):
    bots = [sample(SAMPLES[(first_sample + position) % 4]) for position in range(4)]
    batch = Batch(0, 0, [Tally() for _ in bots], starts={0: [0, 1, 2, 3]})
    for deal in range(DEALS):
        positions = seating(4, deal, job.shift)
        game = play([bots[position] for position in positions], deal_key(job.key, deal))
        batch.add(game.record(), positions)
        for position, tally in zip(positions, game.tallies, strict=True):
            batch.tallies[position] += tally
    return batch


def fill(folder, bots, card):
    digests = {f"bot {number:03}": "" for number in range(bots)}
    schedule = Schedule("balanced")
    settings = Setup(
        "Million", "seed", 4, Rules(), Limits(), False, "balanced", "", schedule.population(bots, 4), DEALS
    )
    started = time.perf_counter()
    tables = choose_tables(schedule, digests, settings, None, print)
    card.add(
        "Schedule",
        f"{len(tables):,} tables, {len(tables) * 4 * DEALS:,} games, {time.perf_counter() - started:.1f} s",
    )
    batches = {}
    with lock_results(folder), open_store(folder) as store:
        store.plan(settings, digests, tables)
        store.read().db.execute("UPDATE tables SET label = 'set ' || (id % 50)")
        for job, table in store.missing():
            if (job.key, job.shift) not in batches:
                batches[job.key, job.shift] = played(job, table.id % 50)
            store.add(msgspec.structs.replace(batches[job.key, job.shift], match=job.match), table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bots", type=int, default=200)
    parser.add_argument(
        "--keep", type=Path, help="keep the store in this folder, or use the one that is there"
    )
    arguments = parser.parse_args()
    card = Scorecard()
    with tempfile.TemporaryDirectory() as name:
        folder = arguments.keep or Path(name, "million.results")
        if not folder.exists():
            fill(folder, arguments.bots, card)
        for table in ("standings", "head-to-head", "style", "faults"):
            seconds, peak = timed(COMMAND, "standings", folder, "--table", table)
            card.add(table, f"{seconds:.1f} s, {peak:.0f} MB", "3 s and 500 MB", seconds <= 3 and peak <= 500)
        seconds, _ = timed(COMMAND, "report", folder)
        size = sum(file.stat().st_size for file in (folder / "report").rglob("*")) / 1e6
        card.add(
            "report", f"{seconds:.1f} s, {size:.0f} MB written", "30 s and 50 MB", seconds < 30 and size < 50
        )
    card.exit()


if __name__ == "__main__":
    main()
