"""Do what Linux and macOS do alike."""

import contextlib
import fcntl
import io
import os
import select
import shlex
import signal
import sys
import termios
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from referee.platform.base import Child, Launch, Platform, Poller, Usage

assert sys.platform != "win32"


class Posix(Platform):
    name = "Linux" if sys.platform == "linux" else "macOS"
    npm_name = sys.platform
    pip_config_name = "pip.conf"
    sqlite_without_locks = "unix-none"
    detached = {"start_new_session": True}  # noqa: RUF012
    stop_signals = (signal.SIGTERM, signal.SIGHUP)

    # These are the system's own functions, so that a decision costs no call of ours.
    read = staticmethod(os.read)
    write = staticmethod(os.write)
    close = staticmethod(os.close)
    yield_core = staticmethod(os.sched_yield)

    def machine(self) -> str:
        return os.uname().machine

    def c_library(self) -> tuple[str, str]:
        import platform

        return platform.libc_ver()

    def start(self, launch: Launch, stdin: int, stdout: int, stderr: int, memory: int | None) -> Child:
        import subprocess

        return subprocess.Popen(
            launch.argv,
            env=launch.env,
            cwd=launch.cwd,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )

    def end(self, child: Child) -> None:
        # Once reaped, its number may be another process's.
        usage = self.usage(child.pid) if child.returncode is None else None
        descendants = (usage or Usage()).pids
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

    def signal_name(self, code: int) -> str | None:
        return signal.Signals(-code).name if -code in set(signal.Signals) else None

    def pause(self, pids: list[int], paused: bool) -> None:
        signal_all(pids, signal.SIGSTOP if paused else signal.SIGCONT)

    def reset_signals(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)

    def pipe(self, we_write: bool) -> tuple[int, int]:
        reader, writer = os.pipe()
        ours, theirs = (writer, reader) if we_write else (reader, writer)
        os.set_blocking(ours, False)
        return ours, theirs

    def unread(self, end: int) -> int:
        return int.from_bytes(fcntl.ioctl(end, termios.FIONREAD, bytes(4)), sys.byteorder)

    def poller(self, *ends: int) -> Poller:
        poller = select.poll()
        for end in ends:
            poller.register(end, select.POLLIN)
        return poller

    def quick_reader(self, end: int) -> Callable[[int], bytes | None]:
        return io.FileIO(end, closefd=False).read

    def is_broken_pipe(self, error: OSError) -> bool:
        return isinstance(error, BrokenPipeError)

    @contextlib.contextmanager
    def locked(self, path: Path, wait: bool) -> Iterator[None]:
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        finally:
            os.close(descriptor)

    def link(self, place: Path, target: str, within: Path) -> None:
        place.symlink_to(target)

    def link_package(self, place: Path, target: Path) -> None:
        place.symlink_to(target)

    def link_script(self, place: Path, target: str) -> None:
        place.symlink_to(target)

    def is_script_link(self, place: Path) -> bool:
        return os.path.islink(place)

    def program_at(self, path: str) -> str | None:
        return path if os.path.isfile(path) and os.access(path, os.X_OK) else None

    def quote(self, word: str) -> str:
        return shlex.quote(word)

    def read_typed(self, seconds: float) -> bytes | None:
        return os.read(sys.stdin.fileno(), 4096) if select.select([sys.stdin], [], [], seconds)[0] else None

    def is_in_foreground(self) -> bool:
        try:
            return os.tcgetpgrp(2) == os.getpgrp()
        except OSError:
            # It is not this session's own terminal.
            return True


def signal_all(pids: list[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
