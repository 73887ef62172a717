"""Find a bot in Go, as loose files or as a module that may have cmd/ and vendor/."""

import collections
import functools
import re
from collections.abc import Iterator

from referee.entries.layouts.tree import (
    EntryPoint,
    Mention,
    Tree,
    as_word,
    folder_of,
    joined,
    relative,
    within,
)
from referee.entries.recipe import BUILT, Recipe

_MAIN_PACKAGE = re.compile(r"^package main\b", re.MULTILINE)
_MAIN = re.compile(r"^func main\(\)", re.MULTILINE)
_NOT_BUILT_HERE = re.compile(r"^//(?:go:build| \+build) (?:ignore|tools|windows|js|wasm)\b", re.MULTILINE)
_RELATIVE_IMPORT = re.compile(r'^(?:import)?[ \t(]*+(?:[\w.]++ )?"\.\.?/', re.MULTILINE)
_VERSIONS = re.compile(r"^(?:go|toolchain|godebug|tool) [^(\n]*+$", re.MULTILINE)
_AS_INSTALLED = r"go mod edit -go=$(go env GOVERSION | grep -Eo '1\.[0-9]+' | head -n 1)"
_ADVICE = {
    "GOPROXY=off|missing go.sum|no required module|cannot find (?:module|package)|inconsistent vendoring": (
        "Go modules are not fetched. Run this beside go.mod, and hand in the folder vendor too:\n"
        "go mod vendor"
    )
}


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    sources = [file for file in tree.in_language("go") if not file.endswith(("_test.go", "_windows.go"))]
    sources = [file for file in sources if not _NOT_BUILT_HERE.search(tree.text(file))]
    mains = collections.defaultdict(list)
    for file in sources:
        if _MAIN_PACKAGE.search(tree.text(file)) and _MAIN.search(tree.text(file)):
            mains[folder_of(file)].append(file)
    starts = {file for files in mains.values() for file in files}
    parts = [file for file in sources if file not in starts]
    shared = tree.signs_by_folder(parts)
    for file in sorted(starts):
        module = tree.nearest(file, "go.mod")
        project = module or re.sub(r"(^|/)(cmd|src)(/.*)?$", "", folder_of(file)) or "."
        recipes = functools.partial(_recipes, tree, file, project, parts, len(mains[folder_of(file)]) > 1)
        mention = Mention.BUILDS if module else Mention.NONE
        yield EntryPoint(file, recipes, tree.signs(file) | shared[project], mention, project)


def _recipes(tree: Tree, file: str, project: str, parts: list[str], shares_folder: bool) -> list[Recipe]:
    recipe = functools.partial(Recipe, [BUILT], project=project, script=file, cwd=project, advice=_ADVICE)
    folder, manifest = folder_of(file), joined(project, "go.mod")
    build = ["go", "build", "-o", BUILT]
    builds = [[*build, as_word(folder, project)]]
    if shares_folder:
        # The other main functions may be for other systems, or other programs.
        files = [file, *(part for part in parts if folder_of(part) == folder)]
        builds = [[*build, *(as_word(other, project) for other in files)]]
    if manifest in tree.all_files:
        # An older Go refuses a go.mod that names a newer one, though it can usually build the code.
        as_installed = [["sh", "-c", _AS_INSTALLED], *builds]
        unversioned = {manifest: _VERSIONS.sub("", tree.text(manifest))}
        return [recipe(builds), recipe(as_installed, writes=unversioned, spare=True)]
    before_modules = ["sh", "-c", 'GO111MODULE=off GOPATH="$PWD/$0" exec "$@"']
    if _RELATIVE_IMPORT.search(tree.text(file)):
        # Go allows these only outside its GOPATH.
        return [recipe([[*before_modules, "none.built", *builds[0]]])]
    recipes = [recipe([["go", "mod", "init", _module_name(tree, file, project, parts)], *builds])]
    if within(joined(project, "src"), parts):
        recipes.append(recipe([[*before_modules, ".", *builds[0]]]))
    return recipes


def _module_name(tree: Tree, file: str, project: str, parts: list[str]) -> str:
    """Return the name of a module that was handed in without its go.mod, as its own imports spell it."""
    packages = {relative(folder_of(part), project) for part in within(project, parts)}
    for path in re.findall(r'"(\w[\w./-]{0,200})"', tree.text(file)):
        for slash in re.finditer("/", path):
            if path[slash.end() :] in packages:
                return str(path[: slash.start()])
    return "bot"
