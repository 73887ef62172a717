"""Make sure that the processes of a job have ended, however the job ends."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Self, TypeAlias

from referee.cancelling import check_cancelled
from referee.runtime.linux import Linux
from referee.runtime.platform import Platform, Usage
from referee.runtime.program import Launch
from referee.runtime.reaper import Reaper

Child: TypeAlias = "subprocess.Popen[bytes]"


def this_platform() -> Platform:
    return Linux() if Linux.is_here() else Platform()


class Supervisor:
    """A `Supervisor` starts and ends the processes of one job.

    Use it as a context manager, from one thread: a sandbox dies with the thread that started it.
    """

    def __init__(self, reaper: Reaper, platform: Platform | None = None) -> None:
        self.platform = platform or this_platform()
        self._reaper = reaper
        self._children: set[Child] = set()
        # bubblewrap orphans a process each time it exits, and a container's init may never reap it.
        self.platform.adopt_orphans()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for child in list(self._children):
            self.end(child)

    def spawn(self, launch: Launch, stdin: int, stdout: int, stderr: int) -> Child:
        child = subprocess.Popen(
            launch.argv,
            env=launch.env,
            cwd=launch.cwd,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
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
        return self.platform.usage(child.pid) if child.returncode is None else Usage()

    def end(self, child: Child) -> None:
        """Kill `child` and all that it started, and reap it."""
        if child not in self._children:
            return
        descendants = (self.usage(child) or Usage()).pids
        # A group's number is kept while it has members.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        signal_all(descendants, signal.SIGKILL)
        child.wait()
        # Bounded, because an orphan stuck in the kernel must not hang the referee.
        deadline = time.monotonic() + 1
        for orphan in (-child.pid, *descendants[1:]):
            with contextlib.suppress(ChildProcessError):
                while time.monotonic() < deadline:
                    if not os.waitpid(orphan, os.WNOHANG)[0]:
                        time.sleep(0.0005)
        self._children.discard(child)
        self._reaper.forget(child.pid)


def signal_all(pids: list[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
