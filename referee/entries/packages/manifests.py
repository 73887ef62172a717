"""Take names and versions out of an entry's manifests, and ignore everything else in them."""

import itertools
import json
import os
import re
import sys
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from referee.cancelling import check_cancelled
from referee.entries.packages.terms import NOT_BY_NAME, Declared, Need
from referee.protocol.limits import MIB
from referee.text import decode_text, printable, shorten

MAX_MANIFEST_BYTES = 8 * MIB
MAX_NEEDS = 500
_MAX_LINES = 10 * MAX_NEEDS
_MAX_LINE = 1000
# Whatever shape a stranger's manifest has, it ends in one of these at worst.
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
# Before Python 3.11.5, (?:...)*+ keeps a part of a repeat that failed. So it is written (?>(?:...)*).
_SCRIPT_BLOCK = re.compile(r"^# /// script[ \t]*\n((?>(?:#(?! ///).*+\n)*))# ///", re.MULTILINE)
_PLAIN = re.compile(r"[\w.,<>=!~*+\[\]-]*", re.ASCII)
# `pip freeze` lists these beside PyTorch. Whatever does need them still brings them.
_GPU_LIBRARY = re.compile(r"nvidia-.+|triton")
# With no build to run, these of the devDependencies are of no use.
_DEVELOPMENT_TOOLS = re.compile(r"lint|prettier|biome|jest|mocha|chai$|vitest|nodemon|husky|^@types/")
_NPM_NAME = re.compile(r"(?:@[A-Za-z0-9][\w.~-]*/[\w~-]|[A-Za-z0-9])[\w.~-]*", re.ASCII)
# npm takes a name or a version with such an ending for a file.
_NPM_FILE = re.compile(r"[.](?:tgz|tar.gz|tar)$", re.IGNORECASE)


def python_needs(top: Path, folders: list[Path], script: Path | None, markers: dict[str, str]) -> Declared:
    """Return the packages that the script lists, and those of the first of `folders` that lists any.

    `markers` describes the interpreter.
    """
    declared = Declared()
    lines = _read(script, top, _script_block, declared) if script else []
    for folder in folders:
        found = [
            line
            for file in sorted(folder.iterdir())
            if (reader := _PYTHON_READERS.get(file.name.lower()))
            for line in _read(file, top, reader, declared)
        ]
        if found:
            lines += itertools.islice(_with_included(found, folder, top, declared), _MAX_LINES + 1)
            locks = (_read(folder / name, top, _python_lock, declared) for name in ("uv.lock", "poetry.lock"))
            declared.locked = [pin for pins in locks for pin in pins]
            break
    for line in dict.fromkeys(lines[:_MAX_LINES]):
        check_cancelled()
        _add_requirement(line, markers, declared)
    return _too_many() if len(lines) > _MAX_LINES or len(declared.needs) > MAX_NEEDS else declared


def node_needs(top: Path, project: Path, builds: bool) -> Declared:
    """Return the packages that the project's package.json lists, except those that it brings along."""
    declared = Declared()

    def read(text: str) -> list[Need]:
        manifest = json.loads(text)
        tools = manifest.get("devDependencies") or {}
        tools = {name: spec for name, spec in tools.items() if builds or not _DEVELOPMENT_TOOLS.search(name)}
        needs = npm_dependencies(manifest | {"dependencies": tools | (manifest.get("dependencies") or {})})
        vendored = project / "node_modules"
        declared.refused |= {
            name: why for name, why in needs.refused.items() if not os.path.isdir(vendored / name)
        }
        return [need for need in needs.needs if not os.path.isdir(vendored / (need.alias or need.name))]

    declared.needs = _read(project / "package.json", top, read, declared)
    declared.locked = _read(project / "package-lock.json", top, _npm_lock, declared)
    return _too_many() if len(declared.needs) + len(declared.refused) > MAX_NEEDS else declared


