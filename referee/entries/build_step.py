"""Run one command of a build, within a build's limits."""

import errno
import os
import stat
import subprocess
import time
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.errors import only_first_error
from referee.protocol.limits import MAX_BOT_FILES, MAX_TASKS, MIB
from referee.runtime.log import Log
from referee.runtime.platform import Usage
from referee.runtime.program import Launch
from referee.runtime.sandbox import READY_MARK
from referee.runtime.supervisor import Supervisor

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
    # Imported only now: most workers never build.
    import trio

    log = Log()
    try:
        with only_first_error():
            problem = trio.run(_run, launch, folder, clock, log, supervisor)
    except OSError as error:
        if error.errno not in (errno.E2BIG, errno.ENOEXEC):
            raise
        problem = f"cannot be run ({error.strerror})"
    return problem or _disk_problem(folder), log.take().rstrip()


async def _run(
    launch: Launch, folder: Path, clock: BuildClock, log: Log, supervisor: Supervisor
) -> str | None:
    import trio

    problem: str | None = f"took over {clock.limit} s"

    async def keep_log(output: trio.lowlevel.FdStream) -> None:
        async for data in output:
            log.write(bytes(data).removeprefix(READY_MARK))

    async def stop_overuse(scope: trio.CancelScope) -> None:
        nonlocal problem
        while not (overuse := _overuse(supervisor.usage(child)) or _disk_problem(folder)):
            check_cancelled()
            await trio.sleep(0.1)
        problem = overuse
        scope.cancel()

    reader, writer = os.pipe()
    async with trio.lowlevel.FdStream(reader) as output:
        with open(writer, "wb"):
            child = supervisor.spawn(launch, subprocess.DEVNULL, writer, writer)
        async with trio.open_nursery() as nursery:
            nursery.cancel_scope.deadline = trio.current_time() + clock.limit - clock.used()
            nursery.start_soon(keep_log, output)
            nursery.start_soon(stop_overuse, nursery.cancel_scope)
            code = await trio.to_thread.run_sync(child.wait, abandon_on_cancel=True)
            problem = f"failed with exit code {code}" if code else None
            nursery.cancel_scope.cancel()
        supervisor.end(child)
        # Only an unconfined build can have left a child that keeps the pipe open.
        with trio.move_on_after(1):
            await keep_log(output)
    return problem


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
