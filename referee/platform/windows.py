"""Run on Windows, which has no signals, process groups, shell or executable bit."""

import contextlib
import errno
import hashlib
import io
import msvcrt
import os
import platform
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

assert sys.platform == "win32"

from referee.platform import names
from referee.platform.base import Child, Launch, Platform, Poller, Usage
from referee.platform.windows_jobs import Job, has_console
from referee.platform.windows_pipes import Reader, ReaderPoller, Writer, open_pipe

_CREATE_SUSPENDED = 4
_BATCH_ENDINGS = (".cmd", ".bat")
_ENDINGS = (".exe", *_BATCH_ENDINGS)
# A job counts the memory that is committed, which is often well over what is used.
_COMMITTED_FOR_EACH_BYTE_USED = 2
_CPU_STEP = 1 / 64
# Windows' own numbers for errors.
_ACCESS_DENIED, _FILE_IN_USE, _PIPE_CLOSING = 5, 32, 232
# Unless long paths are switched on, a folder's path must be shorter than this.
_LONG_PATH = 248
# A python of this kind may only open the Store, and a bash would run outside the job, in WSL.
_STAND_IN = re.compile(r"[\\/](?:WindowsApps|System32)[\\/](?:python[\d.]*|bash)(?:\.exe)?$", re.IGNORECASE)
_CRASHES = {
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000135: "a missing DLL",
    0xC0000374: "a damaged heap",
    0xC0000409: "an abort",
}


