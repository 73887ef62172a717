"""A busy machine, for the fair clock's tests and benchmark."""

import contextlib
import os
import subprocess
import sys

SPIN = "import time\nend = time.monotonic() + {seconds}\nwhile time.monotonic() < end: pass"

# Its threads hash outside the interpreter's lock, so all eight really run.
EIGHT_THREADS = """
import hashlib, threading
def spin():
    end, data = time.monotonic() + 600, bytes(1 << 22)
    while time.monotonic() < end:
        hashlib.sha256(data).digest()
for _ in range(8):
    threading.Thread(target=spin, daemon=True).start()
"""


@contextlib.contextmanager
def busy_machine(per_core, seconds=120):
    count = round(per_core * len(os.sched_getaffinity(0)))
    # Sessions of their own, like the bots', so that the scheduler does not lump them together.
    command = [sys.executable, "-c", SPIN.format(seconds=seconds)]
    hogs = [subprocess.Popen(command, start_new_session=True) for _ in range(count)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
