"""trio owns every child process; the code that talks to them runs in a thread, where I/O is cheapest."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import TypeAlias, TypeVar

import msgspec
import trio

from referee.bots.reaper import Reaper
from referee.bots.usage import process_tree

T = TypeVar("T")
Child: TypeAlias = "subprocess.Popen[bytes]"

_thread = threading.local()
_PR_SET_CHILD_SUBREAPER = 36


class Launch(msgspec.Struct):
    argv: list[str]
    env: dict[str, str]
    cwd: str


class Supervisor:
    """Starts and ends processes for one supervised job, from that job's thread."""

    def __init__(self, reaper: Reaper) -> None:
        self._reaper = reaper
        self._children: set[Child] = set()
        # bubblewrap orphans a process each time it exits, and a container's init may never reap it.
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def spawn(self, launch: Launch, stdin: int, stdout: int, stderr: int) -> Child:
        return trio.from_thread.run_sync(self._spawn, launch, stdin, stdout, stderr)

    def end(self, child: Child) -> None:
        """Kill `child` and all that it started, and reap it."""
        trio.from_thread.run(self._end, child)

    def _spawn(self, launch: Launch, stdin: int, stdout: int, stderr: int) -> Child:
        # Not trio's open_process: that spawns from a thread that soon exits, and the sandbox dies with
        # the thread that started it.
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

    async def _end(self, child: Child) -> None:
        if child not in self._children:
            return
        # Once reaped, its number may be another process's; a group's number is kept while it has members.
        descendants = process_tree(child.pid).pids if child.returncode is None else []
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        signal_all(descendants, signal.SIGKILL)
        with trio.CancelScope(shield=True):
            while child.poll() is None:
                await trio.sleep(0.001)
        # Bounded, because an orphan stuck in the kernel must not hang the referee.
        with trio.CancelScope(deadline=trio.current_time() + 1, shield=True):
            for orphan in (-child.pid, *descendants[1:]):
                with contextlib.suppress(ChildProcessError):
                    while True:
                        if not os.waitpid(orphan, os.WNOHANG)[0]:
                            await trio.sleep(0.001)
        self._children.discard(child)
        self._reaper.forget(child.pid)

    async def end_all(self) -> None:
        for child in list(self._children):
            await self._end(child)


async def supervised(reaper: Reaper, job: Callable[[Supervisor], T]) -> T:
    """Run `job` in a thread. However it ends, every process that it started has ended too."""
    supervisor = Supervisor(reaper)

    def run() -> T:
        _thread.supervised = True
        try:
            return job(supervisor)
        finally:
            _thread.supervised = False

    try:
        return await trio.to_thread.run_sync(run)
    finally:
        await supervisor.end_all()


def check_cancelled() -> None:
    """A supervised job calls this at least ten times a second, so that Ctrl-C is prompt."""
    if getattr(_thread, "supervised", False):
        trio.from_thread.check_cancelled()


def signal_all(pids: list[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
