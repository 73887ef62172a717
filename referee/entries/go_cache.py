"""Compile each package of Go's standard library once. Since Go 1.20, none comes compiled."""

import hashlib
import os
import re
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.entries.build_step import BUILD_DISK, BuildClock, run_step
from referee.entries.cache import cache_folder
from referee.entries.launch import make_launch
from referee.entries.packages.terms import Installed
from referee.protocol.limits import MIB
from referee.runtime.sandbox import BOT_FOLDER, SCRATCH, Sandbox
from referee.runtime.supervisor import Supervisor
from referee.runtime.toolchains import Tool

_SECONDS = 200
_MOUNT = "/go-cache"
# Go must write to its cache, so each build gets a copy.
_WITH_COPY = f'cp -R {_MOUNT} {SCRATCH}/go-cache; export GOCACHE={SCRATCH}/go-cache; exec "$@"'
_IMPORT = re.compile(rb'^(?:import)?[ \t(]*+(?:[\w.]++ )?"([a-z][a-z0-9/]{0,40})"', re.MULTILINE)


def with_standard_library(
    argv: list[str],
    go: Tool,
    sources: Path,
    settings: dict[str, str],
    sandbox: Sandbox,
    supervisor: Supervisor,
) -> tuple[list[str], dict[str, str]]:
    """Return `argv` changed to use a cache of what `sources` import, and the mount that it then needs.

    Only Go itself ever writes to the shared cache, in a sandbox that holds nothing of any entry.
    """
    program = Path(go.path).resolve()
    root = program.parent.parent
    key = ascii([str(program), program.stat().st_mtime_ns])
    shared = cache_folder() / f"go-{hashlib.sha256(key.encode()).hexdigest()[:32]}"
    try:
        shared.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        shared.mkdir(exist_ok=True)
        shared.touch()
    except OSError:
        # A cache that cannot be written costs only time.
        return argv, {}
    names = sorted(name for name in _imports(sources) if any(root.joinpath("src", name).glob("*.go")))
    command, settings = [go.path, "build", "runtime", *names], settings | {"GOCACHE": BOT_FOLDER}
    launch = make_launch(command, [go], shared, Installed(), sandbox, settings, BUILD_DISK, writable=True)
    # If this fails, so will the bot's own build, which then says why.
    run_step(launch, shared, BuildClock(_SECONDS), supervisor)
    return ["/bin/sh", "-c", _WITH_COPY, "sh", *argv], {_MOUNT: str(shared)}


def _imports(sources: Path) -> set[str]:
    names: set[bytes] = set()
    for parent, _, files in os.walk(sources):
        for file in (Path(parent, name) for name in files if name.endswith(".go")):
            check_cancelled()
            if not (file.is_symlink() or file.name.endswith("_test.go")):
                with file.open("rb") as stream:
                    names.update(_IMPORT.findall(stream.read(MIB).partition(b"\nfunc ")[0]))
    # cmd/ is Go's own toolchain.
    return {name.decode() for name in sorted(names)[:1000] if not name.startswith(b"cmd/")}
