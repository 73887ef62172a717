"""Wraps a command in bubblewrap. docs/sandbox.md says what that does and does not promise."""

import glob
import hashlib
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from referee.protocol.limits import MAX_OPEN_FILES, MAX_TASKS, SCRATCH_BYTES, SHARED_MEMORY_BYTES
from referee.runtime.program import Launch
from referee.runtime.seccomp import compile_filter
from referee.runtime.toolchains import Tool, which
from referee.text import printable_lines

BOT_FOLDER = "/bot"
SCRATCH = "/tmp"
SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]
# Written to stderr once the sandbox stands, before any of the bot's code runs.
READY_MARK = b"\x06"

_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/etc/alternatives",
    "/etc/ld.so.cache", "/etc/localtime", "/etc/java*", "/etc/python3*", "/etc/crypto-policies",
    "/etc/maven/m2.conf", "/etc/maven/logging", "/var/lib/gems", "/etc/dotnet",
)  # fmt: skip
# bubblewrap's own two processes keep descriptors 0 to 2 open, which would hide a bot closing its stdout.
# So the pipes cross as 3 and 4. Its options come from a file, since the bot can read its command line.
_OUTSIDE = 'options=$1 filter=$2; shift 2; exec "$@" 3<&0 4>&1 5<"$options" 6<"$filter" 0</dev/null 1>&2'
_INSIDE = 'printf "\\6" >&2; exec "$@" 0<&3 1>&4 3<&- 4>&- 5<&- 6<&-'


class SandboxUnavailable(Exception):
    """The message says why, and how to fix it."""


class Sandbox(msgspec.Struct, frozen=True):
    bwrap: str
    options: list[str]
    # Where option files are written, and the system-call filter among them.
    folder: str
    filter_file: str
    # Host paths to cover if a toolchain's folder happens to hold them.
    hidden: list[str]

    def wrap(
        self,
        argv: list[str],
        env: dict[str, str],
        folder: str,
        tools: Sequence[Tool] = (),
        scratch_bytes: int = SCRATCH_BYTES,
        writable: bool = False,
        extra: Mapping[str, str] | None = None,
    ) -> Launch:
        """`extra` holds host folders to mount read-only, by their place inside."""
        options = [
            *self.options,
            *("--proc", "/proc", "--dev", "/dev"),
            *("--size", str(SHARED_MEMORY_BYTES), "--tmpfs", "/dev/shm"),
            *("--size", str(scratch_bytes), "--tmpfs", SCRATCH),
            *self._mounts(tools),
            *(word for place, host in (extra or {}).items() for word in ("--ro-bind", host, place)),
            *("--bind" if writable else "--ro-bind", folder, BOT_FOLDER),
            *("--chdir", BOT_FOLDER, "--remount-ro", "/dev", "--remount-ro", "/"),
        ]
        content = b"".join(os.fsencode(option) + b"\0" for option in options)
        file = Path(self.folder, hashlib.sha256(content).hexdigest())
        # Renamed into place: another worker may be starting a bot from the same file.
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
            draft.write(content)
        os.replace(draft.name, file)
        if called := [path for tool in tools for path in tool.calls_in if path not in SYSTEM_PATH]:
            own = [path for path in env["PATH"].split(os.pathsep) if path not in SYSTEM_PATH]
            env = env | {"PATH": os.pathsep.join(dict.fromkeys([*own, *called, *SYSTEM_PATH]))}
        outside = ["/bin/sh", "-c", _OUTSIDE, "sh", str(file), self.filter_file, self.bwrap, "--args", "5"]
        return Launch([*outside, "/bin/sh", "-c", _INSIDE, "sh", *_prlimit(scratch_bytes), *argv], env, "/")

    def _mounts(self, tools: Sequence[Tool]) -> list[str]:
        system = [path for pattern in _SYSTEM for path in glob.glob(pattern)]
        links = {path: os.readlink(path) for path in system if os.path.islink(path) and path.count("/") == 1}
        mounts = [Path(path) for path in system if path not in links and os.path.exists(path)]
        mounts += [Path(path) for tool in tools for path in tool.mounts if path not in links]
        covers = {
            mount / hidden.relative_to(mount.resolve())
            for hidden in map(Path, self.hidden)
            for mount in mounts
            if hidden.is_relative_to(mount.resolve()) and hidden.exists()
        }.difference(mounts)
        options = [word for path, target in links.items() for word in ("--symlink", target, path)]
        sealed: list[str] = []
        # Outermost first: a cover matters only inside a mount, and a mount only outside one.
        visible = dict.fromkeys(map(Path, links), True)
        for path in sorted({*mounts, *covers}):
            if _is_visible(path, visible) != (path in covers):
                continue
            visible[path] = path not in covers
            if path not in covers:
                options += ["--ro-bind", str(path), str(path)]
            elif path.is_dir():
                options += ["--tmpfs", str(path)]
                sealed += ["--remount-ro", str(path)]
            else:
                options += ["--ro-bind", "/dev/null", str(path)]
        for link, target in {k: v for tool in tools for k, v in tool.links.items()}.items():
            if not _is_visible(Path(link), visible):
                options += ["--symlink", target, link]
        return options + sealed


