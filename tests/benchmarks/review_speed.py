"""Time the review of the Python starter: its first clear advice, and its end. Run it on two quiet cores."""

import argparse
import json
import resource
import tempfile
import time

from tests.commands import referee, start_referee

FIRST_ADVICE_SECONDS, WHOLE_SECONDS = 20, 90


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_review(folder, seed, flags):
    """Return the seconds to the first advice and to the end, the CPU seconds, and the games."""
    cpu, started, first = children_cpu(), time.monotonic(), float("inf")
    with start_referee(
        "review", "ada", f"--seed={seed}", "--jobs=2", "--format=json", *flags, cwd=folder
    ) as review:
        for line in review.stderr:
            if " gains " in line:
                first = min(first, time.monotonic() - started)
        games = json.load(review.stdout)["games"]
    return first, time.monotonic() - started, children_cpu() - cpu, games


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Any other flag goes to referee review.")
    parser.add_argument("--runs", type=int, default=3)
    arguments, flags = parser.parse_known_args()
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        referee("new", "ada", cwd=folder)
        for seed in range(arguments.runs):
            first, whole, cpu, games = timed_review(folder, seed, flags)
            missed |= first > FIRST_ADVICE_SECONDS or whole > WHOLE_SECONDS
            print(
                f"First advice {first:.1f} s, whole review {whole:.1f} s, CPU {cpu:.0f} s, {games:,} games",
                flush=True,
            )
    print(
        f"The targets of {FIRST_ADVICE_SECONDS} s and {WHOLE_SECONDS} s were {'missed' if missed else 'met'}."
    )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
