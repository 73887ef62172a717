"""Work out from an entry which files are a bot's own, what it is called, and how it is run."""

import os
import re
import shlex
import unicodedata
from collections.abc import Collection
from pathlib import Path

import msgspec

from referee.entries.archive import archive_stem, is_archive
from referee.entries.languages import interpreter, language_of
from referee.entries.model_bot import Access
from referee.errors import BadInput
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.results.rows import ModelSpec, Prices
from referee.runtime.toolchains import TOOL_NAME, is_absolute, is_installed, which
from referee.text import did_you_mean, printable
from referee.toml_file import read_toml, split_command

MAX_NAME = 64
PARAMETER_NAME = re.compile(r"-{0,2}[^\W\d][\w.-]*")
# Where the snapshot keeps files from outside the config's folder.
_OUTSIDE = "outside"


class Source(msgspec.Struct, frozen=True):
    """A `Source` is a bot as its author keeps it: a file, folder or zip, a command, or a language model."""

    name: str
    path: Path | None = None
    command: list[str] = []
    # By their place in the snapshot.
    files: dict[str, Path] = {}
    # Handed in by a player, rather than chosen by the host.
    submitted: bool = False
    # For the program that a `path` turns out to be.
    arguments: list[str] = []
    # Only a [[bots]] entry can set these three.
    model: ModelSpec | None = None
    access: Access | None = None
    prices: Prices | None = None

    def own_paths(self) -> list[Path]:
        return [self.path] if self.path else list(self.files.values())


def samples_folder() -> Path:
    package = Path(__file__).resolve().parent.parent
    # The wheel carries the samples inside the package; a checkout has them beside it.
    return package / "sample_bots" if (package / "sample_bots").is_dir() else package.parent / "sample_bots"


def sample_names(main: str = "main.*") -> list[str]:
    return sorted(file.parent.name for file in samples_folder().glob(f"*/{main}"))


def python_sample_names() -> list[str]:
    """Return the samples that need no compiler, and so may be seated without being asked for."""
    return sample_names("main.py")


def from_sample(sample: str, name: str | None = None) -> Source:
    if sample not in sample_names():
        raise BadInput(f"there is no sample bot '{sample}'. {did_you_mean(sample, sample_names())}")
    return Source(checked_name(name or sample), samples_folder() / sample)


def from_path(path: Path, name: str | None = None) -> Source:
    _require(path)
    return Source(checked_name(name or _declared_name(path) or file_name(path)), Path(os.path.realpath(path)))


def from_command(
    command: list[str],
    base: Path,
    name: str | None = None,
    files: list[str] | None = None,
    private: Collection[Path] = (),
) -> Source:
    """Return the bot that `command` runs.

    Its words and `files` are relative to `base`. Nothing in `private` can become one of the bot's files.
    """
    base = Path(os.path.abspath(base))
    paths = [Path(os.path.normpath(base / word)) for word in command]
    # As in a shell, a bare `python3` is the installed one even if a file here has that name.
    bare_tool = "/" not in command[0] and bool(TOOL_NAME.fullmatch(command[0]))
    named = {
        index: path
        for index, path in enumerate(paths)
        if command[index] and (os.path.isfile(path) or os.path.isdir(path)) and (index or not bare_tool)
    }
    own = {i: p for i, p in named.items() if not is_installed(p) and p.resolve() not in private}
    if files is None:
        roots = list(own.values())
    else:
        roots = [Path(os.path.normpath(base / file)) for file in files]
        for root in roots:
            _require(root)
            if root.resolve() in private:
                raise BadInput(f"{root} is private to the tournament. Remove it from 'files'.")
    if 0 not in named and "/" in command[0] and not is_absolute(command[0]):
        _require(paths[0])

    outside = [root.parent for root in roots if not root.is_relative_to(base)]
    if len({folder.drive.lower() for folder in outside}) > 1:
        raise BadInput("the command's files are on several drives. Put them in one folder.")

    def place(path: Path) -> str:
        if path.is_relative_to(base):
            return path.relative_to(base).as_posix()
        return Path(_OUTSIDE, os.path.relpath(path, os.path.commonpath(outside))).as_posix()

    words = list(command)
    for index, path in named.items():
        if index in own and any(path.is_relative_to(root) for root in roots):
            if index == 0 or os.path.isabs(words[index]) or ".." in Path(words[index]).parts:
                words[index] = f"./{place(path)}"
        elif is_installed(path):
            words[index] = str(path)
    default = next((file_name(path) for path in own.values() if path.is_file()), None)
    last_word = next((word for word in reversed(command) if not word.startswith("-")), command[0])
    name = checked_name(name or default or printable(Path(last_word).name)[:MAX_NAME].strip() or "bot")
    return Source(name, None, words, {place(root): root.resolve() for root in roots})


def from_argument(argument: str) -> Source:
    """Return the bot that a command line names: a file, a folder, sample:NAME or a command."""
    argument = PLATFORM.with_slashes(argument)
    words = [argument] if os.path.lexists(argument) else split_command(argument)
    if argument.startswith("sample:"):
        first, *rest = words or [argument]
        return msgspec.structs.replace(from_sample(first.removeprefix("sample:")), arguments=rest)
    if len(words) > 1 and _is_entry(Path(words[0]), words):
        return msgspec.structs.replace(from_argument(shlex.quote(words[0])), arguments=words[1:])
    if len(words) > 1:
        return from_command(words, Path.cwd())
    if argument in sample_names() and not os.path.lexists(argument):
        raise BadInput(f"{argument}: no such file or folder. For the sample bot, write sample:{argument}.")
    if not words:
        raise BadInput("the bot's argument is empty. Name a file, a folder, sample:NAME or a quoted command.")
    return from_path(Path(words[0]))


def is_parameter(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals and PARAMETER_NAME.fullmatch(name))


def _is_entry(path: Path, words: list[str]) -> bool:
    """Return whether the first of `words` is a bot to build or look into, and not a program to start."""
    only_parameters = all(map(is_parameter, words[1:]))
    if not os.path.lexists(path):
        # A misspelt one, which its error will say.
        return only_parameters and not which(words[0])
    if os.path.isdir(path):
        # A folder may be called node or java.
        return "/" in words[0] or not which(words[0]) or only_parameters
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    return is_archive(path) or bool(language_of(path) and not interpreter(path))


def file_name(path: Path) -> str:
    """Return the name that a bot takes from its file or folder."""
    path = Path(os.path.abspath(path))
    if path.is_dir():
        return printable(PLATFORM.true_name(path.name))
    return printable(PLATFORM.true_name(archive_stem(path.name) if is_archive(path) else path.stem))


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= MAX_NAME or printable(name) != name:
        raise BrokenBot(
            f"'{printable(name[:100])}' cannot be a bot's name. Choose 1 to {MAX_NAME} printable characters."
        )
    return name


def _declared_name(path: Path) -> str | None:
    try:
        return read_toml(path / "bot.toml").text("name") if path.is_dir() else None
    except BadInput:
        # Reported when the snapshot is taken, where --skip-broken applies.
        return None


def _require(path: Path) -> None:
    if os.path.isfile(path) or os.path.isdir(path):
        return
    fix = "Write paths with forward slashes." if "\\" in path.as_posix() else "Check the path."
    if os.path.isdir(path.parent) and (beside := os.listdir(path.parent)):
        near = did_you_mean(path.name[:100], beside)
        fix = near if near.startswith("Did") else fix
    raise BadInput(f"{path}: no such file or folder. {fix}")
