"""A snapshot's files as the layouts read them, and what a layout finds there."""

import collections
import functools
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Literal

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
# What a bot's source cannot do without: the first sign, and then the others, count as evidence.
_SIGNS = (_READS_INPUT, re.compile(r"(?i:cards)"), re.compile(r"\b(?:id|Id|ID)\b"))

Signs = frozenset[int]
EVERY_SIGN = frozenset(range(len(_SIGNS)))


class EntryPoint(msgspec.Struct, frozen=True):
    """A file at which a bot might start."""

    file: str
    # Called only for the few leads that are chosen.
    recipes: Callable[[], list[Recipe]]
    # Those in the code that it reaches.
    signs: Signs
    # 1 if a manifest builds it, and 2 if one names it as the thing to run.
    declared: Literal[0, 1, 2] = 0
    # The folder of that manifest.
    project: str = "."
    # Other files import it, and it shows no sign of also being a program.
    library: bool = False
    # Its path without the folders that only spell a package's name.
    place: str | None = None

    @property
    def evidence(self) -> int:
        """1 if it reads its input, and 2 if it also knows the protocol's words."""
        return (0 in self.signs) + (self.signs == EVERY_SIGN)


class Tree:
    """Paths are relative and normal, and the top is "."."""

    def __init__(self, folder: Path, files: Iterable[str], bot_name: str) -> None:
        self.folder = folder
        self.bot_name = bot_name
        self.all_files = {file for file in files if (folder / file).is_file()}
        # Without hidden files and other people's code.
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
        """The nearest to the top, since no real project has more manifests than these."""
        files = (file for file in self.files if posixpath.basename(file) in names)
        return sorted(files, key=lambda file: file.count("/"))[:_MAX_MANIFESTS]

    def has(self, folder: str, name: str) -> bool:
        return joined(folder, name) in self.all_files

    def nearest(self, file: str, *names: str) -> str | None:
        """The closest folder around `file` that holds one of `names`."""
        return next((at for at in folders_around(file) if any(self.has(at, name) for name in names)), None)

    def signs_by_folder(self, files: Iterable[str]) -> dict[str, Signs]:
        """Of those of `files` that lie in each folder, at any depth."""
        signs: dict[str, Signs] = collections.defaultdict(frozenset)
        for file in files:
            for folder in folders_around(file):
                signs[folder] |= self.signs(file)
        return signs

    def _text(self, file: str) -> str:
        """Empty for a file that is not there. Only its start, for a huge one."""
        check_cancelled()
        if file not in self.all_files:
            return ""
        with (self.folder / file).open("rb") as stream:
            return as_unix_text(stream.read(MIB)).decode(errors="surrogateescape")

    def _signs(self, file: str) -> Signs:
        return signs_in(self.text(file))


def signs_in(text: str) -> Signs:
    return frozenset(number for number, sign in enumerate(_SIGNS) if sign.search(text))


def joined(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def folder_of(file: str) -> str:
    return posixpath.dirname(file) or "."


def stem_of(file: str) -> str:
    return posixpath.splitext(posixpath.basename(file))[0]


def folders_around(file: str) -> Iterator[str]:
    """From the closest to the top."""
    while file not in (".", "/", "//"):
        yield (file := folder_of(file))


def within(folder: str, files: Iterable[str]) -> list[str]:
    check_cancelled()
    return [file for file in files if folder == "." or file.startswith(f"{folder}/")]


def relative(file: str, folder: str) -> str:
    return posixpath.relpath(f"/{file}", f"/{folder}")


def as_word(file: str, folder: str) -> str:
    """For a command that runs in `folder`. No program takes it for an option."""
    return "." if file == folder else f"./{relative(file, folder)}"


def is_test(path: str) -> bool:
    return _has_word(path, _TEST_WORDS)


def is_output(path: str) -> bool:
    return any(map(_OUTPUT_FOLDERS.fullmatch, path.split("/")[:-1]))


def is_left_over(path: str) -> bool:
    """A test, an old copy or a build's output, going by its name: no part of the bot."""
    return is_test(path) or is_output(path) or _has_word(path, _STALE_WORDS)


def is_aside(path: str) -> bool:
    """Unlikely to be where the bot starts, going by its name."""
    return is_left_over(path) or _has_word(path, _HELPER_WORDS)


def _has_word(path: str, words: Collection[str]) -> bool:
    return any(word.lower() in words for word in _WORD.findall(path))
