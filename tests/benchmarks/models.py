"""Measure how busy referee keeps a provider, or play short games with a real one.

With no flag, a mock takes 1 s for each answer, and this takes about a minute. With --url, it runs the study
of the manual's page on language models against that server. The page says how to start llama.cpp's.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks.measuring import COMMAND, Scorecard
from tests.commands import query
from tests.provider import mock_provider, model, model_config, study_of_the_manual

AT_ONCE = 32


def megabytes(process):
    """Return the memory of the process and all below it, with shared pages counted once."""
    total = 0
    for each in [process, *process.children(recursive=True)]:
        try:
            total += each.memory_full_info().pss
        except psutil.Error:
            continue
    return total / 1e6


def throughput(folder, card):
    """One model meets every three of six samples, so each match has three programs to keep in memory."""
    samples = ["honest", "counter", "bluffer", "planner", "skeptic", "random"]
    with mock_provider(seconds=1) as mock:
        settings = {"schedule": "gauntlet", "challenger": "model", "meetings": 10, "deals": 50}
        config = model_config(
            folder, mock.url, [model("model"), *samples], {"at_once": AT_ONCE}, turns=30, **settings
        )
        with psutil.Popen([COMMAND, "tournament", config, "--jobs", "2"], stdout=subprocess.DEVNULL) as run:
            while not mock.times and run.poll() is None:
                time.sleep(0.1)
            start, peak, seconds = mock.times[0], 0, 60
            while time.monotonic() < start + seconds:
                time.sleep(5)
                peak = max(peak, megabytes(run))
            run.terminate()
    share = sum(moment < start + seconds for moment in mock.times) / (AT_ONCE * seconds)
    card.add(
        "Share of the ideal rate, from the first request on", f"{share:.1%}", "at least 85%", share >= 0.85
    )
    card.add("Memory", f"{peak:.0f} MB", "under 1500 MB", peak < 1500)
    card.add(
        "Most requests in flight", mock.most_in_flight, f"at most {AT_ONCE}", mock.most_in_flight <= AT_ONCE
    )


def real(folder, card, url):
    config, commands = study_of_the_manual(folder, url)
    for words in commands:
        subprocess.run([COMMAND, *words], cwd=folder, check=True)
    games, forfeits = (query(config, f"SELECT count(*) FROM {name}")[0][0] for name in ("games", "faults"))
    card.add("Games", f"{games}, with {forfeits} forfeits", "16, with none", (games, forfeits) == (16, 0))
    code = subprocess.run([COMMAND, "verify", config]).returncode
    card.add("verify", f"exit {code}", "exit 0", code == 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="the address of a real server, ending in /v1")
    arguments, card = parser.parse_args(), Scorecard()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.url:
            real(Path(folder), card, arguments.url)
        else:
            throughput(Path(folder), card)
    card.exit()


if __name__ == "__main__":
    main()
