"""Wrap a command in bubblewrap. The manual's page on the sandbox says what that does and does not promise."""

import bisect
import glob
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from referee.platform import PLATFORM
from referee.platform.base import Launch
from referee.platform.linux_only import prlimit, user_and_group
from referee.protocol.limits import MAX_OPEN_FILES, MAX_TASKS, SCRATCH_BYTES, SHARED_MEMORY_BYTES
from referee.runtime.language_table import LANGUAGES
from referee.runtime.sandbox_advice import advice
from referee.runtime.seccomp import compile_filter
from referee.runtime.toolchains import Tool, which
from referee.text import printable_lines

BOT_FOLDER = "/bot"
SCRATCH = "/tmp"
SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]
# Written to stderr once the sandbox is set up, before any of the bot's code runs.
READY_MARK = b"\x06"

_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/etc/alternatives",
    "/etc/ld.so.cache", "/etc/localtime", *(path for language in LANGUAGES for path in language.system_paths),
)  # fmt: skip
# bubblewrap's own two processes keep descriptors 0 to 2 open, which would hide a bot closing its stdout.
# So the pipes cross as 3 and 4. Its options come from a file, since the bot can read its command line.
_OUTSIDE = 'options=$1 filter=$2; shift 2; exec "$@" 3<&0 4>&1 5<"$options" 6<"$filter" 0</dev/null 1>&2'
_INSIDE = 'printf "\\6" >&2; exec "$@" 0<&3 1>&4 3<&- 4>&- 5<&- 6<&-'
# Before 0.7, bubblewrap cannot limit the size of a tmpfs. These are mounted for it, in a namespace around it.
# This runs outside the sandbox with the bot's PATH, so it must look nothing up there.
_WITH_TMPFS = (
    'while [ "$1" != -- ]; do /bin/mount -n -t tmpfs -o "size=$2,mode=755,nosuid,nodev" tmpfs "$1" || exit; '
    'shift 2; done; shift; exec "$@"'
)
_USER = "bot"
# What a program needs to look up a name and to trust a certificate. The folders of private keys are left out.
_NETWORK_FILES = (
    "/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/ssl/certs", "/etc/ssl/cert.pem",
    "/etc/ca-certificates", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
)  # fmt: skip


class SandboxUnavailable(Exception):
    """`SandboxUnavailable` says why the sandbox does not work, and how to fix it."""