class Windows(Platform):
    name = "Windows"
    npm_name = "win32"
    pip_config_name = "pip.ini"
    sqlite_without_locks = "win32-none"
    detached = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}  # noqa: RUF012
    stop_signals = (signal.SIGTERM, signal.SIGBREAK)

    def __init__(self) -> None:
        # By the child's id, and by handle.
        self._jobs: dict[int, Job] = {}
        self._readers: dict[int, Reader] = {}
        self._writers: dict[int, Writer] = {}
        self._typed: queue.SimpleQueue[bytes] | None = None

    def machine(self) -> str:
        return platform.machine()

    def start(self, launch: Launch, stdin: int, stdout: int, stderr: int, memory: int | None) -> Child:
        # Windows would look for a relative path in referee's own folder.
        program = os.path.normpath(os.path.join(launch.cwd, launch.argv[0]))
        program = self.program_at(program) or program
        command: list[str] | str = [program, *launch.argv[1:]]
        if program.lower().endswith(_BATCH_ENDINGS):
            shell = os.environ["COMSPEC"]
            program, command = shell, f'"{shell}" /d /v:off /s /c "{_batch_line([*command])}"'
        # It is suspended until it is in its job, so that nothing that it starts is outside.
        flags = _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
        if not has_console():
            flags |= subprocess.CREATE_NO_WINDOW
        with contextlib.ExitStack() as unless_started:
            job = Job(memory and memory * _COMMITTED_FOR_EACH_BYTE_USED)
            unless_started.callback(job.end)
            try:
                child = subprocess.Popen(
                    command,
                    executable=program,
                    env=launch.env,
                    cwd=launch.cwd,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    creationflags=flags,
                )
            except OSError as error:
                # Python has no better number for a program of another system, or a command that is too long.
                if error.errno == errno.EINVAL:
                    raise OSError(errno.ENOEXEC, error.strerror) from None
                raise
            unless_started.callback(child.kill)
            job.take(child.pid)
            unless_started.pop_all()
        self._jobs[child.pid] = job
        return child

    def end(self, child: Child) -> None:
        self._jobs.pop(child.pid).end()
        child.wait()

    def usage(self, root: int) -> Usage:
        # Imported only now: commands that start no bot have no use for psutil.
        from referee.platform.measuring import usage_of

        job = self._jobs[root]
        usage = usage_of(job.pids())
        usage.cpu = max(usage.cpu, job.cpu_seconds())
        usage.cpu_step = _CPU_STEP
        return usage

    def pause(self, pids: list[int], paused: bool) -> None:
        from referee.platform.measuring import pause

        pause(pids, paused)

    def signal_name(self, code: int) -> str | None:
        return _CRASHES.get(code)

    def was_refused_memory(self, child: Child) -> bool:
        return child.pid in self._jobs and self._jobs[child.pid].was_refused_memory()

    def pipe(self, we_write: bool) -> tuple[int, int]:
        ours, theirs = open_pipe(we_write)
        if we_write:
            self._writers[ours] = Writer(ours)
        else:
            self._readers[ours] = Reader(ours)
        return ours, theirs

    def read(self, end: int, size: int, /) -> bytes:
        if (data := self._readers[end].read(size)) is None:
            raise BlockingIOError
        return data

    def write(self, end: int, data: bytes, /) -> int:
        return self._writers[end].write(data)

    def close(self, end: int, /) -> None:
        (self._readers.pop(end, None) or self._writers.pop(end)).close()

    def unread(self, end: int) -> int:
        return self._writers[end].unread() if end in self._writers else 0

    def poller(self, *ends: int) -> Poller:
        return ReaderPoller({end: self._readers[end] for end in ends})

    def quick_reader(self, end: int) -> Callable[[int], bytes | None]:
        return self._readers[end].read

    def is_broken_pipe(self, error: OSError) -> bool:
        # The C library reports it as EINVAL. Python gives that to any unknown error of Windows too.
        is_vague = error.errno == errno.EINVAL and not error.filename
        return isinstance(error, BrokenPipeError) or (is_vague and error.winerror in (None, _PIPE_CLOSING))

    @contextlib.contextmanager
    def locked(self, path: Path, wait: bool) -> Iterator[None]:
        if path.is_dir():
            # A folder cannot be locked, so a file elsewhere stands for it.
            key = hashlib.sha256(os.fsencode(os.path.normcase(path.resolve()))).hexdigest()[:32]
            path = Path(tempfile.gettempdir(), f"referee-{key}.lock")
        with path.open("ab") as file:
            while True:
                try:
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                except PermissionError:
                    if not wait:
                        raise BlockingIOError from None
                    time.sleep(0.05)
            try:
                yield
            finally:
                msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

    def move(self, old: Path, new: Path) -> None:
        # What is open cannot be moved, and a virus scanner opens each new file for a moment.
        for _ in range(40):
            with contextlib.suppress(PermissionError):
                old.replace(new)
                return
            time.sleep(0.05)
        old.replace(new)

    def fix_for(self, error: OSError) -> str | None:
        if error.winerror == _FILE_IN_USE or (error.winerror == _ACCESS_DENIED and error.filename2):
            return "Close any program that has it open"
        if isinstance(error.filename, str) and len(os.path.abspath(error.filename)) >= _LONG_PATH:
            return (
                "That path is too long for Windows. Shorten it, or switch on Windows' setting for long paths"
            )
        return None

    def link(self, place: Path, target: str, within: Path) -> None:
        # The path is judged by its text alone, since even looking at \\host\share would use the network.
        real = Path(os.path.abspath(place.parent / self.disk_name(target)))
        if not real.is_relative_to(os.path.abspath(within)):
            return
        # Only an administrator, or somebody in Developer Mode, may make links.
        with contextlib.suppress(OSError):
            place.symlink_to(os.path.relpath(real, place.parent), real.is_dir())
        if not os.path.lexists(place) and real.is_file():
            place.hardlink_to(real)

    def link_package(self, place: Path, target: Path) -> None:
        # The copies are not read-only, or they could not be removed.
        if target.is_dir():
            shutil.copytree(target, place, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(target, place)

    def link_script(self, place: Path, target: str) -> None:
        Path(f"{place}.cmd").write_text(f'@node "%~dp0{target}" %*\n', encoding="utf-8")
        # This one is for the sh of Git for Windows, which runs the scripts of a package.json.
        script = f'#!/bin/sh\nexec node "$(dirname "$0")/{target}" "$@"\n'
        place.write_text(script, encoding="utf-8", newline="\n")

    def is_script_link(self, place: Path) -> bool:
        return os.path.isfile(f"{place}.cmd")

    def disk_name(self, name: str) -> str:
        return names.windows_name(name)

    def disk_names(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: names.windows_name(apart) for path, apart in names.told_apart(paths).items()}

    def true_name(self, name: str) -> str:
        return names.true_name(name)

    def program_at(self, path: str) -> str | None:
        if _STAND_IN.search(path):
            return None
        files = [path] if path.lower().endswith(_ENDINGS) else [path + ending for ending in _ENDINGS]
        return next(filter(os.path.isfile, files), None)

    def program_name(self, path: str) -> str:
        stem, ending = os.path.splitext(name := os.path.basename(path))
        return stem if ending.lower() in _ENDINGS else name

    def is_own_program(self, file: Path) -> bool:
        return file.suffix.lower() == ".exe"

    def quote(self, word: str) -> str:
        # Both cmd and PowerShell understand double quotes.
        return word if re.fullmatch(r"[\w+=:./\\-]+", word) else '"' + word.replace('"', '""') + '"'

    def read_typed(self, seconds: float) -> bytes | None:
        if self._typed is None:
            # Nothing can wait for both a console and a pipe, so a thread does the reading.
            self._typed = queue.SimpleQueue()
            threading.Thread(target=_read_stdin, args=[self._typed], daemon=True).start()
        try:
            return self._typed.get(timeout=seconds)
        except queue.Empty:
            return None

    def is_in_foreground(self) -> bool:
        return True

    def prepare_terminal(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _batch_line(words: list[str]) -> str:
    """Return a command for cmd, which runs programs such as npm.cmd, with every word kept as text."""
    if any(re.search(r'["%\r\n]', word) for word in words):
        raise OSError(errno.ENOEXEC, "a .cmd or .bat file cannot be given quotes, % or line breaks")
    return " ".join(f'"{word}"' for word in words)


def _read_stdin(typed: queue.SimpleQueue[bytes]) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(0, 4096):
            typed.put(data)
    typed.put(b"")
