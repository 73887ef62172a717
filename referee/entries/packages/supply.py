"""Work out which kinds of package a bot could use, and put them where it will find them."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from referee.entries.launch import resolve_command
from referee.entries.packages.terms import Installed
from referee.entries.snapshot import Snapshot
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.runtime.supervisor import Supervisor
from referee.runtime.toolchains import Tool, find_tool, is_system_path

if TYPE_CHECKING:
    from referee.entries.packages.install import Installer

_PYTHON_MANIFESTS = ("requirements.txt", "pyproject.toml", "pipfile")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
_NODE = re.compile(r"\b(?:node|nodejs|node_modules|npm|npx|tsc|tsx|esbuild|bun|deno)\b|\.[cm]?[jt]s\b")


def install_packages(snapshot: Snapshot, supervisor: Supervisor, note: Callable[[str], None]) -> Installed:
    """Install the Python and npm packages that the bot declares.

    A manifest counts only if the bot could use it, since a bot in C may have been trained in Python.
    """

    def installer() -> "Installer":
        # Imported only now: most bots declare nothing.
        from referee.entries.packages.install import Installer

        return Installer(snapshot, supervisor, note)

    top, script, folders = Path(snapshot.folder), _script(snapshot), _manifest_folders(snapshot)
    names = {name.lower() for folder in folders for name in os.listdir(folder)}
    has_block = script is not None and b"# /// script" in script.read_bytes().replace(b"\0", b"")
    wants_python = has_block or not names.isdisjoint(_PYTHON_MANIFESTS)
    tools: list[Tool] = []
    if wants_python or "package.json" in names:
        # The program may be one that only the build, or a package, brings.
        with contextlib.suppress(BrokenBot):
            tools = resolve_command(snapshot.recipe.command, top, snapshot)[1]
    python = node = Installed()
    if wants_python and (interpreter := _python_among(tools, snapshot)):
        python = installer().for_python(interpreter, folders, script if has_block else None)
    commands = [
        snapshot.recipe.command,
        *snapshot.recipe.build,
        [PLATFORM.program_name(t.path) for t in tools],
    ]
    if (project := _node_project(snapshot)) and any(_NODE.search(" ".join(words)) for words in commands):
        node = installer().for_node(top / project)
    return msgspec.structs.replace(
        node,
        pins=python.pins + node.pins,
        env=python.env,
        mounts=python.mounts | node.mounts,
        missing=python.missing | node.missing,
    )


def with_node_modules(snapshot: Snapshot, packages: Installed, folder: Path) -> Snapshot:
    """Return a copy of the snapshot in the new `folder`, with a link to each npm package.

    Node looks for ES modules nowhere but in node_modules.
    """
    project = _node_project(snapshot)
    if not (packages.node_modules and project):
        return snapshot
    shutil.copytree(snapshot.folder, folder, symlinks=True)
    _link_missing(Path(packages.node_modules), folder / project / "node_modules")
    return msgspec.structs.replace(snapshot, folder=str(folder))


def _link_missing(source: Path, target: Path) -> None:
    if not os.path.isdir(target) or target.is_symlink():
        target.unlink(missing_ok=True)
        target.mkdir()
    for path in source.iterdir():
        if path.name.startswith(("@", ".bin")) and source.name == "node_modules":
            _link_missing(path, target / path.name)
        elif not os.path.lexists(target / path.name):
            PLATFORM.link_package(target / path.name, path)


def _script(snapshot: Snapshot) -> Path | None:
    top = Path(snapshot.folder).resolve()
    words = [
        snapshot.recipe.script or "",
        *(word for word in snapshot.recipe.command if word.endswith(".py")),
    ]
    files = (Path(os.path.realpath(top / word)) for word in words)
    return next((file for file in files if os.path.isfile(file) and file.is_relative_to(top)), None)


def _manifest_folders(snapshot: Snapshot) -> list[Path]:
    """Return the folders whose manifests may apply: the project's, then each from the script's up."""
    top, script = Path(snapshot.folder).resolve(), _script(snapshot)
    project = (top / snapshot.recipe.project).resolve()
    folders = [project, *(script.parents if script else ()), *project.parents]
    return [folder for folder in dict.fromkeys(folders) if folder.is_relative_to(top) and folder.is_dir()]


def _node_project(snapshot: Snapshot) -> Path | None:
    folders = (folder for folder in _manifest_folders(snapshot) if (folder / "package.json").is_file())
    return next((folder.relative_to(Path(snapshot.folder).resolve()) for folder in folders), None)


def _python_among(tools: list[Tool], snapshot: Snapshot) -> str | None:
    """Return the Python to install packages for, if `tools` has one.

    uv runs it outside the sandbox, so it is never a program that only the bot's author chose.
    """
    for path in (tool.path for tool in tools):
        if path == sys.executable or _PYTHON.fullmatch(name := PLATFORM.program_name(path)):
            is_hosts_choice = snapshot.off_limits is None and path == snapshot.recipe.command[0]
            if path == sys.executable or is_hosts_choice or is_system_path(Path(path).parent.resolve()):
                return path
            with contextlib.suppress(BrokenBot):
                return find_tool(name).path
            return sys.executable
    return None
