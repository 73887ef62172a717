"""Give every command 1,000 databases with seeded bit flips and cuts. This takes about ten minutes."""

import argparse
import faulthandler
import tempfile
import traceback
from pathlib import Path

from tests.benchmarks.measuring import Scorecard
from tests.damage import make_results, try_damage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--tries", type=int, default=1000)
    arguments, card = parser.parse_args(), Scorecard()
    verified, failed = 0, []
    with tempfile.TemporaryDirectory() as name:
        config = make_results(Path(name, "sound"))
        for seed in range(arguments.first, arguments.first + arguments.tries):
            # A hang ends the benchmark, and shows where.
            faulthandler.dump_traceback_later(120, exit=True)
            try:
                verified += try_damage(config, Path(name, str(seed)), seed, resume=True)
            except Exception:
                print(f"Seed {seed}:", traceback.format_exc(-4), flush=True)
                failed.append(seed)
    card.add("Tries", f"{arguments.tries:,}, of which verify passed {verified:,}")
    card.add("Tracebacks, or readers that failed where verify passed", failed, "none", not failed)
    card.exit()


if __name__ == "__main__":
    main()
