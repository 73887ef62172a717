"""Define what referee needs of a system. Each system's own module implements it."""

import abc
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import msgspec

if TYPE_CHECKING:
    import subprocess

Child: TypeAlias = "subprocess.Popen[bytes]"


class Launch(msgspec.Struct):
    argv: list[str]
    env: dict[str, str]
    cwd: str


class Usage(msgspec.Struct):
    pids: list[int] = []
    threads: list[int] = []
    # Seconds, including children that have been reaped.
    cpu: float = 0.0
    # Bytes, counting a shared page once for each process that has it.
    resident: int = 0
    # Some thread is running, or is waiting for a core or a disk. None if the system does not show that.
    runnable: bool | None = False
    # By how much `cpu` may be ahead, where the system counts in coarse steps.
    cpu_step: float = 0.0


class Pin:
    """A `Pin` keeps a table on one core. This base class leaves it wherever the system puts it."""

    # Whether the latest review found nothing else using the core.
    alone = False

    def apply(self, threads: Iterable[int]) -> None:
        """Move these threads to the table's core."""

    def review(self, bots_cpu: float) -> None:
        """Consider another core. `bots_cpu` is the bots' use since the last call."""

    def release(self) -> None:
        """Let the calling thread run anywhere again."""


class Poller(Protocol):
    """A `Poller` waits for pipes to have data or to end, as the object from `select.poll` does."""

    def poll(self, milliseconds: float, /) -> list[tuple[int, int]]: ...

    def unregister(self, end: int, /) -> None: ...


