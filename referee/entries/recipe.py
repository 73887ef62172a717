"""Describe how an entry is built and run, and which of its files may be the bot."""

import os
import shlex
import textwrap

import msgspec

from referee.runtime.language_table import OWN_PYTHON
from referee.text import printable, shorten

# What a build leaves to be run. All that referee itself adds to a bot's folder ends in .built.
BUILT = "./bot.built"


class Recipe(msgspec.Struct, frozen=True):
    """A `Recipe` is one way to build and run a bot.

    Commands run in `cwd`. Other paths are relative to the top of the snapshot.
    """

    command: list[str]
    build: list[list[str]] = []
    # The folder whose manifests apply.
    project: str = "."
    # The main source file.
    script: str | None = None
    cwd: str = "."
    # The folders to put on PYTHONPATH, relative to `cwd`.
    python_path: list[str] = []
    # Files to write before the build, in its copy of the snapshot.
    writes: dict[str, str] = {}
    # For a build that decides where its program goes: the names to look for. BUILT becomes a link to it.
    products: list[str] = []
    # What to add if the build's output matches a pattern.
    advice: dict[str, str] = {}
    # Whether to try this recipe only if the one before it lacked a tool.
    spare: bool = False

    def describe(self) -> str:
        steps = [*self.build, self.command]
        if self.cwd != ".":
            steps.insert(0, ["cd", self.cwd])
        line = " && ".join(map(_briefly, steps))
        if self.script and os.path.basename(self.script) not in line:
            line = f"{shorten(self.script, 90)}, by {line}"
        return printable(shorten(line, 300))


class Candidate(msgspec.Struct, frozen=True):
    """A `Candidate` is a file that may be the bot, with the ways to run it."""

    file: str
    # These are tried in order.
    recipes: list[Recipe]


class Choice(msgspec.Struct, frozen=True):
    """A `Choice` lists the files that may be the bot. Only starting them can settle which one is.

    It follows from the entry's files and name alone.
    """

    # The file that its name or a bot.toml picks. If it answers hello, nothing else is tried.
    usual: Candidate | None = None
    # The files with the best claim, which is an equal one. Exactly one of them must answer.
    likely: list[Candidate] = []
    # Every file that could be taken for the bot.
    rivals: list[str] = []
    # Why nothing is likely.
    doubt: str = ""
    # The file that is preferred only because the bot is called like it.
    namesake: str | None = None

    def first_recipe(self) -> Recipe:
        return (self.usual or self.likely[0]).recipes[0]

    def passed_over(self, file: str) -> str:
        """Return the other files that could have been taken for the bot, in words."""
        others = [rival for rival in self.rivals if rival != file]
        return _listed(others) + _name_clash([file, *others]) if others and file else ""


def ambiguity(files: list[str]) -> str:
    return (
        f"referee cannot tell which to run of {_listed(files)}{_name_clash(files)}. {how_to_choose(files[0])}"
    )


def how_to_choose(file: str) -> str:
    line = f"main = {msgspec.json.encode(printable(file)).decode()}"
    return f"To run {printable(file)}, put a bot.toml at the top of the bot's folder, with this line:\n{line}"


def _listed(files: list[str]) -> str:
    more = f" and {len(files) - 8:,} more" if len(files) > 8 else ""
    return ", ".join(shorten(printable(file), 90) for file in files[:8]) + more


def _name_clash(files: list[str]) -> str:
    stems = [os.path.splitext(os.path.basename(file))[0].lower() for file in files]
    count = stems.count(stems[0])
    if count == 1:
        return ""
    return f" ({'two' if count == 2 else count} files are called {printable(stems[0])})"


def _briefly(command: list[str]) -> str:
    """Return the command without any path of the host's, and without its middle if it is long."""
    words = [os.path.basename(word) if word[:1] == "/" or os.path.isabs(word) else word for word in command]
    words = [shorten(shlex.quote("python" if word == OWN_PYTHON else word), 70) for word in words]
    if len(" ".join(words)) <= 80:
        return " ".join(words)
    start = textwrap.shorten(" ".join(words[:-1]), 50, placeholder=" …", break_on_hyphens=False)
    return start if words[-1].startswith(("-", "'")) and start.endswith("…") else f"{start} {words[-1]}"
