"""Try a toolchain on a trivial program, so that no bot is blamed for the host's installation."""

import contextlib
import tempfile
from pathlib import Path

from referee.entries.launch import make_launch, runtime_settings
from referee.entries.packages.terms import Installed
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MIB
from referee.runtime.language_table import ToolTrial, tool_spec
from referee.runtime.sandbox import READY_MARK, Sandbox
from referee.runtime.supervisor import CANNOT_RUN, Supervisor
from referee.runtime.toolchains import Tool, find_tool
from referee.text import printable_lines, shorten

_SECONDS = 60
_problems: dict[tuple[str, str, bool], str] = {}


def tools_named(commands: list[list[str]]) -> list[Tool]:
    """Return the tools that these commands start, or that those start in turn."""
    names = [command[0] for command in commands if tool_spec(command[0]).trial]
    names += [compiler for name in names for compiler in tool_spec(name).compilers]
    tools = []
    for name in dict.fromkeys(names):
        with contextlib.suppress(BrokenBot):
            tools.append(find_tool(name))
    return tools


def toolchain_problem(
    tools: list[Tool], folder: Path, sandbox: Sandbox | None, supervisor: Supervisor
) -> str:
    """Return what is wrong with the first broken tool, or "" if all work. `folder` is the run's own."""
    for tool in tools:
        key = (tool.path, str(folder), sandbox is not None)
        if key not in _problems:
            _problems[key] = _try(tool, folder, sandbox, supervisor)
        if _problems[key]:
            return _problems[key]
    return ""


def _try(tool: Tool, folder: Path, sandbox: Sandbox | None, supervisor: Supervisor) -> str:
    spec = tool_spec(PLATFORM.program_name(tool.path).rstrip("0123456789."))
    if not spec.trial:
        return ""
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        if not (said := _complaint(tool, spec.trial, Path(scratch), sandbox, supervisor)):
            return ""
    where = " in the sandbox" if sandbox else ""
    # A Mac has a cc, a make and a java that only say that the real ones are missing.
    ways = "".join(f" ({way})" for way in spec.ways_to_install(PLATFORM.name)[:1])
    return (
        f"This is not the bot's doing: the host's {tool.path} fails even on a trivial program"
        f"{where} ({shorten(said, 300)}). "
        f"The host must mend it, or put a working one first on PATH, such as the system's own{ways}."
    )


def _complaint(
    tool: Tool, trial: ToolTrial, folder: Path, sandbox: Sandbox | None, supervisor: Supervisor
) -> str:
    """Return what the tool or its program said if it failed, or else ""."""
    for name, text in trial.files.items():
        (folder / name).write_bytes(f"{text}\n".encode())
    commands = [[tool.path, *trial.arguments]]
    if trial.makes:
        commands.append([trial.makes])
    for argv in commands:
        launch = make_launch(
            argv, [tool], folder, Installed(), sandbox, runtime_settings(1024), 1024 * MIB, True
        )
        try:
            done = supervisor.run(launch, _SECONDS)
        except OSError as error:
            if error.errno not in CANNOT_RUN:
                raise
            return str(error.strerror)
        # A sandbox that did not start, or a machine too busy to finish, says nothing about the toolchain.
        if done is None or (sandbox and READY_MARK not in done.stderr):
            break
        if done.returncode:
            lines = printable_lines(done.stdout + done.stderr.replace(READY_MARK, b"")).split("\n")
            said = " ".join(line.strip() for line in lines if not line.startswith("Picked up JAVA")).strip()
            return said or f"exit code {done.returncode}"
    return ""
