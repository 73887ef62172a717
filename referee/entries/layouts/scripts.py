"""Find a bot that needs no build: a script, a file with a #! line, a jar or a native program."""

import functools
import posixpath
from collections.abc import Iterator

from referee.cancelling import check_cancelled
from referee.entries.languages import interpreter, is_program, shebang
from referee.entries.layouts.imports import Imports
from referee.entries.layouts.tree import EntryPoint, Tree, as_word, folder_of, folders_around
from referee.entries.recipe import Recipe
from referee.runtime.language_table import LANGUAGES

_MANIFESTS = (
    "requirements.txt",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "package.json",
    "Gemfile",
)
# A jar is no text, so it is treated like a native program.
_SCRIPTS = [language for language in LANGUAGES if language.layout == "scripts" and language.name != "jar"]
_MODULE_SUFFIXES = tuple(suffix for language in _SCRIPTS for suffix in language.other_suffixes)
_SOURCE_FOLDERS = ("src", "source", "bin", "lib")
# Native, but not programs.
_OBJECTS = (".o", ".so", ".dylib", ".node", ".class")


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    files = tree.in_language(*(language.name for language in _SCRIPTS))
    programs = [
        file for file in tree.in_language("jar") if not {"lib", "libs", "wrapper"} & {*file.split("/")}
    ]
    for file in tree.in_language(None):
        check_cancelled()
        if shebang(tree.folder / file):
            files.append(file)
        elif is_program(tree.folder / file) and not file.endswith(_OBJECTS) and ".so." not in file:
            programs.append(file)
    imports = Imports(tree, [*files, *(file for file in tree.files if file.endswith(_MODULE_SUFFIXES))])
    for file in files:
        recipes = functools.partial(script_recipes, tree, file)
        yield EntryPoint(file, recipes, imports.signs(file), library=imports.is_library(file))
    for file in programs:
        yield EntryPoint(file, functools.partial(script_recipes, tree, file), frozenset())


def script_recipes(tree: Tree, file: str) -> list[Recipe]:
    words, project = interpreter(tree.folder / file), project_of(tree, file)
    return [
        Recipe([*words, as_word(file, cwd)], project=project, script=file, cwd=cwd)
        for cwd in working_folders(file, project)
    ]


def project_of(tree: Tree, file: str) -> str:
    """Return the closest folder that has a manifest, or else the file's own folder without any src/."""
    plain = (at for at in folders_around(file) if posixpath.basename(at) not in _SOURCE_FOLDERS)
    return tree.nearest(file, *_MANIFESTS) or next(plain)


def working_folders(file: str, project: str) -> list[str]:
    """Return the folders from which its author may have run it, which decide what relative paths mean."""
    return list(dict.fromkeys([project, folder_of(file), "."]))