def npm_dependencies(manifest: dict[str, Any]) -> Declared:
    """Return the dependencies in a package.json, whether it is the entry's own or from the registry."""
    about_peers = manifest.get("peerDependenciesMeta") or {}
    peers = manifest.get("peerDependencies") or {}
    peers = {name: spec for name, spec in peers.items() if not about_peers.get(name, {}).get("optional")}
    optional = manifest.get("optionalDependencies") or {}
    listed = peers | (manifest.get("dependencies") or {}) | optional
    declared = Declared()
    for alias, spec in itertools.islice(listed.items(), _MAX_LINES):
        check_cancelled()
        aliased = re.fullmatch(r"npm:(@?[^@]+)@?(.*)", spec)
        name, versions = aliased.groups() if aliased else (alias, spec)
        if _is_npm_name(alias) and _is_npm_name(name) and _is_npm_range(versions := versions.strip() or "*"):
            declared.needs.append(Need(name, versions, "" if alias == name else alias, alias in optional))
        elif alias not in optional:
            declared.refused[alias if _is_npm_name(alias) else "a dependency"] = NOT_BY_NAME
    return declared


def _is_npm_name(name: str) -> bool:
    return len(name) <= 214 and bool(_NPM_NAME.fullmatch(name)) and not _NPM_FILE.search(name)


def _is_npm_range(versions: str) -> bool:
    """Return whether `versions` is a range of versions, or a tag such as latest."""
    import nodesemver

    if not re.fullmatch(r"[\w .^~<>=|*+-]{1,200}", versions, re.ASCII) or _NPM_FILE.search(versions):
        return False
    is_tag = re.fullmatch(r"[A-Za-z][\w-]*", versions)
    return bool(is_tag or (not versions.startswith(".") and nodesemver.valid_range(versions, True)))


def _too_many() -> Declared:
    return Declared(refused={"its list of packages": f"it has over {MAX_NEEDS}. List only what the bot uses"})


def _read(file: Path, top: Path, reader: Callable[[str], list[Any]], declared: Declared) -> list[Any]:
    if not (os.path.isfile(file) and file.resolve().is_relative_to(top.resolve())):
        return []
    try:
        if file.stat().st_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"it is over {MAX_MANIFEST_BYTES // MIB} MiB")
        # `pip freeze >` in Windows PowerShell writes UTF-16, and a comment may be in any encoding.
        text, _ = decode_text(file.read_bytes(), errors="replace")
        return reader("\n".join(text.splitlines()) + "\n")
    except _MALFORMED as error:
        why = shorten(printable(str(error)), 100) if isinstance(error, ValueError) else "its shape is wrong"
        declared.refused[f"what {printable(file.name)} lists"] = f"that file cannot be read ({why})"
        return []


def _requirement_lines(text: str) -> list[str]:
    lines = (
        re.split(r"(?:^|\s)(?:#|--hash)", line)[0].strip() for line in text.replace("\\\n", " ").split("\n")
    )
    return [line for line in lines if line]


def _with_included(lines: list[str], folder: Path, top: Path, declared: Declared) -> Iterator[str]:
    waiting = [(line, folder) for line in reversed(lines)]
    seen: set[str] = set()
    while waiting:
        check_cancelled()
        line, base = waiting.pop()
        if not (included := re.fullmatch(r"(?:-r|--requirement)[\s=]*([\w. /\\-]{1,200})", line)):
            yield line
        elif (name := os.path.realpath(base / included[1].replace("\\", "/"))) not in seen:
            seen.add(name)
            more = _read(Path(name), top, _requirement_lines, declared)
            waiting += [(each, Path(name).parent) for each in reversed(more)]
            if not more and not (Path(name).is_relative_to(top.resolve()) and os.path.isfile(name)):
                declared.refused[f"what {included[1]} lists"] = "that is not among the bot's files"


def _script_block(text: str) -> list[str]:
    block = _SCRIPT_BLOCK.search(text)
    settings = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])) if block else {}
    return [line.strip() for line in settings.get("dependencies", [])]


