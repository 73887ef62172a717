"""Find a bot in C or C++, which is built by CMake, by Make or by the compiler alone."""

import functools
import posixpath
import re
from collections.abc import Iterator

from referee.entries.languages import language_of
from referee.entries.layouts.scripts import project_of
from referee.entries.layouts.tree import (
    EntryPoint,
    Mention,
    Tree,
    as_word,
    folders_around,
    is_left_over,
    joined,
    relative,
    stem_of,
    within,
)
from referee.entries.layouts.unknown import unknown_sources
from referee.entries.recipe import BUILT, Recipe
from referee.runtime.language_table import BY_NAME

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_HEADERS = BY_NAME["c"].other_suffixes + BY_NAME["cpp"].other_suffixes
_MAIN = re.compile(
    r"^[ \t]*+(?:(?:int|void|auto|signed|int32_t)[ \t]++)?main[ \t]*+\(|[;}] ?int main ?\(", re.MULTILINE
)
_INCLUDED_SOURCE = re.compile(r'#[ \t]*+include[ \t]*+["<]([^">\n]{1,200}\.c(?:c|pp|xx)?)[">]')
_EXECUTABLE = re.compile(r"add_executable[ \t]*+\(\s*+([\w.+-]++)([^()]*+)", re.IGNORECASE)
_MAX_HEADER_FOLDERS = 100


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    sources = tree.in_language("c", "cpp")
    mains = {file for file in sources if _MAIN.search(tree.text(file))}
    parts = [file for file in sources if file not in mains]
    headers = [file for file in tree.in_language(None) if file.lower().endswith(_HEADERS)]
    shared = tree.signs_by_folder(file for file in (*parts, *headers) if mains)
    for file in sorted(mains):
        # The outermost CMakeLists.txt takes in the others.
        cmake = [at for at in folders_around(file) if tree.has(at, "CMakeLists.txt")][-1:]
        make = [at for at in [tree.nearest(file, *_MAKEFILES)] if at and not tree.has(at, "CMakeCache.txt")]
        project = next(iter(cmake + make), project_of(tree, file))
        signs = tree.signs(file) | shared[project]
        for at in cmake:
            yield EntryPoint(file, functools.partial(_cmake, tree, file, at), signs, Mention.BUILDS, at)
        for at in make:
            yield EntryPoint(file, functools.partial(_make, file, at), signs, Mention.BUILDS, at)
        yield EntryPoint(file, functools.partial(_compile, tree, file, project, parts, headers), signs)
    # Make can also build a language that referee does not know.
    for file in unknown_sources(tree)[:1]:
        if folder := tree.nearest(file, *_MAKEFILES):
            makefile = next(joined(folder, name) for name in _MAKEFILES if tree.has(folder, name))
            yield EntryPoint(
                makefile, functools.partial(_make, makefile, folder), frozenset(), Mention.BUILDS, folder
            )


def _cmake(tree: Tree, file: str, project: str) -> list[Recipe]:
    lists = "\n".join(tree.text(other) for other in within(project, tree.named("CMakeLists.txt")))
    name = posixpath.basename(file)
    targets = [
        target for target, sources in _EXECUTABLE.findall(lists) if name in re.split(r'[\s/"]', sources)
    ]
    configure = ["cmake", "-S", ".", "-B", "cmake.built", "-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF"]
    # The build is moved afterwards, and CMake 4 refuses a project that asks for less than 3.5.
    configure += ["-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5", "-Wno-dev"]
    only = ["--target", targets[0]] if len(targets) == 1 else []
    build = [[*configure, "--no-warn-unused-cli"], ["cmake", "--build", "cmake.built", "-j", "2", *only]]
    advice = {
        "FetchContent|ExternalProject|Could not resolve host": (
            "Builds have no network. Copy what CMake would download into the bot's folder."
        )
    }
    return [Recipe([BUILT], build, project, file, project, products=[*targets, stem_of(file)], advice=advice)]


def _make(file: str, project: str) -> list[Recipe]:
    # -B, since files lose their times on the way here, and what its author built may be stale.
    return [Recipe([BUILT], [["make", "-B"]], project, file, project, products=[stem_of(file)])]


def _compile(tree: Tree, file: str, project: str, parts: list[str], headers: list[str]) -> list[Recipe]:
    parts = [part for part in within(project, parts) if not is_left_over(relative(part, project))]
    headers = [header for header in within(project, headers) if not is_left_over(relative(header, project))]
    texts = (tree.text(other) for other in (file, *parts, *headers))
    included = {posixpath.basename(name) for text in texts for name in _INCLUDED_SOURCE.findall(text)}
    parts = [part for part in parts if posixpath.basename(part) not in included]
    c, cpp = (
        sorted(as_word(part, project) for part in (file, *parts) if language_of(part) == language)
        for language in ("c", "cpp")
    )
    folders = {at for header in headers for at in folders_around(relative(header, project))}
    # Searched last, so that the bot's own time.h does not hide the system's.
    nearest = sorted(folders, key=lambda at: (at.count("/"), at))[:_MAX_HEADER_FOLDERS]
    paths = [f"-idirafter{at}" for at in nearest]
    if language_of(file) == "c":
        build = [["cc", "-O2", "-o", BUILT, *c, "-lm", "-pthread", *paths]]
    else:
        build = [["cc", "-O2", "-r", "-o", "c.built.o", *c, *paths]] if c else []
        objects = ["c.built.o"] if c else []
        build.append(["c++", "-O2", "-std=c++20", "-o", BUILT, *cpp, *objects, "-pthread", *paths])
    return [Recipe([BUILT], build, project, file, project)]
