"""Start worker processes when they are needed, and replace them when they are lost."""

import collections
import contextlib
import math
import os
import pickle
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import trio

from referee.errors import RefereeError
from referee.platform import PLATFORM
from referee.runners.worker import LENGTH_BYTES, PULSE_SECONDS, framed
from referee.runtime.reaper import Reaper
from referee.text import counted

T = TypeVar("T")

SILENT_SECONDS = 15
# A run stops once one task has lost this many workers, or this many for each slot within the window.
MOST_LOSSES = 5
_LOSS_WINDOW_SECONDS = 600
_EXIT_SECONDS = 0.8
# A worker finds its modules where this process found them.
_START = "import sys; sys.path[:] = sys.argv[2:]; from referee.runners.worker import main; main()"


class _WorkerLost(Exception):
    """`_WorkerLost` says what became of a worker that died or fell silent."""


class _WorkerProcess:
    def __init__(self, process: trio.Process) -> None:
        assert process.stdin and process.stdout
        self.process, self._input, self._output = process, process.stdin, process.stdout
        self._received = bytearray()

    async def do(self, order: object, deliver: Callable[[Any], Awaitable[None]]) -> tuple[str, Any]:
        """Send the worker a task, deliver its items, and return the message that ends the task."""
        with trio.move_on_after(SILENT_SECONDS), contextlib.suppress(trio.BrokenResourceError):
            await self._input.send_all(framed(order))
        while True:
            length = int.from_bytes(await self._receive(LENGTH_BYTES))
            kind, value = pickle.loads(await self._receive(length))
            if kind == "item":
                await deliver(value)
            elif kind != "pulse":
                return kind, value

    async def end(self, patience: float) -> None:
        """Close the worker's input, and kill it if it has not exited after `patience` seconds.

        A worker ends its bots when its input closes. If it is killed, its reaper ends them.
        """
        with trio.CancelScope(shield=True):
            try:
                await self._input.aclose()
                await self._output.aclose()
                with trio.move_on_after(patience):
                    await self.process.wait()
            finally:
                self.process.kill()
            await self.process.wait()

    async def _receive(self, size: int) -> bytes:
        # Counted in steps, so that time for which the referee itself was suspended is not held against it.
        silences = 0
        while len(self._received) < size:
            with trio.move_on_after(PULSE_SECONDS) as wait:
                if not (data := await self._output.receive_some()):
                    raise _WorkerLost(await self._cause_of_death())
                self._received += data
            silences = silences + 1 if wait.cancelled_caught else 0
            if silences * PULSE_SECONDS >= SILENT_SECONDS:
                raise _WorkerLost(f"gave no sign of life for {SILENT_SECONDS} s")
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    async def _cause_of_death(self) -> str:
        code = await self.process.wait()
        if PLATFORM.signal_name(code) == "SIGKILL":
            return "was killed, as the system does when memory runs out"
        return f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"


class Pool:
    def __init__(self, slots: int, title: str, reaper: Reaper, note: Callable[[str], None]) -> None:
        self._title, self.reaper, self._note = title, reaper, note
        self._idle: list[_WorkerProcess] = []
        self._losses = collections.deque([-math.inf], maxlen=MOST_LOSSES * slots)

    async def run(
        self,
        task: Callable[..., T],
        arguments: Callable[[], tuple[object, ...]],
        deliver: Callable[[Any], Awaitable[None]],
        watched: bool = False,
    ) -> T:
        """Call `task(*arguments(), deliver, supervisor)` in a worker, and again in another if that is lost.

        A `watched` task has hung if it stops calling `check_cancelled`.
        """
        losses = 0
        while True:
            worker = self._idle.pop() if self._idle else await self._spawn()
            try:
                kind, value = await worker.do((task, arguments(), watched), deliver)
            except _WorkerLost as lost:
                await self._retire(worker, patience=0)
                losses += 1
                self._count_loss(str(lost), losses)
                continue
            except BaseException:
                await self._retire(worker)
                raise
            self._idle.append(worker)
            if kind == "error":
                raise value
            result: T = value
            return result

    async def close(self) -> None:
        with trio.CancelScope(shield=True):
            async with trio.open_nursery() as nursery:
                while self._idle:
                    nursery.start_soon(self._retire, self._idle.pop())

    async def _spawn(self) -> _WorkerProcess:
        path = [os.path.abspath(folder) for folder in sys.path]
        # Detached, so that Ctrl-C reaches only the referee. The title is for ps to show.
        process = await trio.lowlevel.open_process(
            [sys.executable, "-c", _START, self._title, *path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **PLATFORM.detached,
        )
        self.reaper.watch(process.pid)
        return _WorkerProcess(process)

    async def _retire(self, worker: _WorkerProcess, patience: float = _EXIT_SECONDS) -> None:
        await worker.end(patience)
        self.reaper.forget(worker.process.pid)

    def _count_loss(self, cause: str, of_this_task: int) -> None:
        self._losses.append(now := trio.current_time())
        if of_this_task >= MOST_LOSSES or now - self._losses[0] < _LOSS_WINDOW_SECONDS:
            lately = max(of_this_task, sum(now - then < _LOSS_WINDOW_SECONDS for then in self._losses))
            raise RefereeError(
                f"{counted(lately, 'worker process', 'worker processes')} were lost, and the last {cause}. "
                "No bot is blamed, and past games are stored. Find what is stopping them, and try again.",
                {"jobs": "If memory is short, lower {}."},
            )
        self._note(f"A worker process {cause}. A new one goes on with its work, and no bot is blamed.")


@contextlib.asynccontextmanager
async def open_pool(
    slots: int, title: str, reaper: Reaper, note: Callable[[str], None]
) -> AsyncIterator[Pool]:
    pool = Pool(slots, title, reaper, note)
    try:
        yield pool
    finally:
        await pool.close()
