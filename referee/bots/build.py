"""Runs a bot's build step, confined like the bot itself, and caches the result by content."""

import contextlib
import hashlib
import os
import select
import shlex
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from referee.bots.faults import BrokenBot
from referee.bots.limits import MAX_BOT_FILES, MAX_TASKS, MIB
from referee.bots.log import Log
from referee.bots.program import make_launch, resolve_command
from referee.bots.sandbox import READY_MARK, Sandbox
from referee.bots.snapshot import Snapshot
from referee.bots.supervisor import Launch, Supervisor, check_cancelled
from referee.bots.usage import process_tree

BUILD_SECONDS = 300
BUILD_MEMORY = 4096 * MIB
BUILD_DISK = 1024 * MIB
_CACHE_DAYS = 30
_SETTINGS = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CARGO_NET_OFFLINE": "true", "GOMAXPROCS": "4"}


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.path.realpath(home), "referee")


def build(
    snapshot: Snapshot, sandbox: Sandbox | None, supervisor: Supervisor, note: Callable[[str], None]
) -> Path:
    """The folder to run the bot in. The snapshot itself stays as it was taken."""
    if not snapshot.recipe.build:
        return Path(snapshot.folder)
    argv, tools = resolve_command(snapshot.recipe.build, Path(snapshot.folder), snapshot)
    versions = [(tool.path, os.stat(tool.path).st_mtime_ns) for tool in tools]
    # An unconfined build may have read private files, so it never stands in for a confined one.
    key = ascii([snapshot.digest, versions, sandbox is not None, os.uname().machine])
    cached = cache_folder() / hashlib.sha256(key.encode()).hexdigest()
    folder = Path(f"{snapshot.folder}-built")
    if cached.is_dir():
        with contextlib.suppress(OSError):
            cached.touch()
        shutil.copytree(cached, folder, symlinks=True)
        return folder
    shutil.copytree(snapshot.folder, folder, symlinks=True)
    started = time.monotonic()
    launch = make_launch(argv, tools, folder, sandbox, _SETTINGS, BUILD_DISK, writable=True)
    log = Log()
    if problem := _run(launch, folder, log, supervisor) or _disk_problem(folder):
        command = shlex.join(snapshot.recipe.build)
        raise BrokenBot(f"its build {problem}. Mend what it reports:\n$ {command}\n{log.take().rstrip()}")
    note(f"Built {snapshot.name} in {time.monotonic() - started:.1f} s.")
    # A cache that cannot be written costs only time.
    with contextlib.suppress(OSError):
        _store(folder, cached)
    return folder


def _run(launch: Launch, folder: Path, log: Log, supervisor: Supervisor) -> str | None:
    """What went wrong, if anything did."""
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as output:
        with open(writer, "wb"):
            child = supervisor.spawn(launch, subprocess.DEVNULL, writer, writer)
        poll = select.poll()
        poll.register(reader, select.POLLIN)
        # Counted in steps, so that time spent suspended is not held against the build.
        problem, elapsed, then = None, 0.0, time.monotonic()
        while problem is None:
            check_cancelled()
            ended = child.poll() is not None
            data = output.read(65536) if poll.poll(20) else None
            log.write((data or b"").removeprefix(READY_MARK))
            if ended and not data:
                problem = f"failed with exit code {child.returncode}" if child.returncode else None
                break
            if data == b"":
                time.sleep(0.002)
            if (now := time.monotonic()) - then > 0.1:
                elapsed += min(now - then, 1)
                then = now
                problem = _overuse(child.pid, elapsed) or _disk_problem(folder)
        supervisor.end(child)
    return problem


def _overuse(pid: int, elapsed: float) -> str | None:
    usage = process_tree(pid)
    if elapsed > BUILD_SECONDS:
        return f"took over {BUILD_SECONDS} s"
    if usage.resident > BUILD_MEMORY:
        return f"used over {BUILD_MEMORY // MIB} MiB of memory"
    return f"started over {MAX_TASKS} processes and threads" if len(usage.threads) > MAX_TASKS else None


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


def _store(folder: Path, cached: Path) -> None:
    cached.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=cached.parent) as staging:
        # Renamed into place, so that no other referee sees half a build.
        shutil.copytree(folder, Path(staging, "build"), symlinks=True)
        Path(staging, "build").touch()
        Path(staging, "build").rename(cached)
    for entry in cached.parent.iterdir():
        if entry.stat().st_mtime < time.time() - _CACHE_DAYS * 86400:
            shutil.rmtree(entry, ignore_errors=True)
