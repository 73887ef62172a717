"""Show a snapshot's files to the layouts, and describe what a layout finds there."""

import collections
import enum
import functools
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import msgspec

from referee.cancelling import check_cancelled
from referee.entries.languages import as_unix_text, language_of
from referee.entries.recipe import Recipe
from referee.protocol.limits import MIB

_MAX_MANIFESTS = 100
_OTHER_PEOPLES = frozenset({"node_modules", "vendor", "site-packages", "CMakeFiles", "_deps"})
_TEST_WORDS = frozenset({"test", "tests", "testing", "spec", "specs", "conftest", "unittest", "testdata"})
_STALE_WORDS = frozenset({"old", "backup", "backups", "bak", "copy", "legacy", "archive"})
_OUTPUT_FOLDERS = re.compile(r"build|target|dist|out|obj|cmake-build-.*|.*\.built")
_HELPER_WORDS = frozenset(
    {"setup", "install", "prepare", "configure", "config", "build", "compile", "gradlew", "mvnw", "lint"}
    | {"submit", "deploy", "zip", "gen", "generate", "train", "trainer", "training", "tune", "tuner", "plot"}
    | {"eval", "evaluate", "bench", "benches", "benchmark", "benchmarks", "debug", "demo", "docs", "doc"}
    | {"sim", "simulate", "simulator", "simulation", "arena", "tournament", "referee", "server"}
    | {"scripts", "tools", "example", "examples", "sample", "samples", "opponent", "opponents"}
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# The second part rules out a script that feeds another program.
_READS_INPUT = re.compile(
    r"(?i:stdin)(?! ?=[^=]|\.(?:write|flush|close|end))|\binput\(|fileinput|System\.in\b|\bIO\.readln|\bcin\b"
    r"|Console\.(?:ReadLine|In\b|OpenStandardInput)|\bscanf\(|getchar\(|\bio\.(?:read|lines)|\bgets\b|ARGF"
    r"|(?:read|readSync|readFileSync|open|fdopen)\(0\b|(?:\(|= ?)<>|\bread -r|while read\b"
)
# A bot's source reads its input, and uses these two words of the protocol.
_SIGNS = {"input": _READS_INPUT, "cards": re.compile(r"(?i:cards)"), "id": re.compile(r"\b(?:id|Id|ID)\b")}

Signs = frozenset[str]
EVERY_SIGN = frozenset(_SIGNS)


class Mention(enum.IntEnum):
    """A `Mention` is what a manifest says about a file: nothing, that it builds it, or that it runs it."""

    NONE = 0
    BUILDS = 1
    RUNS = 2


class EntryPoint(msgspec.Struct, frozen=True):
    """An `EntryPoint` is a file at which a bot might start."""

    file: str
    # This is a function, since recipes are worked out only for the few files that are chosen.
    recipes: Callable[[], list[Recipe]]
    # The signs of a bot in all the code that it reaches.
    signs: Signs
    mention: Mention = Mention.NONE
    # The folder of the manifest that mentions it.
    project: str = "."
    # Other files import it, and it shows no sign of also being a program.
    library: bool = False
    # Its path without the folders that only spell a package's name.
    place: str | None = None

    @property
    def evidence(self) -> int:
        """The evidence is 1 if it reads its input, 2 if it also uses the protocol's words, or else 0."""
        if self.signs == EVERY_SIGN:
            return 2
        return 1 if "input" in self.signs else 0


class Tree:
    """A `Tree` holds a snapshot's files. Its paths are relative and normalised, and the top is "."."""

    def __init__(self, folder: Path, files: Iterable[str], bot_name: str) -> None:
        self.folder = folder
        self.bot_name = bot_name
        self.all_files = {file for file in files if (folder / file).is_file()}
        # This list leaves out hidden folders and other people's code.
        self.files = sorted(
            file
            for file in self.all_files
            if not any(part in _OTHER_PEOPLES or part[0] == "." for part in file.split("/")[:-1])
        )
        self.text = functools.cache(self._text)
        self.signs = functools.cache(self._signs)
        self._by_language = collections.defaultdict(list)
        for file in self.files:
            self._by_language[language_of(file)].append(file)

    def in_language(self, *languages: str | None) -> list[str]:
        return [file for language in languages for file in self._by_language[language]]

    def named(self, *names: str) -> list[str]:
        """Return the files with one of these names, nearest to the top first, up to a generous limit."""
        files = (file for file in self.files if posixpath.basename(file) in names)
        return sorted(files, key=lambda file: file.count("/"))[:_MAX_MANIFESTS]

    def has(self, folder: str, name: str) -> bool:
        return joined(folder, name) in self.all_files

    def nearest(self, file: str, *names: str) -> str | None:
        """Return the closest folder around `file` that holds one of `names`."""
        return next((at for at in folders_around(file) if any(self.has(at, name) for name in names)), None)

    def signs_by_folder(self, files: Iterable[str]) -> dict[str, Signs]:
        """Return, for each folder, the signs in those of `files` that lie in it at any depth."""
        signs: dict[str, Signs] = collections.defaultdict(frozenset)
        for file in files:
            for folder in folders_around(file):
                signs[folder] |= self.signs(file)
        return signs

    def _text(self, file: str) -> str:
        """Return the file's text, or only its start if it is huge, or "" if it is not there."""
        check_cancelled()
        if file not in self.all_files:
            return ""
        with (self.folder / file).open("rb") as stream:
            return as_unix_text(stream.read(MIB)).decode(errors="surrogateescape")

    def _signs(self, file: str) -> Signs:
        return signs_in(self.text(file))


def signs_in(text: str) -> Signs:
    return frozenset(name for name, sign in _SIGNS.items() if sign.search(text))


def joined(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def folder_of(file: str) -> str:
    return posixpath.dirname(file) or "."


def stem_of(file: str) -> str:
    return posixpath.splitext(posixpath.basename(file))[0]


def folders_around(file: str) -> Iterator[str]:
    """Yield the folders that hold the file, from the closest to the top."""
    while file not in (".", "/", "//"):
        file = folder_of(file)
        yield file


def within(folder: str, files: Iterable[str]) -> list[str]:
    check_cancelled()
    return [file for file in files if folder == "." or file.startswith(f"{folder}/")]


def relative(file: str, folder: str) -> str:
    return posixpath.relpath(f"/{file}", f"/{folder}")


def as_word(file: str, folder: str) -> str:
    """Return the file's path for a command that runs in `folder`, in a form that is never an option."""
    return "." if file == folder else f"./{relative(file, folder)}"


def is_test(path: str) -> bool:
    return _has_word(path, _TEST_WORDS)


def is_output(path: str) -> bool:
    return any(map(_OUTPUT_FOLDERS.fullmatch, path.split("/")[:-1]))


def is_left_over(path: str) -> bool:
    """Return whether the path is named like a test, an old copy or a build's output."""
    return is_test(path) or is_output(path) or _has_word(path, _STALE_WORDS)


def is_aside(path: str) -> bool:
    """Return whether the path's name makes it unlikely to be where the bot starts."""
    return is_left_over(path) or _has_word(path, _HELPER_WORDS)


def _has_word(path: str, words: Collection[str]) -> bool:
    return any(word.lower() in words for word in _WORD.findall(path))