def open_sandbox(folder: Path, hidden: Sequence[Path]) -> Sandbox:
    """A sandbox that has been seen to work. `folder` is a new folder for its option files."""
    if sys.platform != "linux":
        raise SandboxUnavailable("it needs Linux. Run referee in a Linux virtual machine.")
    bwrap = which("bwrap")
    if bwrap is None:
        raise SandboxUnavailable(
            "bubblewrap is not installed. On Debian or Ubuntu: sudo apt-get install bubblewrap"
        )
    folder.mkdir()
    options = [
        "--unshare-all",
        "--unshare-user",
        "--die-with-parent",
        "--cap-drop",
        "ALL",
        "--hostname",
        "bot",
    ]
    filter_file = folder / "filter"
    filter_file.write_bytes(compile_filter() or b"")
    if filter_file.stat().st_size:
        options += ["--seccomp", "6"]
    # The option that stops a bot from making namespaces of its own is new in bubblewrap 0.8.
    for extra in (["--disable-userns"], []):
        sandbox = Sandbox(bwrap, options + extra, str(folder), str(filter_file), [str(p) for p in hidden])
        launch = sandbox.wrap(["true"], {"PATH": os.pathsep.join(SYSTEM_PATH)}, str(folder))
        try:
            trial = subprocess.run(launch.argv, env=launch.env, input=b"", capture_output=True, timeout=30)
        except subprocess.TimeoutExpired:
            raise SandboxUnavailable("bubblewrap did not answer within 30 s. Try: bwrap --version") from None
        if trial.returncode == 0:
            return sandbox
    raise SandboxUnavailable(
        f"bubblewrap fails here ({printable_lines(trial.stderr.replace(READY_MARK, b'')).strip()[:300]}). "
        "It must be version 0.7 or newer, and be allowed to make user namespaces; see docs/sandbox.md."
    )


def _is_visible(path: Path, visible: dict[Path, bool]) -> bool:
    return next((visible[parent] for parent in path.parents if parent in visible), False)


def _prlimit(file_bytes: int) -> list[str]:
    if not os.path.exists("/usr/bin/prlimit"):
        return []
    wanted = {"core": (resource.RLIMIT_CORE, 0), "fsize": (resource.RLIMIT_FSIZE, file_bytes)}
    wanted["nofile"] = (resource.RLIMIT_NOFILE, MAX_OPEN_FILES)
    # Before Linux 5.14 this limit counts all of the user's processes, not just the sandbox's.
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]:
        wanted["nproc"] = (resource.RLIMIT_NPROC, MAX_TASKS)
    flags = []
    for name, (kind, value) in wanted.items():
        hard = resource.getrlimit(kind)[1]
        flags.append(f"--{name}={value if hard == resource.RLIM_INFINITY else min(value, hard)}")
    return ["/usr/bin/prlimit", *flags, "--"]
