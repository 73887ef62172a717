"""Finds an installed interpreter or compiler, and what of the host it needs inside a sandbox."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec

from referee.protocol.faults import BrokenBot

# Stands for the interpreter that runs the referee, so that a recipe is the same on every machine.
OWN_PYTHON = "referee-python"
TOOL_NAME = re.compile(
    r"(?:python|pypy|ruby|perl|lua|php)[\d.]*|node|nodejs|deno|bun|javac?|rustc|cargo|go|cc|c\+\+|gcc|g\+\+"
    r"|clang|make|env|(?:ba|da|z)?sh"
)
_SYSTEM_FOLDERS = tuple(
    Path(prefix, part)
    for prefix in ("/", "/usr", "/usr/local")
    for part in ("bin", "sbin", "lib", "lib64", "libexec", "share")
)
# Never a whole prefix, which may be a home folder or a project.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
_EXTRA_PARTS = {"go": ("src", "pkg", "VERSION", "go.env"), "java": ("conf", "release"), "javac": ("conf",)}
# Version managers put shims on PATH that are slow and need the user's home. These name the real program.
_ASK_FOR_PATH = {
    "python": ["-I", "-c", "import sys; print(sys.executable)"],
    "node": ["-p", "process.execPath"],
    "ruby": ["-e", "print RbConfig.ruby"],
    "perl": ["-e", "print $^X"],
}
_ASK_FOR_PREFIX = {
    "rustc": ["rustc", "--print", "sysroot"],
    "cargo": ["rustc", "--print", "sysroot"],
    "go": ["go", "env", "GOROOT"],
}
_DEBIAN_PACKAGES = {
    "node": "nodejs",
    "cc": "gcc",
    "c++": "g++",
    "go": "golang-go",
    "java": "default-jdk-headless",
    "javac": "default-jdk-headless",
} | {name: name for name in ("gcc", "g++", "rustc", "cargo", "ruby", "perl", "bash", "make", "clang")}


class Tool(msgspec.Struct, frozen=True):
    path: str
    mounts: list[str]
    # Symbolic links on the way to the real program, each with its target.
    links: dict[str, str]


def search_path() -> list[str]:
    """PATH without relative entries, which would find a same-named program in the current folder."""
    return [folder for folder in os.get_exec_path() if os.path.isabs(folder)]


def which(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join(search_path()))


def is_system_path(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _SYSTEM_FOLDERS)


def is_installed(path: Path) -> bool:
    """Whether a command's word names part of the machine rather than one of the bot's own files."""
    in_toolchain = path.parent.name in ("bin", "shims") or str(path.parent) in search_path()
    return is_system_path(path) or (in_toolchain and bool(TOOL_NAME.fullmatch(path.name)))


@functools.cache
def find_tool(word: str) -> Tool:
    """`word` is a bare name or an absolute path. Only programs on the host's PATH are ever run here."""
    name = os.path.basename(word)
    if word == OWN_PYTHON:
        return _describe(Path(sys.executable))
    # A #! line or bot.toml written on another machine may name a place that this one lacks.
    given = word if os.path.isabs(word) and os.path.isfile(word) and os.access(word, os.X_OK) else None
    path = given or (which(name) if name == word or TOOL_NAME.fullmatch(name) else None)
    if path is None and name in ("python", "python3"):
        return find_tool(OWN_PYTHON)
    if path is None:
        package = _DEBIAN_PACKAGES.get(name)
        how = (
            f" (on Debian or Ubuntu: sudo apt-get install {package})" if package else ", or correct its name"
        )
        raise BrokenBot(f"the program '{word}' was not found. Install it{how}.")
    return _describe(Path(_behind_shim(path) if os.path.dirname(path) in search_path() else path))


def _behind_shim(path: str) -> str:
    name = os.path.basename(path)
    family = name.rstrip("0123456789.")
    real = Path(path).resolve()
    if family in _ASK_FOR_PATH and (Path(path).parent.name == "shims" or not real.name.startswith(family)):
        return _ask([path, *_ASK_FOR_PATH[family]]) or path
    if name in _ASK_FOR_PREFIX and (real.name != name or not is_system_path(real)):
        program, *arguments = _ASK_FOR_PREFIX[name]
        prefix = _ask([os.path.join(os.path.dirname(path), program), *arguments])
        return os.path.join(prefix, "bin", name) if prefix else path
    return path


def _ask(command: list[str]) -> str | None:
    try:
        # From the root folder, so that no bot's .python-version or rust-toolchain.toml has a say.
        done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (FileNotFoundError, PermissionError, subprocess.TimeoutExpired):
        return None
    answer = os.fsdecode(done.stdout).strip()
    return answer if done.returncode == 0 and os.path.exists(answer) else None


def _describe(program: Path) -> Tool:
    links: dict[str, str] = {}
    end = program
    while end.is_symlink():
        target = Path(os.path.normpath(end.parent.resolve() / end.readlink()))
        links[str(end)] = str(target)
        end = target
    programs = [end, program.resolve()]
    settings = program.parent.parent / "pyvenv.cfg"
    if settings.is_file():
        programs.append(program)
        if home := re.search(r"^home\s*=\s*(.+)$", settings.read_text(errors="replace"), re.MULTILINE):
            programs.append(Path(home[1].strip(), "python3"))
    mounts: set[Path] = set()
    for file in programs:
        if file.parent.name == "bin":
            mounts.update(
                file.parent.parent / part for part in _PREFIX_PARTS + _EXTRA_PARTS.get(file.name, ())
            )
        else:
            mounts.add(file)
    return Tool(str(program), sorted(str(mount) for mount in mounts if mount.exists()), links)