def _pyproject(text: str) -> list[str]:
    settings = tomllib.loads(text)
    poetry = settings.get("tool", {}).get("poetry", {}).get("dependencies", {})
    return [line.strip() for line in settings.get("project", {}).get("dependencies", [])] or _tabled(poetry)


def _tabled(table: dict[str, Any]) -> list[str]:
    """Return a table of Poetry's or Pipenv's as the lines of a requirements.txt."""
    lines = []
    for name, value in table.items():
        version = value if isinstance(value, str) else "*"
        details = value if isinstance(value, dict) else {"version": version}
        if name == "python" or details.get("optional"):
            continue
        versions = ",".join(filter(None, map(_as_specifier, details.get("version", "*").split(","))))
        is_elsewhere = details.keys() & {"git", "path", "url", "file"}
        line = f"{name}[{','.join(details.get('extras', []))}]{versions}"
        line += f"; {details['markers']}" if "markers" in details else ""
        lines.append(f"{name} @ file:///" if is_elsewhere else line)
    return lines


def _as_specifier(text: str) -> str:
    text = text.strip()
    if not (match := re.fullmatch(r"([\^~])\s*((\d+(?>(?:\.\d+)*)).*)", text)):
        if text == "*":
            return ""
        return f"=={text}" if text[:1].isdigit() else text
    numbers = match[3].split(".")
    nonzero = next((count for count, number in enumerate(numbers, 1) if int(number)), len(numbers))
    return f">={match[2]},=={'.'.join(numbers[: nonzero if match[1] == '^' else 2])}.*"


_PYTHON_READERS: dict[str, Callable[[str], list[str]]] = {
    "requirements.txt": _requirement_lines,
    "pyproject.toml": _pyproject,
    "pipfile": lambda text: _tabled(tomllib.loads(text).get("packages", {})),
}


def _python_lock(text: str) -> list[str]:
    pins = (f"{each['name']}=={each.get('version')}" for each in tomllib.loads(text).get("package", []))
    return [pin for pin in pins if re.fullmatch(r"\w[\w.-]*==\d[\w.!+]*", pin, re.ASCII)]


def _npm_lock(text: str) -> list[str]:
    """Return the pins in a package-lock.json, outermost first.

    They are not checked here, since a pin is used only if it fits a checked name and range.
    """
    packages = json.loads(text).get("packages", {})
    pins = []
    for place in sorted(filter(None, packages), key=lambda place: place.count("node_modules/")):
        name, version = packages[place].get("name"), packages[place].get("version", "")
        if re.fullmatch(r"\d+\.\d+\.\d+[\w.-]{0,99}", version, re.ASCII) and not _NPM_FILE.search(version):
            pins.append(f"{name or place.rpartition('node_modules/')[2]}@{version}")
    return pins


def _add_requirement(line: str, markers: dict[str, str], declared: Declared) -> None:
    if line.startswith("-") or line == ".":
        if re.fullmatch(r"(?:-e|--editable)[\s=]*[^.\s].*", line):
            declared.refused["an editable requirement"] = NOT_BY_NAME
        return
    try:
        if len(line) > _MAX_LINE:
            raise ValueError
        requirement = Requirement(line)
        if requirement.marker and not requirement.marker.evaluate(markers):
            return
    except _MALFORMED:
        # A URL may hold its author's password.
        if "/" in line or "\\" in line:
            declared.refused["a requirement"] = NOT_BY_NAME
        else:
            shown = shorten(printable(line), 60)
            declared.refused[f"'{shown}'"] = "that is not a name with versions, such as numpy or numpy==2.1.0"
        return
    name = canonicalize_name(requirement.name)
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    versions = f"{extras}{requirement.specifier}"
    is_file = any(word.endswith((".whl", ".zip", ".gz")) for word in (name + versions, requirement.name))
    if requirement.url or is_file or not _PLAIN.fullmatch(versions):
        declared.refused[name] = NOT_BY_NAME
    # People list `random` or `json`, and strangers own those names on PyPI.
    elif name not in sys.stdlib_module_names and not _GPU_LIBRARY.fullmatch(name):
        declared.needs.append(Need(name, versions))
