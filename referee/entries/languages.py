"""How a source file of each language is built and run."""

import codecs
import re
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import msgspec

from referee.protocol.faults import BrokenBot
from referee.runtime.toolchains import OWN_PYTHON

_BUILT = "./bot.built"
_CLASSES = "classes.built"

LANGUAGES = {
    ".py": "python",
    ".js": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".c": "c",
    ".cpp": "cpp",
    ".cc": "cpp",
    ".cxx": "cpp",
    ".rs": "rust",
    ".go": "go",
    ".java": "java",
    ".jar": "jar",
    ".rb": "ruby",
    ".pl": "perl",
    ".sh": "shell",
    ".bash": "shell",
}
_INTERPRETERS = {
    "python": [OWN_PYTHON],
    "javascript": ["node"],
    "jar": ["java", "-jar"],
    "ruby": ["ruby"],
    "perl": ["perl"],
    "shell": ["bash"],
}
_NATIVE_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class Recipe(msgspec.Struct, frozen=True):
    """Both commands run in the bot's folder."""

    command: list[str]
    build: list[str] = []
    # The folder, within the snapshot, whose manifests apply.
    project: str = "."
    # The main source file, by its place in the snapshot.
    script: str | None = None

    def describe(self) -> str:
        command = ["python" if word == OWN_PYTHON else word for word in self.command]
        return " && ".join(shlex.join(words) for words in (self.build, command) if words)


def language_of(file: str | Path) -> str | None:
    return LANGUAGES.get(PurePosixPath(file).suffix.lower())


def is_runnable(file: Path) -> bool:
    return bool(language_of(file) or shebang(file)) or _head(file).startswith(_NATIVE_MAGIC)


def shebang(file: Path) -> list[str]:
    """The words of the file's #! line without a leading `env`, or [] if it has none."""
    line = as_unix_text(file.name, _head(file)).split(b"\n")[0]
    words = line[2:].decode(errors="replace").replace("\0", "").split() if line.startswith(b"#!") else []
    if len(words) > 1 and PurePosixPath(words[0]).name == "env":
        return words[2:] if words[1] == "-S" else words[1:]
    return words


def recipe_for(folder: Path, main: str, files: Sequence[str]) -> Recipe:
    """How to run `main`. A compiled language is built together with its siblings among `files`."""
    language = language_of(main)
    script = f"./{main}"
    if language in _INTERPRETERS and not (language == "shell" and shebang(folder / main)):
        return Recipe([*_INTERPRETERS[language], script], script=main)
    sources = sorted(f"./{file}" for file in files if language_of(file) == language)
    match language:
        case "c":
            return Recipe([_BUILT], ["cc", "-O2", "-o", _BUILT, *sources, "-lm", "-pthread"])
        case "cpp":
            return Recipe([_BUILT], ["c++", "-O2", "-std=c++20", "-o", _BUILT, *sources, "-pthread"])
        case "rust":
            options = ["-O", "--edition", "2021", "--crate-name", "bot", "-C", "link-arg=-s"]
            return Recipe([_BUILT], ["rustc", *options, "-o", _BUILT, script])
        case "go":
            package = [file for file in sources if file.count("/") == 1 and not file.endswith("_test.go")]
            return Recipe([_BUILT], ["go", "build", "-o", _BUILT, *package])
        case "java":
            build = ["javac", "-encoding", "UTF-8", "-d", _CLASSES, *sources]
            return Recipe(["java", "-cp", _CLASSES, _java_main_class(folder / main)], build)
    if interpreter := shebang(folder / main):
        return Recipe([*interpreter, script])
    if _head(folder / main).startswith(_NATIVE_MAGIC):
        return Recipe([script])
    raise BrokenBot(
        f"referee cannot tell how to run {main}. Give it one of the extensions {' '.join(LANGUAGES)}, "
        "or a #! line, or put it in a folder with a bot.toml."
    )


def as_unix_text(name: str, data: bytes) -> bytes:
    """A source file as compilers and shells expect it: no UTF-16, BOM or CRLF. Other files are unchanged."""
    is_source = language_of(name) not in (None, "jar") or name.lower().endswith((".h", ".hpp"))
    if is_source and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    text = data.removeprefix(codecs.BOM_UTF8)
    if (is_source or text.startswith(b"#!")) and b"\0" not in text:
        return text.replace(b"\r\n" if b"\n" in text else b"\r", b"\n")
    return data


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(512)


_JAVA_NOISE = re.compile(
    r'//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|' r"'(?:[^'\\\n]|\\.)'", re.DOTALL
)
_JAVA_TOKEN = re.compile(r"[{}]|\b(?:class|record|enum|interface)\s++(\w++)|\bvoid\s++main\s*+\(")


def _java_main_class(file: Path) -> str:
    """The top-level class that holds `main`, which need not be named like its file."""
    source = _JAVA_NOISE.sub(" ", as_unix_text(file.name, file.read_bytes()).decode(errors="replace"))
    name, depth = file.stem, 0
    for token in _JAVA_TOKEN.finditer(source):
        depth += (token[0] == "{") - (token[0] == "}")
        if token[1] and depth == 0:
            name = token[1]
        elif token[0].startswith("void") and depth == 1:
            break
    package = re.search(r"\bpackage\s++([\w.]++)\s*+;", source)
    return f"{package[1]}.{name}" if package else name
