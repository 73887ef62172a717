"""Time `referee audit` for 300 entrants, against 30 entrants and a tenth of the games, in about a minute.

Each entry is the Python starter with functions of its own. Tables are drawn at random and share 50 sets of
deals, so that each set's games are played once and every stored game still follows from the seed.
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import median

import msgspec

from referee.protocol.limits import Limits
from referee.results.job import Batch
from referee.results.location import lock_results
from referee.results.rows import Provenance, Setup
from referee.results.store import open_store
from referee.rules.record import Tally
from referee.rules.variants import Rules
from tests.analysis.test_audit_copies import functions, on_starter
from tests.benchmarks.measuring import COMMAND, Scorecard, timed
from tests.commands import SEED
from tests.in_process import sample
from tests.reports.web_results import play_deal

SEATS, DEALS = 4, 6


def write_entry(folder):
    folder.mkdir(parents=True)
    for name, text in on_starter("python", functions("python", folder.name, count=12)).items():
        (folder / name).write_text(text)
    return folder


def played(job):
    batch = Batch(job.match, 0, [Tally() for _ in job.bots])
    bots = {name: sample("planner") for name in job.bots}
    for deal in range(DEALS):
        play_deal(job, deal, bots, batch)
    batch.logs.clear()
    return batch


def store_contest(folder, entrants, table_count, batches):
    """Store a contest and return its folder. `batches` keeps the games that have been played already."""
    names, chance = [f"entry{number:03}" for number in range(entrants)], random.Random(0)
    tables = set()
    while len(tables) < table_count:
        tables.add(tuple(sorted(chance.sample(names, SEATS))))
    setup = Setup("Class", SEED, SEATS, Rules(), Limits(), show_names=False, deals=DEALS)
    results = folder / "class.results"
    with lock_results(results), open_store(results) as store, store.transaction():
        store.plan(setup, {name: name for name in names}, sorted(tables))
        store.db.execute("UPDATE tables SET label = 'set ' || (id % 50)")
        for bot in store.read().entrants:
            store.keep_revision(bot, Provenance(None), write_entry(folder / bot.name))
        for job, table in store.missing():
            if (job.key, job.shift) not in batches:
                batches[job.key, job.shift] = played(job)
            store.add(msgspec.structs.replace(batches[job.key, job.shift], match=job.match), table)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=72, help="tables for the 30 (default: %(default)s)")
    tables, card, batches = parser.parse_args().tables, Scorecard(), {}
    with tempfile.TemporaryDirectory() as name:
        small = store_contest(Path(name, "small"), 30, tables, batches)
        large = store_contest(Path(name, "large"), 300, 10 * tables, batches)
        first, large_seconds, last = (timed(COMMAND, "audit", each)[0] for each in (small, large, small))
    small_seconds, games = median([first, last]), tables * SEATS * DEALS
    ratio = large_seconds / small_seconds
    card.add(
        f"300 entrants and {10 * games:,} games, against 30 and {games:,}",
        f"{ratio:.1f} times as long ({large_seconds:.1f} s and {small_seconds:.1f} s)",
        "at most 15",
        ratio <= 15,
    )
    card.exit()


if __name__ == "__main__":
    main()
