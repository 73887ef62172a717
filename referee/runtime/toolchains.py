"""Find an installed interpreter or compiler, and what it needs of the host inside a sandbox."""

import functools
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.runtime.language_table import OWN_PYTHON, TOOLS, ToolSpec, tool_spec

TOOL_NAME = re.compile(
    "|".join(re.escape(name) + (r"[\d.]*" if spec.versioned else "") for name, spec in TOOLS.items())
)
_SYSTEM_FOLDERS = tuple(
    Path(prefix, part)
    for prefix in ("/", "/usr", "/usr/local")
    for part in ("bin", "sbin", "lib", "lib64", "libexec", "share")
)
# Never a whole prefix, which may be a home folder or a project.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
# The programs of conda and of Homebrew lean on their whole collection, which the key's folder gives away.
_COLLECTIONS = {"conda-meta": ("*-conda-linux-gnu",), "Cellar": ("Cellar", "opt")}


class Tool(msgspec.Struct, frozen=True):
    """A `Tool` is an installed program, with what a sandbox must show for it to run."""

    path: str
    mounts: list[str]
    # Symbolic links on the way to the real program, each with its target.
    links: dict[str, str]
    # The folders of the programs that it starts through PATH.
    calls_in: list[str] = []


def search_path() -> list[str]:
    """Return PATH without relative entries, which would find a program in the current folder."""
    return [folder for folder in os.get_exec_path() if os.path.isabs(folder)]


def which(name: str) -> str | None:
    return _first_program(os.path.join(folder, name) for folder in search_path())


def is_absolute(word: str) -> bool:
    """Return whether a command's word is a full path, on this system or on the one it was written for."""
    return word.startswith("/") or os.path.isabs(word)


def _first_program(paths: Iterable[str]) -> str | None:
    return next(filter(None, map(PLATFORM.program_at, paths)), None)


def is_system_path(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _SYSTEM_FOLDERS)


def is_installed(path: Path) -> bool:
    """Return whether a command's word names part of the machine, and not one of the bot's own files."""
    in_toolchain = path.parent.name in ("bin", "shims") or str(path.parent) in search_path()
    # On Windows a toolchain's programs may lie in any folder.
    in_toolchain = in_toolchain or PLATFORM.is_own_program(path)
    return is_system_path(path) or (
        in_toolchain and bool(TOOL_NAME.fullmatch(PLATFORM.program_name(str(path))))
    )


@functools.cache
def find_tool(word: str) -> Tool:
    """Return the installed program that `word` names, or raise `BrokenBot` with the way to install it.

    `word` is a bare name or an absolute path. Only programs on the host's PATH are ever run here.
    """
    name = PLATFORM.program_name(word)
    spec = tool_spec(name)
    if word == OWN_PYTHON:
        return _describe(Path(sys.executable), spec)
    # A #! line or bot.toml written on another machine may name a place that this one lacks.
    given = PLATFORM.program_at(word) if os.path.isabs(word) else None
    path = given or (
        _locate(name, spec) if os.path.basename(word) == word or TOOL_NAME.fullmatch(name) else None
    )
    if path is None and name in ("python", "python3"):
        return find_tool(OWN_PYTHON)
    if path is None:
        ways = "; or: ".join(spec.ways_to_install(PLATFORM.name))
        how = f" ({ways})" if ways else ", or correct its name"
        raise BrokenBot(f"the program '{word}' was not found. Install it{how}.")
    tool = _describe(Path(_behind_shim(path) if os.path.dirname(path) in search_path() else path), spec)
    called = [find_tool(other) for other in spec.calls if _locate(other, TOOLS[other])]
    return Tool(
        tool.path,
        sorted({mount for each in (tool, *called) for mount in each.mounts}),
        {link: target for each in (tool, *called) for link, target in each.links.items()},
        [os.path.dirname(each.path) for each in called],
    )


def _locate(name: str, spec: ToolSpec) -> str | None:
    others = (os.path.normpath(f"{folder}/{other}") for other in spec.other_names for folder in search_path())
    return which(name) or _first_program(others)


def _behind_shim(path: str) -> str:
    """Return the real program that a version manager's shim starts, or else `path` itself."""
    folder, name = Path(path).parent, PLATFORM.program_name(path)
    spec = tool_spec(name)
    family = name.rstrip("0123456789.")
    real = Path(path).resolve()
    is_shim = folder.name == "shims" or not real.name.startswith(family)
    if tool_spec(family).ask_for_path and is_shim:
        return _existing(_ask(path, *tool_spec(family).ask_for_path)) or path
    if spec.ask_for_prefix and (real.name != name or not is_system_path(real)):
        program, *arguments = spec.ask_for_prefix
        prefix = _existing(_ask(str(folder / program), *arguments))
        return (prefix and PLATFORM.program_at(os.path.join(prefix, "bin", name))) or path
    if name in ("java", "javac") and is_shim:
        settings = _ask(str(folder / "java"), "-XshowSettings:properties", "-version", from_stderr=True)
        # Up to Java 8, the home is a folder inside the JDK.
        homes = re.findall(r"java\.home = (.+)", settings)
        return _existing(*(f"{at}/bin/{name}" for home in homes for at in (home, Path(home).parent))) or path
    if folder.name == "shims":
        # asdf, mise, pyenv and their kin are each called like the folder that holds their shims.
        manager = folder.parent.name.lstrip(".")
        return _existing(_ask(which(manager) or str(folder.parent / "bin" / manager), "which", name)) or path
    if spec.path_in_conda and (folder.parent / "conda-meta").is_dir():
        return _existing(str(folder.parent / spec.path_in_conda)) or path
    return path


def _ask(*command: str, from_stderr: bool = False) -> str:
    try:
        # From the root folder, so that no bot's .python-version or rust-toolchain.toml has a say.
        done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    if done.returncode:
        return ""
    # On Windows, os.fsdecode would refuse an answer in a legacy code page.
    said = done.stderr if from_stderr else done.stdout
    return said.decode(sys.getfilesystemencoding(), "surrogateescape").strip()


def _existing(*paths: str) -> str | None:
    return next(filter(os.path.exists, paths), None)


def _describe(program: Path, spec: ToolSpec) -> Tool:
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
        text = settings.read_text(encoding="utf-8", errors="replace")
        if home := re.search(r"^home\s*=\s*(.+)$", text, re.MULTILINE):
            programs.append(Path(home[1].strip(), "python3"))
    mounts = {str(mount) for file in programs for mount in _needed_by(file, spec) if mount.exists()}
    return Tool(str(program), sorted(mounts), links)


def _needed_by(file: Path, spec: ToolSpec) -> Iterator[Path]:
    if "node_modules" in file.parts:
        # A package of npm's finds the others in the outermost of these folders.
        yield Path(*file.parts[: file.parts.index("node_modules") + 1])
    elif file.parent.name == "bin":
        yield from _parts_of(file.parent.parent, _PREFIX_PARTS + spec.parts)
    else:
        yield from (file, *_parts_of(file.parent, spec.parts))
    for prefix in file.parents[:-1]:
        for sign, parts in _COLLECTIONS.items():
            if os.path.isdir(prefix / sign):
                yield from _parts_of(prefix, _PREFIX_PARTS + parts)


def _parts_of(prefix: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [part for pattern in patterns for part in prefix.glob(pattern)]
