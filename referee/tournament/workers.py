"""Runs matches on this machine, each in one of a few worker processes."""

import contextlib
import functools
import os
import pickle
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import NoReturn, Protocol

import trio

from referee.bots.limits import Limits
from referee.bots.program import Program
from referee.bots.reaper import Reaper
from referee.bots.snapshot import Snapshot
from referee.bots.supervisor import Supervisor, supervised
from referee.bots.workshop import Workshop
from referee.errors import RefereeError
from referee.match.job import Batch, MatchJob
from referee.match.lineup import try_start
from referee.match.run import run_match


class Runner(Protocol):
    """Somewhere to play matches, `slots` at a time."""

    slots: int

    async def admit(self, snapshot: Snapshot, limits: Limits) -> None:
        """Build the bot and see it start. Raises `BrokenBot`."""

    async def play(self, job: MatchJob, deliver: Callable[[Batch], None]) -> None: ...


class _Channel:
    """Pickles with a length in front, between processes of one referee. No bot holds either end."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self.end = end

    async def send(self, message: object) -> None:
        data = pickle.dumps(message)
        rest = memoryview(len(data).to_bytes(4) + data)
        while rest:
            await trio.lowlevel.wait_writable(self.end)
            with contextlib.suppress(BlockingIOError):
                rest = rest[self.end.send(rest) :]

    async def receive(self) -> object:
        return pickle.loads(await self._exactly(int.from_bytes(await self._exactly(4))))

    async def _exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                chunk = self.end.recv(size - len(data))
            except BlockingIOError:
                await trio.lowlevel.wait_readable(self.end)
                continue
            if not chunk:
                raise ConnectionResetError
            data += chunk
        return data


class LocalRunner:
    def __init__(self, workshop: Workshop, channels: list[_Channel]) -> None:
        self.slots = len(channels)
        self._workshop = workshop
        self._idle = list(channels)
        self._programs: dict[str, Program] = {}

    async def admit(self, snapshot: Snapshot, limits: Limits) -> None:
        job = functools.partial(prepare_and_try, self._workshop, snapshot, limits)
        self._programs[snapshot.name] = await supervised(self._workshop.reaper, job)

    async def play(self, job: MatchJob, deliver: Callable[[Batch], None]) -> None:
        channel = self._idle.pop()
        try:
            await channel.send((job, [self._programs[name] for name in job.bots]))
            while isinstance(answer := await channel.receive(), Batch):
                deliver(answer)
        except ConnectionError:
            raise RefereeError(
                "a worker process was killed, perhaps for lack of memory. No bot is blamed and past games "
                "are stored: run the command again, with lower --jobs if memory is short."
            ) from None
        if isinstance(answer, Exception):
            raise answer
        self._idle.append(channel)


def prepare_and_try(
    workshop: Workshop, snapshot: Snapshot, limits: Limits, supervisor: Supervisor
) -> Program:
    program = workshop.prepare(snapshot, limits.memory_mb, supervisor)
    try_start(program, limits, supervisor)
    return program


@contextlib.contextmanager
def local_runner(workshop: Workshop, jobs: int) -> Iterator[LocalRunner]:
    """Forks the workers, which spares them the imports. So call it before trio or any thread starts."""
    channels: list[_Channel] = []
    workers: list[int] = []
    try:
        for _ in range(jobs):
            ours, theirs = socket.socketpair()
            channels.append(_Channel(ours))
            with theirs:
                if (pid := os.fork()) == 0:
                    _be_worker(theirs, channels, workshop.reaper)
                workers.append(pid)
        yield LocalRunner(workshop, channels)
    finally:
        # A worker ends its bots and exits when its channel closes, which also covers a killed referee.
        for channel in channels:
            channel.end.close()
        for pid in workers:
            os.waitpid(pid, 0)


def _be_worker(end: socket.socket, others: list[_Channel], reaper: Reaper) -> NoReturn:
    try:
        os.setsid()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        for channel in others:
            channel.end.close()
        trio.run(_serve, _Channel(end), reaper)
    except* (ConnectionError, KeyboardInterrupt):
        pass
    except* Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(0)


async def _serve(channel: _Channel, reaper: Reaper) -> None:
    async def play(job: MatchJob, programs: list[Program]) -> None:
        def deliver(batch: Batch) -> None:
            trio.from_thread.run(channel.send, batch)

        try:
            await supervised(reaper, functools.partial(run_match, job, programs, deliver))
        except (RefereeError, OSError) as error:
            await channel.send(error)
        else:
            await channel.send(None)

    async with trio.open_nursery() as nursery:
        while isinstance(order := await channel.receive(), tuple):
            nursery.start_soon(play, *order)
