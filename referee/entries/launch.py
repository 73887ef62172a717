"""Turn a snapshot's command into something that can be launched on this machine."""

import os
import re
import shlex
import sys
from pathlib import Path

from referee.entries.languages import interpreter, shebang
from referee.entries.packages.terms import Installed
from referee.entries.recipe import Recipe
from referee.entries.snapshot import Snapshot
from referee.platform import PLATFORM
from referee.platform.base import Launch
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MIB, SCRATCH_BYTES
from referee.runtime.language_table import LANGUAGES, tool_spec
from referee.runtime.sandbox import SCRATCH, SYSTEM_PATH, Sandbox
from referee.runtime.toolchains import (
    TOOL_NAME,
    Tool,
    find_tool,
    is_absolute,
    is_system_path,
    search_path,
    which,
)

# These belong to no language, and only start the command that follows them.
_WRAPPERS = ("nice", "timeout", "stdbuf")
_PACKAGE_PROGRAMS = "node_modules/.bin"
_IN_VIRTUAL_ENVIRONMENT = re.compile(r"/(?:bin|Scripts)/python[\d.]*(?:\.exe)?$")
_SETTINGS = {name: value for language in LANGUAGES for name, value in language.env.items()}


def resolve_command(command: list[str], folder: Path, snapshot: Snapshot) -> tuple[list[str], list[Tool]]:
    """Return the command with the full path of its program, and the installed tools that it needs."""
    return _resolve(command, folder, folder / snapshot.recipe.cwd, snapshot)


def _from_own_folder(argv: list[str], recipe: Recipe) -> list[str]:
    """Return the command for a sandbox, which itself starts every command at the top of the bot's folder."""
    steps = []
    if recipe.cwd != ".":
        steps.append(f"cd {shlex.quote(f'./{recipe.cwd}')}")
    if recipe.python_path:
        own = shlex.quote(os.pathsep.join(recipe.python_path))
        steps.append(f'export PYTHONPATH={own}"${{PYTHONPATH:+:$PYTHONPATH}}"')
    if steps:
        argv = ["/bin/sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh", *argv]
    return argv


def _resolve(command: list[str], folder: Path, cwd: Path, snapshot: Snapshot) -> tuple[list[str], list[Tool]]:
    program, *arguments = command
    of_package = f"./{_PACKAGE_PROGRAMS}/{os.path.basename(program)}"
    is_meant = of_package in (program, f"./{program}") or not ("/" in program or which(program))
    # A package's program is a link out of the bot's folder, so the checks below would refuse it.
    if is_meant and PLATFORM.is_script_link(cwd / of_package):
        return [of_package, *arguments], [find_tool("node")]
    is_bare_tool = "/" not in program and TOOL_NAME.fullmatch(program)
    if not is_absolute(program) and not is_bare_tool and os.path.isfile(cwd / program):
        main = PLATFORM.with_slashes(os.path.normpath(program))
        if not Path(os.path.realpath(cwd / main)).is_relative_to(folder):
            raise BrokenBot(f"{program} is outside the bot's folder. Move it inside.")
        words = [*(shebang(cwd / main) or interpreter(cwd / main)), f"./{main}", *arguments]
        program, arguments = words[0], words[1:]
    if "/" in program and not is_absolute(program):
        if not (os.path.isfile(cwd / program) or PLATFORM.program_at(str(cwd / program))):
            fix = _fix_for(program) or "Check 'command', 'build' and 'files'."
            raise BrokenBot(f"{program} is not among the bot's files. {fix}")
        return [program, *arguments], []
    _refuse_untrusted_program(program, snapshot)
    tools = [find_tool(program)]
    name = PLATFORM.program_name(program)
    if tool_spec(name).starts_others or name in _WRAPPERS:
        tools += _tools_mentioned([*arguments, *tool_spec(program).compilers], folder, cwd)
    return [tools[0].path, *arguments], tools


