"""Play 100,000 games unbroken, and again with 20 SIGKILLs at random moments, in about ten minutes."""

import argparse
import contextlib
import hashlib
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measuring import COMMAND, Scorecard, trivial_config
from tests.commands import processes_mentioning, referee, standings, stored_games, wait_until

KILLS = 20


def start(config):
    """Start a run. Its temporary folder, and so every sandbox's command line, holds the config's folder."""
    (config.parent / "tmp").mkdir(exist_ok=True)
    env = os.environ | {"TMPDIR": str(config.parent / "tmp")}
    return subprocess.Popen(
        [COMMAND, "tournament", config], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def footprint(config):
    """Return the resident MB, descriptors and child processes of the referee and its workers together."""
    megabytes = descriptors = children = 0
    for pid in processes_mentioning(str(config)):
        with contextlib.suppress(OSError):
            megabytes += (
                int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
            )
            descriptors += len(os.listdir(f"/proc/{pid}/fd"))
            children += len(Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return megabytes, descriptors, children


def unbroken(config, games, card):
    samples = {"second fifth": [], "last fifth": []}
    with start(config) as process:
        while process.poll() is None:
            used, share = footprint(config), stored_games(config) / games
            if 0.2 < share < 0.4 or 0.8 < share < 1:
                samples["second fifth" if share < 0.5 else "last fifth"].append(used)
            time.sleep(0.25)
    assert process.returncode == 0
    early, late = (
        [sorted(column)[len(column) // 2] for column in zip(*rows, strict=True)] for rows in samples.values()
    )
    for name, before, after in zip(
        ("Memory in MB", "Descriptors", "Child processes"), early, late, strict=True
    ):
        card.add(
            f"{name}, second fifth and last", f"{before:.0f} and {after:.0f}", "flat", after <= 1.05 * before
        )


def broken(config, games, card):
    chance = random.Random(0)
    for kill, goal in enumerate(sorted(chance.randrange(games * 9 // 10) for _ in range(KILLS))):
        with start(config) as process:
            # Every fourth kill lands in start-up or planning, and every other takes the workers too.
            if kill % 4:
                wait_until(lambda goal=goal: stored_games(config) >= goal, 600)
            time.sleep(chance.random())
            assert process.poll() is None
            for pid in processes_mentioning(str(config)) if kill % 2 else [process.pid]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, 9)
        wait_until(
            lambda: not processes_mentioning(str(config.parent)) and not os.listdir(config.parent / "tmp"), 10
        )
    card.add("Kills that left no process or temporary file", KILLS)
    assert start(config).wait() == 0


def export_digest(config):
    with subprocess.Popen([COMMAND, "export", config], stdout=subprocess.PIPE) as process:
        digest = hashlib.file_digest(process.stdout, "sha256").digest()
    assert process.returncode == 0
    return digest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=5000, help="at each of five tables of four")
    deals = parser.parse_args().deals
    games, card = 20 * deals, Scorecard()
    with tempfile.TemporaryDirectory() as name:
        whole, killed = (trivial_config(Path(name, run), deals, ["honest"]) for run in ("whole", "killed"))
        unbroken(whole, games, card)
        broken(killed, games, card)
        same = export_digest(whole) == export_digest(killed) and stored_games(killed) == games
        card.add(f"All {games:,} exported games identical", same, "yes", same)
        forfeits = sum(
            sum(row["forfeits"].values()) for run in (whole, killed) for row in standings(run).values()
        )
        card.add("Forfeits", forfeits, "none", not forfeits)
        card.add("verify", referee("verify", killed).stdout.strip())
    card.exit()


if __name__ == "__main__":
    main()
