"""Compute a revision's digest. It must never change, or unchanged bots would lose their stored games.

The digest covers the files, and the commands that version 1.0 chose for them. Those commands are also the
last resort for the file that they name, so that what ran then still runs. Better ways belong in layouts/.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from referee.entries.languages import is_native, shebang
from referee.entries.recipe import Recipe

_ALIASES = {".mjs": ".js", ".cjs": ".js", ".cc": ".cpp", ".cxx": ".cpp", ".bash": ".sh"}
_INTERPRETERS = {
    ".py": ["referee-python"],
    ".js": ["node"],
    ".jar": ["java", "-jar"],
    ".rb": ["ruby"],
    ".pl": ["perl"],
    ".sh": ["bash"],
}
_COMPILED = (".c", ".cpp", ".rs", ".go", ".java")
_JAVA_NOISE = re.compile(
    r'//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|' r"'(?:[^'\\\n]|\\.)'", re.DOTALL
)
_JAVA_TOKEN = re.compile(r"[{}]|\b(?:class|record|enum|interface)\s++(\w++)|\bvoid\s++main\s*+\(")


def digest(recipe: Recipe | None, file_digests: Mapping[str, str], garbled: Mapping[str, str]) -> str:
    """Return the digest. `garbled` has the names of a zip's files and folders as version 1.0 misread them."""
    command, builds = (recipe.command, recipe.build) if recipe else ([], [])
    files = sorted((_as_read(file, garbled), value) for file, value in file_digests.items())
    return hashlib.sha256(ascii([command, builds[0] if builds else [], files]).encode()).hexdigest()


def is_stored_as_unix_text(name: str) -> bool:
    """Return whether a snapshot drops the file's BOM and CRLF, even if it has no #! line."""
    return _kind(name) in {*_INTERPRETERS, *_COMPILED} - {".jar"} or name.lower().endswith((".h", ".hpp"))


def usual_file(folder: Path, files: Sequence[str], name: str) -> str | None:
    """Return the runnable file at the top that is called main, bot, index or `name`, or else the only one."""
    runnable = [
        file
        for file in files
        if "/" not in file
        and (folder / file).is_file()
        and (
            _kind(file) in (*_INTERPRETERS, *_COMPILED) or shebang(folder / file) or is_native(folder / file)
        )
    ]
    for stem in ("main", "bot", "index", name.lower(), None):
        mains = [file for file in runnable if stem in (None, Path(file).stem.lower())]
        # A program that its author compiled lies beside its source, and may be stale.
        mains = [file for file in mains if Path(file).suffix] or mains
        if len(mains) == 1:
            return mains[0]
    return None


def usual_recipe(folder: Path, main: str, files: Sequence[str], garbled: Mapping[str, str]) -> Recipe:
    kind, script, built = _kind(main), f"./{_as_read(main, garbled)}", "./bot.built"
    if kind in _INTERPRETERS and not (kind == ".sh" and shebang(folder / main)):
        return Recipe([*_INTERPRETERS[kind], script], script=main)
    if kind not in _COMPILED:
        return Recipe([*shebang(folder / main), script], script=main)
    sources = sorted(f"./{_as_read(file, garbled)}" for file in files if _kind(file) == kind)
    package = [file for file in sources if file.count("/") == 1 and not file.endswith("_test.go")]
    rust_options = ["-O", "--edition", "2021", "--crate-name", "bot", "-C", "link-arg=-s"]
    build = {
        ".c": ["cc", "-O2", "-o", built, *sources, "-lm", "-pthread"],
        ".cpp": ["c++", "-O2", "-std=c++20", "-o", built, *sources, "-pthread"],
        ".rs": ["rustc", *rust_options, "-o", built, script],
        ".go": ["go", "build", "-o", built, *package],
        ".java": ["javac", "-encoding", "UTF-8", "-d", "classes.built", *sources],
    }[kind]
    command = ["java", "-cp", "classes.built", _java_class(folder / main)] if kind == ".java" else [built]
    return Recipe(command, [build], script=main)


def _as_read(file: str, garbled: Mapping[str, str]) -> str:
    return "/".join(garbled.get(part, part) for part in file.split("/"))


def _kind(file: str) -> str:
    suffix = PurePosixPath(file).suffix.lower()
    return _ALIASES.get(suffix, suffix)


def _java_class(file: Path) -> str:
    source = _JAVA_NOISE.sub(" ", file.read_bytes().decode(errors="replace"))
    name, depth = file.stem, 0
    for token in _JAVA_TOKEN.finditer(source):
        depth += (token[0] == "{") - (token[0] == "}")
        if token[1] and depth == 0:
            name = token[1]
        elif token[0].startswith("void") and depth == 1:
            break
    package = re.search(r"\bpackage\s++([\w.]++)\s*+;", source)
    return f"{package[1]}.{name}" if package else name