def make_launch(
    argv: list[str],
    tools: list[Tool],
    folder: Path,
    packages: Installed,
    sandbox: Sandbox | None,
    settings: dict[str, str],
    scratch_bytes: int = SCRATCH_BYTES,
    writable: bool = False,
    recipe: Recipe | None = None,
) -> Launch:
    """Return the launch of a command, in the working folder and with the Python path of any `recipe`."""
    recipe = recipe or Recipe(argv)
    tool_folders = [os.path.dirname(tool.path) for tool in tools]
    settings = _SETTINGS | settings | packages.env
    if sandbox is None:
        # Dropped so that a bot which forgets to flush fails here just as it would in a sandbox.
        env = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
        if own := [*recipe.python_path, *filter(None, [settings.get("PYTHONPATH")])]:
            settings["PYTHONPATH"] = os.pathsep.join(filter(None, [*own, env.get("PYTHONPATH")]))
        # Cargo's own folder comes before rustup, which would download whatever toolchain the bot names.
        rust = [os.path.dirname(tool.path) for tool in tools if PLATFORM.program_name(tool.path) == "cargo"]
        path = os.pathsep.join([*packages.path, *rust, *search_path()])
        return Launch(argv, env | settings | {"PATH": path}, str(folder / recipe.cwd))
    path = os.pathsep.join(
        [*packages.path, *(name for name in tool_folders if name not in SYSTEM_PATH), *SYSTEM_PATH]
    )
    env = {"PATH": path, "HOME": SCRATCH, "TMPDIR": SCRATCH, "LANG": "C.UTF-8"}
    argv = _from_own_folder(argv, recipe)
    return sandbox.wrap(argv, env | settings, str(folder), tools, scratch_bytes, writable, packages.mounts)


def runtime_settings(memory_mb: int) -> dict[str, str]:
    """Return the environment variables that fit each runtime's heap and threads to the bot's limits."""
    heap_mb = memory_mb * 65 // 100
    return {
        name: value.format(memory_mb=memory_mb, heap_mb=heap_mb, heap_bytes=heap_mb * MIB)
        for language in LANGUAGES
        for name, value in language.run_env.items()
    }


def _refuse_untrusted_program(program: str, snapshot: Snapshot) -> None:
    """Raise `BrokenBot` if the author names a program in a place that the host did not choose.

    An installed program brings its folders into the sandbox, so an author must not get to choose them.
    """
    if snapshot.off_limits is None or program == sys.executable:
        return
    if not (os.path.isabs(program) and os.path.exists(program)):
        return
    folder = os.path.dirname(program)
    places = [Path(os.path.realpath(folder)), Path(os.path.realpath(program))]
    is_private = any(place.is_relative_to(path) for place in places for path in snapshot.off_limits)
    is_known = folder in (*search_path(), os.path.dirname(sys.executable)) or (
        is_system_path(Path(program)) and is_system_path(places[0]) and ".." not in Path(program).parts
    )
    if is_private or (snapshot.submitted and not is_known):
        fix = "Name an installed one without its folder, and the bot's own files by relative paths."
        raise BrokenBot(f"{program} is not an installed program. {_fix_for(program) or fix}")


def _tools_mentioned(arguments: list[str], folder: Path, cwd: Path) -> list[Tool]:
    """Return the tools that a script or a Makefile seems to call, so that the sandbox can show them."""
    text = " ".join(arguments)
    for name in [*arguments, "Makefile", "makefile", "GNUmakefile"]:
        file = Path(os.path.realpath(cwd / name))
        if os.path.isfile(file) and file.is_relative_to(folder.resolve()):
            with file.open(encoding="utf-8", errors="replace") as script:
                text += " " + script.read(65536)
    words = {word for word in re.findall(r"[\w.+-]+", text) if TOOL_NAME.fullmatch(word)}
    tools = []
    for word in sorted(words)[:20]:
        try:
            tools.append(find_tool(word))
        except BrokenBot:
            continue
    return tools


def _fix_for(program: str) -> str | None:
    if not _IN_VIRTUAL_ENVIRONMENT.search(program):
        return None
    return (
        "A virtual environment is not copied with a bot. List its packages in a requirements.txt, and let "
        'referee run the script: command = ["./bot.py"].'
    )
