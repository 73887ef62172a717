"""Hold what the benchmarks share. Run each from the repository's root: python -m tests.benchmarks.NAME"""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.commands import PROGRAMS, ROOT, write_config

COMMAND = str(Path(sys.executable).with_name("referee"))
RELEASE = "4d948f7"
# Runs are noisy, so this checkout may seem up to 5% slower than the release.
LEAST_SPEED = 0.95
_STYLES = ("honest", "counter", "bluffer", "planner", "skeptic", "starters/python")
_ACCOUNTED = """
import atexit, os, time
def report(): os.write(2, b'own cpu %f\\n' % time.process_time())
leave = os._exit
os._exit = lambda code: (report(), leave(code))
atexit.register(report)
"""


class Scorecard:
    def __init__(self):
        self.missed = False
        # An installed referee runs from compiled files.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    def add(self, measure, value, target=None, met=True):
        self.missed |= not met
        verdict = f"  [{'met' if met else 'MISSED'}: {target}]" if target else ""
        print(f"{measure}: {value}{verdict}", flush=True)

    def add_goal(self, measure, value, goal, reached):
        """Show a figure that depends on the processor beside its goal. Missing a goal is no failure."""
        print(f"{measure}: {value}  [goal {'reached' if reached else 'not reached'}: {goal}]", flush=True)

    def add_comparison(self, measure, seconds, release_seconds):
        """Fail if this checkout falls behind the release, by the median over pairs of alternated runs."""
        ratios = sorted(old / new for new, old in zip(seconds, release_seconds, strict=True))
        speed = median(ratios)
        value = (
            f"{speed:.3f} times the speed of {RELEASE} ({median(seconds):.2f} s against "
            f"{median(release_seconds):.2f} s; {len(ratios)} pairs, from {ratios[0]:.2f} to {ratios[-1]:.2f})"
        )
        self.add(measure, value, f"at least {LEAST_SPEED}", speed >= LEAST_SPEED)

    def exit(self):
        sys.exit(int(self.missed))


def add_release_arguments(parser):
    parser.add_argument(
        "--release",
        metavar="VENV",
        type=Path,
        help=f"use the virtual environment in which {RELEASE} is installed (default: install it from git)",
    )
    parser.add_argument("--short", action="store_true", help="play fewer games, for rougher figures")


def release_command(environment, folder):
    """Return the release's command. Without an `environment`, install the release in `folder` first."""
    if environment is None:
        source, environment, uv = folder / "release", folder / "release-venv", [sys.executable, "-m", "uv"]
        subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, source], check=True)
        subprocess.run(["git", "-C", source, "checkout", "-q", RELEASE], check=True)
        subprocess.run([*uv, "venv", "-q", "--python", sys.executable, environment], check=True)
        subprocess.run(
            [*uv, "pip", "install", "-q", "--compile", "--python", environment, source], check=True
        )
    return str(environment.absolute() / "bin/referee")


def measure_both(measure, release, turn):
    """Return `measure` of this checkout's command and of the release's. They take turns to go first."""
    order = (release, COMMAND) if turn % 2 else (COMMAND, release)
    results = [measure(command) for command in order]
    return results[::-1] if turn % 2 else results


def alternated(measure, release, rounds):
    """Return this checkout's results and the release's, from `rounds` pairs of runs."""
    return zip(*(measure_both(measure, release, turn) for turn in range(rounds)), strict=True)


def timed(*command):
    """Run a command, and return its wall seconds and the peak resident MB of its largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def trivial_config(folder, deals, others=()):
    """Write a new tournament of four trivial C bots, sandboxed, with the default limits."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.copy(PROGRAMS / "trivial.c", folder)
    bots = [*({"path": "trivial.c", "name": name} for name in "wxyz"), *others]
    return write_config(folder, bots, deals=deals, sandbox="required")


def patched(folder, code, command=COMMAND):
    """Return a command that runs `code` first in referee and its workers, but not in sandboxed bots."""
    (place := Path(tempfile.mkdtemp(dir=folder))).joinpath("sitecustomize.py").write_text(code)
    return "env", f"PYTHONPATH={place}", command


def cpu_seconds(folder, *words, command=COMMAND):
    """Run a command, and return the CPU seconds of all that it ran and of referee's own processes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    said = subprocess.run(
        [*patched(folder, _ACCOUNTED, command), *words], capture_output=True, text=True, check=True
    ).stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return total, sum(map(float, re.findall(r"own cpu (\S+)", said)))


def python_contest(folder, bots, **settings):
    """Write a new, sandboxed, balanced contest. Each entry is a marked copy of a sample or the starter."""
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(bots):
        entry = folder / f"bots/entry{number:03}"
        source = ROOT / "sample_bots" / _STYLES[number % len(_STYLES)]
        shutil.copytree(source, entry, ignore=shutil.ignore_patterns("__pycache__"))
        with (entry / "main.py").open("a") as main:
            main.write(f"# entry {number}\n")
    settings = {"submissions": "bots", "sandbox": "required", "schedule": "balanced", "deals": 24} | settings
    return write_config(folder, (), **settings)
