"""What the benchmarks share. Run each from the repository's root: python -m tests.benchmarks.NAME"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.commands import PROGRAMS, write_config

COMMAND = str(Path(sys.executable).with_name("referee"))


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
