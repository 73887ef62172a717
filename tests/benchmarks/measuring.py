"""What the benchmarks share. Run each from the repository's root: python -m tests.benchmarks.NAME"""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.commands import PROGRAMS, ROOT, write_config

COMMAND = str(Path(sys.executable).with_name("referee"))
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

    def exit(self):
        sys.exit(int(self.missed))


def timed(*command):
    """Wall seconds, and the peak resident MB of the largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def trivial_config(folder, deals, others=()):
    """A new tournament of four trivial C bots, sandboxed, with the default limits."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.copy(PROGRAMS / "trivial.c", folder)
    bots = [*({"path": "trivial.c", "name": name} for name in "wxyz"), *others]
    return write_config(folder, bots, deals=deals, sandbox="required")


def patched(folder, code):
    """The command, with `code` run first in it and in its workers, but not in sandboxed bots."""
    (place := Path(tempfile.mkdtemp(dir=folder))).joinpath("sitecustomize.py").write_text(code)
    return "env", f"PYTHONPATH={place}", COMMAND


def cpu_seconds(folder, *words):
    """Of all that the command ran, and of the referee's own processes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    said = subprocess.run(
        [*patched(folder, _ACCOUNTED), *words], capture_output=True, text=True, check=True
    ).stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return total, sum(map(float, re.findall(r"own cpu (\S+)", said)))


def python_contest(folder, bots, **settings):
    """A new, sandboxed, balanced contest. Each entry is a sample or the starter, with a mark of its own."""
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(bots):
        entry = folder / f"bots/entry{number:03}"
        source = ROOT / "sample_bots" / _STYLES[number % len(_STYLES)]
        shutil.copytree(source, entry, ignore=shutil.ignore_patterns("__pycache__"))
        with (entry / "main.py").open("a") as main:
            main.write(f"# entry {number}\n")
    settings = {"submissions": "bots", "sandbox": "required", "schedule": "balanced", "deals": 24} | settings
    return write_config(folder, (), **settings)
