"""Find a bot in Rust, which is built by Cargo with vendored crates, or by rustc alone."""

import functools
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from referee.entries.layouts.scripts import project_of
from referee.entries.layouts.tree import (
    EntryPoint,
    Mention,
    Tree,
    as_word,
    folder_of,
    folders_around,
    joined,
    relative,
    stem_of,
)
from referee.entries.recipe import BUILT, Recipe

_MAIN = re.compile(r"\bfn\s++main\s*+\(")
_OWN_BINARY = re.compile(r"src/bin/([^/]+?)(?:/main)?\.rs")
_FOR_TESTS_ONLY = re.compile(
    r"^\[(?:target\.[^\]\n]{0,200}\.)?dev-dependencies\b.*(?>(?:\n(?!\[).*)*)", re.MULTILINE
)
_ADVICE = {
    "offline mode|--offline|no matching package|failed to (?:get|download|select a version)": (
        "Crates are not fetched. Run this beside Cargo.toml, and hand in the folders vendor and .cargo too:\n"
        "mkdir -p .cargo && cargo vendor > .cargo/config.toml"
    )
}


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    sources = tree.in_language("rust")
    mains = {file for file in sources if _MAIN.search(tree.text(file))}
    shared = tree.signs_by_folder(file for file in sources if file not in mains)
    manifest_in = functools.cache(functools.partial(_manifest, tree))
    for file in sorted(mains):
        crates = [at for at in folders_around(file) if tree.has(at, "Cargo.toml")]
        if not crates:
            project = project_of(tree, file)
            yield EntryPoint(
                file, functools.partial(_rustc, file, project), tree.signs(file) | shared[project]
            )
            continue
        manifest, signs = manifest_in(crates[0]), tree.signs(file) | shared[crates[-1]]
        if (binary := _binary(manifest, relative(file, crates[0]))) and binary.isprintable():
            is_default = _table(manifest, "package").get("default-run") == binary
            recipes = functools.partial(_cargo, tree, file, binary, crates[0], crates[-1])
            yield EntryPoint(file, recipes, signs, Mention.RUNS if is_default else Mention.BUILDS, crates[0])
        if relative(file, crates[0]) != "build.rs":
            yield EntryPoint(file, functools.partial(_rustc, file, crates[0]), signs)


def _manifest(tree: Tree, crate: str) -> dict[str, Any]:
    try:
        return tomllib.loads(tree.text(joined(crate, "Cargo.toml"))[:20_000])
    except (ValueError, RecursionError):
        # Cargo will say what is wrong with it.
        return {"package": {"name": "bot"}}


def _table(manifest: dict[str, Any], key: str) -> dict[str, Any]:
    value = manifest.get(key)
    return value if isinstance(value, dict) else {}


def _binary(manifest: dict[str, Any], path: str) -> str | None:
    """Return Cargo's name for the program that starts at `path`."""
    entries = manifest.get("bin")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and joined(".", str(entry.get("path"))) == path:
            return str(entry.get("name", stem_of(path)))
    if path == "src/main.rs":
        return str(_table(manifest, "package").get("name", "bot"))
    own = _OWN_BINARY.fullmatch(path)
    return own[1] if own else None


def _cargo(tree: Tree, file: str, binary: str, crate: str, workspace: str) -> list[Recipe]:
    build = [
        "cargo",
        "build",
        "--release",
        "--offline",
        "--quiet",
        f"--bin={binary}",
        "--target-dir=cargo.built",
    ]
    checksums = sorted(other for other in tree.all_files if other.endswith("/.cargo-checksum.json"))
    # A snapshot changes line ends and drops clutter, so the sums of a crate's files no longer hold.
    writes = {other: _without_file_sums(tree.text(other)) for other in checksums}
    settings = (
        joined(at, f".cargo/{name}") for at in folders_around(file) for name in ("config.toml", "config")
    )
    if checksums and not any("replace-with" in tree.text(other) for other in settings):
        # `cargo vendor` only prints these settings, and hidden folders often get lost.
        vendor = relative(folder_of(folder_of(checksums[0])), crate)
        build += ['--config=source.crates-io.replace-with="vendored"']
        build += [f'--config=source.vendored.directory="{vendor}"']
    for manifest in tree.named("Cargo.toml"):
        # Offline, Cargo fails for want of a crate that only tests need.
        if not checksums and _FOR_TESTS_ONLY.search(tree.text(manifest)):
            writes[manifest] = _FOR_TESTS_ONLY.sub("", tree.text(manifest))
    return [
        Recipe([BUILT], [build], workspace, file, crate, writes=writes, products=[binary], advice=_ADVICE)
    ]


def _without_file_sums(checksums: str) -> str:
    package = re.search(r'"package": ?("\w++")', checksums)
    return f'{{"files":{{}},"package":{package[1] if package else "null"}}}'


def _rustc(file: str, project: str) -> list[Recipe]:
    options = ["-O", "--edition", "2021", "--crate-name", "bot", "-C", "link-arg=-s"]
    return [
        Recipe([BUILT], [["rustc", *options, "-o", BUILT, as_word(file, project)]], project, file, project)
    ]
