"""Make sure that the processes of a job have ended, however the job ends."""

import errno
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Self

from referee.cancelling import check_cancelled
from referee.platform import PLATFORM
from referee.platform.base import Child, Launch, Usage
from referee.runtime.reaper import Reaper

# The errors of `spawn` for which the command itself is to blame.
CANNOT_RUN = (errno.ENOENT, errno.ENOEXEC, errno.EACCES, errno.E2BIG, errno.ELOOP, errno.ENOTDIR)


class Supervisor:
    """A `Supervisor` starts and ends the processes of one job.

    Use it as a context manager, from one thread: a sandbox dies with the thread that started it.
    """

    def __init__(self, reaper: Reaper, adopt_orphans: bool = True, may_pin: bool = True) -> None:
        """Inside a user's own process, adopting orphans would also collect those of the user's programs."""
        self.may_pin = may_pin
        self._reaper = reaper
        self._children: set[Child] = set()
        if adopt_orphans:
            # bubblewrap orphans a process each time it exits, and a container's init may never reap it.
            PLATFORM.adopt_orphans()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for child in list(self._children):
            self.end(child)

    def spawn(self, launch: Launch, stdin: int, stdout: int, stderr: int, memory: int | None = None) -> Child:
        child = PLATFORM.start(launch, stdin, stdout, stderr, memory)
        self._children.add(child)
        self._reaper.watch(child.pid)
        return child

    def run(
        self, launch: Launch, seconds: float, watch: Callable[[Child], None] = lambda child: None
    ) -> "subprocess.CompletedProcess[bytes] | None":
        """Run one of the host's tools to its end, or give None after `seconds`. `watch` raises to stop it."""
        deadline = time.monotonic() + seconds
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            child = self.spawn(launch, subprocess.DEVNULL, stdout.fileno(), stderr.fileno())
            try:
                while child.poll() is None:
                    check_cancelled()
                    watch(child)
                    if time.monotonic() > deadline:
                        return None
                    time.sleep(0.005)
            finally:
                self.end(child)
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(launch.argv, child.returncode, stdout.read(), stderr.read())

    def usage(self, child: Child) -> Usage | None:
        # Once reaped, its number may be another process's.
        return PLATFORM.usage(child.pid) if child.returncode is None else Usage()

    def end(self, child: Child) -> None:
        """Kill `child` and all that it started, and reap it."""
        if child not in self._children:
            return
        PLATFORM.end(child)
        self._children.discard(child)
        self._reaper.forget(child.pid)
