"""Run one command of a build, within a build's limits."""

import os
import stat
import subprocess
import time
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.platform import PLATFORM
from referee.platform.base import Launch, Usage
from referee.protocol.limits import MAX_BOT_FILES, MAX_TASKS, MIB
from referee.runtime.log import Log
from referee.runtime.sandbox import READY_MARK
from referee.runtime.supervisor import CANNOT_RUN, Supervisor

BUILD_MEMORY = 4096 * MIB
BUILD_DISK = 1024 * MIB


class BuildClock:
    """A `BuildClock` measures the time that all the steps of one build share."""

    def __init__(self, seconds: float) -> None:
        self.limit = seconds
        self._started = time.monotonic()

    def used(self) -> float:
        return time.monotonic() - self._started


def run_step(
    launch: Launch, folder: Path, clock: BuildClock, supervisor: Supervisor
) -> tuple[str | None, str]:
    """Run the command, and return what went wrong (or None) and what it printed."""
    log = Log()
    output, their_end = PLATFORM.pipe(we_write=False)
    try:
        with open(their_end, "wb"):
            child = supervisor.spawn(launch, subprocess.DEVNULL, their_end, their_end)
    except OSError as error:
        PLATFORM.close(output)
        if error.errno not in CANNOT_RUN:
            raise
        return f"cannot be run ({error.strerror})", ""
    poller = PLATFORM.poller(output)

    def keep_log(seconds: float) -> bool:
        """Log what comes within `seconds`, and return whether more may come."""
        if not poller.poll(seconds * 1000):
            return True
        data = PLATFORM.read(output, 65536)
        log.write(data.removeprefix(READY_MARK))
        return bool(data)

    try:
        problem, next_look = None, 0.0
        while not problem and child.poll() is None:
            check_cancelled()
            if not keep_log(0.01):
                time.sleep(0.002)
            if clock.used() > clock.limit:
                problem = f"took over {clock.limit} s"
            elif clock.used() > next_look:
                problem = _overuse(supervisor.usage(child)) or _disk_problem(folder)
                next_look = clock.used() + 0.1
        if not problem and child.returncode:
            problem = f"failed with exit code {child.returncode}"
        supervisor.end(child)
        # Only an unconfined build can have left a child that keeps the pipe open.
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and keep_log(0.1):
            pass
    finally:
        supervisor.end(child)
        PLATFORM.close(output)
    return problem or _disk_problem(folder), log.take().rstrip()


def _overuse(usage: Usage | None) -> str | None:
    if usage and usage.resident > BUILD_MEMORY:
        return f"used over {BUILD_MEMORY // MIB} MiB of memory"
    if usage and len(usage.threads) > MAX_TASKS:
        return f"started over {MAX_TASKS} processes and threads"
    return None


def _disk_problem(folder: Path) -> str | None:
    size = entries = 0
    waiting = [(str(folder), 0)]
    while waiting:
        path, depth = waiting.pop()
        try:
            with os.scandir(path) as listing:
                for entry in listing:
                    details = entry.stat(follow_symlinks=False)
                    size += details.st_size
                    entries += 1
                    if size > BUILD_DISK or entries > 2 * MAX_BOT_FILES or depth > 64:
                        return f"wrote over {BUILD_DISK // MIB} MiB, or too many files or levels of folders"
                    if stat.S_ISDIR(details.st_mode):
                        waiting.append((entry.path, depth + 1))
        except FileNotFoundError:
            continue
        except OSError as error:
            return f"made a folder that cannot be read ({error.strerror})"
    return None