class Sandbox(msgspec.Struct, frozen=True):
    bwrap: str
    options: list[str]
    # Where option files are written, and the system-call filter among them.
    folder: str
    filter_file: str
    # Host paths to cover if a toolchain's folder happens to hold them, in sorted order.
    hidden: list[str]
    # util-linux's program, if this bubblewrap needs its help.
    unshare: str | None = None

    def with_network(self) -> "Sandbox":
        """Return the same sandbox, on this machine's own network."""
        mounts = [word for path in _NETWORK_FILES for word in ("--ro-bind-try", path, path)]
        return msgspec.structs.replace(self, options=[*self.options, "--share-net", *mounts])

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
        """Return the launch that runs `argv` in the sandbox.

        `extra` holds host folders to mount read-only, by their place inside.
        """
        scratch, around = self._scratch({"/dev/shm": SHARED_MEMORY_BYTES, SCRATCH: scratch_bytes})
        options = [
            *self.options,
            *("--proc", "/proc", "--dev", "/dev"),
            *scratch,
            *self._mounts(tools, extra or {}),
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
        limits = prlimit(scratch_bytes, MAX_OPEN_FILES, MAX_TASKS)
        inside = ["/bin/sh", "-c", _INSIDE, "sh", *limits, *argv]
        return Launch([*around, *outside, *inside], {"USER": _USER} | env, "/")

    def _scratch(self, sizes: dict[str, int]) -> tuple[list[str], list[str]]:
        """Return the options that give each place its size, and any command to put before bubblewrap."""
        if self.unshare is None:
            return [
                word for place, size in sizes.items() for word in ("--size", str(size), "--tmpfs", place)
            ], []
        user, group = user_and_group()
        options = ["--uid", str(user), "--gid", str(group)]
        around = [self.unshare, "--map-root-user", "--mount", "/bin/sh", "-c", _WITH_TMPFS, "sh"]
        for place, size in sizes.items():
            point = Path(self.folder, os.path.basename(place))
            point.mkdir(exist_ok=True)
            options += ["--bind", str(point), place]
            around += [str(point), str(size)]
        return options, [*around, "--"]

    def _hidden_within(self, folder: Path) -> Iterator[Path]:
        """Return the hidden paths in `folder`, relative to it.

        The search is by bisection, because every bot's files are among the hidden paths.
        """
        real = str(folder.resolve())
        # "0" is the character after "/".
        start, end = bisect.bisect_left(self.hidden, f"{real}/"), bisect.bisect_left(self.hidden, f"{real}0")
        return (Path(path).relative_to(real) for path in self.hidden[start:end] if os.path.exists(path))

    def _mounts(self, tools: Sequence[Tool], extra: Mapping[str, str]) -> list[str]:
        system = [path for pattern in _SYSTEM for path in glob.glob(pattern)]
        links = {path: os.readlink(path) for path in system if os.path.islink(path) and path.count("/") == 1}
        mounts = [Path(path) for path in system if path not in links and os.path.exists(path)]
        mounts += [Path(path) for tool in tools for path in tool.mounts if path not in links]
        covers = {mount / hidden for mount in mounts for hidden in self._hidden_within(mount)}.difference(
            mounts
        )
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
        return [
            *options,
            *(word for place, host in extra.items() for word in ("--ro-bind", host, place)),
            *sealed,
        ]


def open_sandbox(folder: Path, hidden: Sequence[Path]) -> Sandbox:
    """Return a sandbox that has been seen to work. `folder` is a new folder for its option files."""
    if not PLATFORM.has_sandbox:
        raise SandboxUnavailable("it needs Linux. Run referee in WSL 2 or in a Linux virtual machine.")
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
    # Many programs look up their user's name.
    user, group = user_and_group()
    for name, line in (("passwd", f"{user}:{group}::{SCRATCH}:/bin/sh"), ("group", f"{group}:")):
        (folder / name).write_text(f"{_USER}:x:{line}\n", encoding="utf-8", newline="\n")
        options += ["--ro-bind", str(folder / name), f"/etc/{name}"]
    # As for bubblewrap 0.8, which can stop a bot from making namespaces of its own; for 0.7; and for 0.6.
    for extra, unshare in (
        (["--disable-userns"], None),
        ([], None),
        ([], which("unshare") or "/usr/bin/unshare"),
    ):
        covered = sorted(map(str, hidden))
        sandbox = Sandbox(bwrap, options + extra, str(folder), str(filter_file), covered, unshare)
        launch = sandbox.wrap(["true"], {"PATH": os.pathsep.join(SYSTEM_PATH)}, str(folder))
        try:
            trial = subprocess.run(launch.argv, env=launch.env, input=b"", capture_output=True, timeout=30)
        except subprocess.TimeoutExpired:
            raise SandboxUnavailable("bubblewrap did not answer within 30 s. Try: bwrap --version") from None
        except FileNotFoundError:
            raise SandboxUnavailable("bubblewrap 0.6 needs unshare. Install util-linux.") from None
        if trial.returncode == 0:
            return sandbox
        complaint = printable_lines(trial.stderr.replace(READY_MARK, b"")).strip()[:300]
        if "Unknown option" not in complaint and "--disable-userns" not in sandbox.options:
            break
    raise SandboxUnavailable(f"bubblewrap fails here ({complaint}). {advice(bwrap, complaint)}")


def _is_visible(path: Path, visible: dict[Path, bool]) -> bool:
    return next((visible[parent] for parent in path.parents if parent in visible), False)
