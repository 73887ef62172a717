"""Fuzz the reply framing and the config reader, by turns, for ten minutes."""

import argparse
import faulthandler
import itertools
import tempfile
import time
from pathlib import Path

from tests.fuzzing import fuzz_config, fuzz_framing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--first-seed", type=int, default=10_000)
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds
    slowest = 0
    with tempfile.TemporaryDirectory() as name:
        for seed in itertools.count(arguments.first_seed):
            # A hang ends the run with a stack trace.
            faulthandler.dump_traceback_later(20, exit=True)
            started = time.monotonic()
            try:
                fuzz_framing(seed)
                fuzz_config(seed, Path(name))
            except Exception as error:
                error.add_note(f"with seed {seed}")
                raise
            slowest = max(slowest, time.monotonic() - started)
            if time.monotonic() > deadline:
                break
    print(f"{seed - arguments.first_seed + 1:,} streams and as many configs; slowest pair: {slowest:.2f} s")


if __name__ == "__main__":
    main()
