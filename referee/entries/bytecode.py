"""Compile a Python bot once for a run. Its folder is read-only, so otherwise each match would do it."""

import itertools
import os
import re
import shutil
import tempfile
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.entries.launch import make_launch
from referee.entries.packages.terms import Installed
from referee.runtime.sandbox import BOT_FOLDER, Sandbox
from referee.runtime.supervisor import Supervisor
from referee.runtime.toolchains import Tool

# Less source than this compiles in 2 ms. More is likely to be a library, of which little is imported.
_LEAST_BYTES, _MOST_BYTES = 2048, 1 << 20
_MOST_MODULES = 300
_SECONDS = 20
_PYTHON = re.compile(r"python(?:3[\d.]*)?")
_HARMLESS_FLAGS = ("-u", "-B")


def with_bytecode(
    argv: list[str], tool: Tool, folder: Path, cwd: str, sandbox: Sandbox, supervisor: Supervisor
) -> tuple[list[str], Path]:
    """Return the command and the folder to run instead, if `tool` is Python. `folder` stays as it is."""
    modules = _modules(folder) if _PYTHON.fullmatch(os.path.basename(tool.path)) else {}
    if sum(modules.values()) < _LEAST_BYTES:
        return argv, folder
    # Beside it, so that its files can be linked rather than copied.
    copy = Path(tempfile.mkdtemp(prefix="compiled-", dir=folder.parent), "bot")
    try:
        shutil.copytree(folder, copy, symlinks=True, copy_function=_link)
    except OSError:
        return argv, folder
    words = range(argv.index(tool.path) + 1, len(argv))
    at = next((at for at in words if argv[at] not in _HARMLESS_FLAGS), 0)
    script = argv[at] if at and os.path.normpath(f"{cwd}/{argv[at]}") in modules else ""
    code = os.path.join(os.path.dirname(script), "__pycache__", f"{os.path.basename(script)}.pyc")
    writer = (Path(__file__).parent.parent / "platform/bytecode_writer.py").read_text(encoding="utf-8")
    others = [f"{BOT_FOLDER}/{name}" for name in modules if name != os.path.normpath(f"{cwd}/{script}")]
    # With -I and -S, nothing of the bot's can be imported.
    command = [tool.path, "-I", "-S", "-B", "-c", writer, cwd, script, code, *others]
    supervisor.run(make_launch(command, [tool], copy, Installed(), sandbox, {}, writable=True), _SECONDS)
    if script and os.path.isfile(copy / cwd / code):
        argv = [*argv[:at], code, *argv[at + 1 :]]
    return argv, copy


def _modules(folder: Path) -> dict[str, int]:
    """Return the size of each module to compile, by path. Those nearest the top are taken while they fit."""
    found = (
        Path(parent, name) for parent, _, names in os.walk(folder) for name in names if name.endswith(".py")
    )
    modules, room = {}, _MOST_BYTES
    for file in itertools.islice(sorted(found, key=lambda file: (len(file.parts), file)), _MOST_MODULES):
        if (size := file.lstat().st_size) <= room:
            modules[str(file.relative_to(folder))] = size
            room -= size
    return modules


def _link(source: str, target: str) -> None:
    check_cancelled()
    os.link(source, target)
