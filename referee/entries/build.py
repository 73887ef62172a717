"""Runs a bot's build step, confined like the bot itself, and caches the result by content."""

import contextlib
import hashlib
import os
import shlex
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.entries.cache import cache_folder
from referee.entries.launch import make_launch, resolve_command
from referee.entries.packages.terms import Installed
from referee.entries.snapshot import Snapshot
from referee.errors import only_first_error
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MAX_BOT_FILES, MAX_TASKS, MIB
from referee.runtime.log import Log
from referee.runtime.platform import Usage
from referee.runtime.program import Launch
from referee.runtime.sandbox import READY_MARK, Sandbox
from referee.runtime.supervisor import Supervisor

BUILD_SECONDS = 300
BUILD_MEMORY = 4096 * MIB
BUILD_DISK = 1024 * MIB
_CACHE_DAYS = 30
_SETTINGS = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CARGO_NET_OFFLINE": "true", "GOMAXPROCS": "4"}


def build(
    snapshot: Snapshot,
    packages: Installed,
    sandbox: Sandbox | None,
    supervisor: Supervisor,
    note: Callable[[str], None],
) -> Path:
    """The folder to run the bot in. The snapshot itself stays as it was taken."""
    if not snapshot.recipe.build:
        return Path(snapshot.folder)
    argv, tools = resolve_command(snapshot.recipe.build, Path(snapshot.folder), snapshot)
    versions = [(tool.path, os.stat(tool.path).st_mtime_ns) for tool in tools]
    # An unconfined build may have read private files, so it never stands in for a confined one.
    key = ascii(
        [
            snapshot.digest,
            snapshot.recipe.build,
            packages.pins,
            versions,
            sandbox is not None,
            os.uname().machine,
        ]
    )
    cached = cache_folder() / hashlib.sha256(key.encode()).hexdigest()
    # New each time: a worker may have been lost halfway through this same build.
    folder = Path(tempfile.mkdtemp(prefix="built-", dir=Path(snapshot.folder).parent), "bot")
    if cached.is_dir():
        with contextlib.suppress(OSError):
            cached.touch()
        shutil.copytree(cached, folder, symlinks=True)
        return folder
    shutil.copytree(snapshot.folder, folder, symlinks=True)
    started = time.monotonic()
    launch = make_launch(argv, tools, folder, packages, sandbox, _SETTINGS, BUILD_DISK, writable=True)
    log = Log()
    # Imported only now: most workers never build.
    import trio

    with only_first_error():
        problem = trio.run(_run, launch, folder, log, supervisor)
    if problem := problem or _disk_problem(folder):
        command = shlex.join(snapshot.recipe.build)
        raise BrokenBot(f"its build {problem}. Mend what it reports:\n$ {command}\n{log.take().rstrip()}")
    note(f"Built {snapshot.name} in {time.monotonic() - started:.1f} s.")
    # A cache that cannot be written costs only time.
    with contextlib.suppress(OSError):
        _store(folder, cached)
    return folder


async def _run(launch: Launch, folder: Path, log: Log, supervisor: Supervisor) -> str | None:
    """What went wrong, if anything did."""
    import trio

    problem: str | None = f"took over {BUILD_SECONDS} s"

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
            nursery.cancel_scope.deadline = trio.current_time() + BUILD_SECONDS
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