class Platform(abc.ABC):
    # As the manual spells it.
    name: str
    # Whether a sandbox is possible. The server and clusters are offered only where it is.
    has_sandbox = False
    # What the host must be told is missing.
    shortfall: str | None = None
    # Whether `Usage.runnable` is known.
    shows_sleep = False
    # How long to leave a bot before asking whether it has come to rest.
    settling_seconds = 0.002
    # Whether `unread` works on a pipe's write end. On macOS that always says none.
    measures_pipe_at_write_end = True
    # What npm calls this system.
    npm_name: str
    pip_config_name: str
    # SQLite's way to open a file without locking it.
    sqlite_without_locks: str
    # Options for `subprocess.Popen` that keep the terminal's Ctrl-C from reaching a process.
    detached: dict[str, Any]
    # The signals besides Ctrl-C that ask a command to stop.
    stop_signals: tuple[int, ...]

    # The machine

    @abc.abstractmethod
    def machine(self) -> str:
        """Return the kind of processor."""

    def c_library(self) -> tuple[str, str]:
        """Return the name and version of the C library, on a system whose packages depend on those."""
        return "", ""

    def cores(self) -> int:
        """Return how many cores this process may use."""
        return os.cpu_count() or 1

    # Processes

    @abc.abstractmethod
    def start(self, launch: Launch, stdin: int, stdout: int, stderr: int, memory: int | None) -> Child:
        """Start a process so that `end` can find all that it starts. `memory` is its limit in bytes."""

    @abc.abstractmethod
    def end(self, child: Child) -> None:
        """Kill `child` and all that it started, and reap it."""

    @abc.abstractmethod
    def usage(self, root: int) -> Usage | None:
        """Return what a child and its descendants are using, or None if the system does not show it."""

    @abc.abstractmethod
    def signal_name(self, code: int) -> str | None:
        """Return the name of what ended a process, or None if it chose this exit code itself."""

    def was_refused_memory(self, child: Child) -> bool:
        """Return whether the system itself has held the child to its memory limit."""
        return False

    def proportional_memory(self, usage: Usage) -> int:
        """Return the bytes used, with shared pages split among their users.

        This is slower than reading `resident`, but is fair to a bot that forks.
        """
        return usage.resident

    def own_wait(self) -> float:
        """Return the seconds that this thread has spent waiting for a core."""
        return 0.0

    @abc.abstractmethod
    def pause(self, pids: list[int], paused: bool) -> None:
        """Stop these processes, or let them go on."""

    def adopt_orphans(self) -> None:
        """Become the parent of descendants whose own parent has gone."""
        return

    def pin(self) -> Pin:
        """Pin the calling thread, until the pin's `release`."""
        return Pin()

    def yield_core(self) -> None:
        """Let another process have this core. Only a pinned thread does so."""
        return

    def reset_signals(self) -> None:
        """Undo any blocking or ignoring of signals that this process has inherited."""
        return

    # Pipes. Our end never blocks, and is a number that means something only to these methods.

    @abc.abstractmethod
    def pipe(self, we_write: bool) -> tuple[int, int]:
        """Return our end of a new pipe, and a file descriptor for a child's end."""

    @abc.abstractmethod
    def read(self, end: int, size: int, /) -> bytes:
        """Return what has come, or b"" at the end. Raise `BlockingIOError` if there is nothing yet."""

    @abc.abstractmethod
    def write(self, end: int, data: bytes, /) -> int:
        """Return how much the pipe took, or raise `BlockingIOError` or `BrokenPipeError`."""

    @abc.abstractmethod
    def close(self, end: int, /) -> None: ...

    @abc.abstractmethod
    def unread(self, end: int) -> int:
        """Return how many bytes were written to the pipe and not yet read."""

    @abc.abstractmethod
    def poller(self, *ends: int) -> Poller: ...

    @abc.abstractmethod
    def quick_reader(self, end: int) -> Callable[[int], bytes | None]:
        """Return a `read` for this end that gives None, rather than raising, when there is nothing yet."""

    @abc.abstractmethod
    def is_broken_pipe(self, error: OSError) -> bool:
        """Return whether a write to an ordinary stream failed because its reader has gone."""

    # Files

    @abc.abstractmethod
    def locked(self, path: Path, wait: bool) -> AbstractContextManager[None]:
        """Lock a folder, or a file that is made if need be. The system frees the lock on any exit.

        Without `wait`, raise `BlockingIOError` if somebody else has it.
        """

    def move(self, old: Path, new: Path) -> None:
        """Rename a file or a folder in one step. A file that is called `new` is replaced."""
        old.replace(new)

    def fix_for(self, error: OSError) -> str | None:
        """Return what to do about a failure that only this system has."""
        return None

    @abc.abstractmethod
    def link(self, place: Path, target: str, within: Path) -> None:
        """Make a symbolic link. Where that is not allowed, copy `target` if it is a file in `within`."""

    @abc.abstractmethod
    def link_package(self, place: Path, target: Path) -> None:
        """Make a file or folder of the package cache appear at `place`."""

    @abc.abstractmethod
    def link_script(self, place: Path, target: str) -> None:
        """Make `place` a program that runs the Node script `target`."""

    @abc.abstractmethod
    def is_script_link(self, place: Path) -> bool: ...

    def disk_name(self, name: str) -> str:
        """Return a name that this system can store. A path with forward slashes may be given too."""
        return name

    def disk_names(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the `disk_name` of each path, changed further if the system would mix two of them up."""
        return {path: path for path in paths}

    def true_name(self, name: str) -> str:
        """Undo `disk_name` and `disk_names`."""
        return name

    def with_slashes(self, path: str) -> str:
        """Return a path of this system's with forward slashes, which are what referee stores."""
        return path.replace(os.sep, "/")

    # Programs

    @abc.abstractmethod
    def program_at(self, path: str) -> str | None:
        """Return the program that `path` names, with any ending that the system adds."""

    def program_name(self, path: str) -> str:
        """Return a program's name, without its folder or any ending that the system adds."""
        return os.path.basename(path)

    def is_own_program(self, file: Path) -> bool:
        """Return whether the file is a kind of compiled program that only this system knows."""
        return False

    # The terminal

    @abc.abstractmethod
    def quote(self, word: str) -> str:
        """Return the word as a person must type it in a command."""

    @abc.abstractmethod
    def read_typed(self, seconds: float) -> bytes | None:
        """Return what comes on stdin, b"" at its end, or None if nothing comes in time."""

    @abc.abstractmethod
    def is_in_foreground(self) -> bool: ...

    def prepare_terminal(self) -> None:
        """Make stdout and stderr behave as they do on Linux."""
        return
