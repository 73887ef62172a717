"""Find a bot in Python: a script, a package, or a console script of pyproject.toml or setup.py."""

import collections
import functools
import itertools
import re
import sys
from collections.abc import Iterator

from referee.entries.layouts.imports import Imports
from referee.entries.layouts.scripts import project_of, working_folders
from referee.entries.layouts.tree import (
    EntryPoint,
    Mention,
    Tree,
    as_word,
    folder_of,
    folders_around,
    is_aside,
    joined,
    relative,
    stem_of,
)
from referee.entries.recipe import Recipe
from referee.runtime.language_table import OWN_PYTHON

# The three manifests spell one alike: name = "package.module:function".
_CONSOLE_SCRIPT = re.compile(r"""([\w-]++)["']?[ \t]*+=[ \t]*+["']?([\w.]++):([\w.]++)|[\w-]++""")
_IMPORTED = re.compile(
    r"^[ \t]*+(?:from|import)[ \t]++([\w.]++)(?:[ \t]++import[ \t(]++(\w++))?", re.MULTILINE
)
_MAX_CONSOLE_SCRIPTS = 50
_ROOTS = (".", "src", "lib", "python")
# Where no link can be made, this module makes itself the package whose files are at the top.
_STANDS_FOR_THE_TOP = """\
import os

__path__ = __spec__.submodule_search_locations = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]
__file__, __package__ = os.path.join(__path__[0], "__init__.py"), __name__
if os.path.exists(__file__):
    with open(__file__, "rb") as __source:
        exec(compile(__source.read(), __file__, "exec"))
"""


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    files = tree.in_language("python")
    imports = Imports(tree, files)
    for file in files:
        recipes = functools.partial(_recipes, tree, file)
        yield EntryPoint(file, recipes, imports.signs(file), library=imports.is_library(file))
    own = set(files)
    for manifest in tree.named("pyproject.toml", "setup.py", "setup.cfg"):
        project = folder_of(manifest)
        scripts = [script for script in _CONSOLE_SCRIPT.findall(tree.text(manifest)) if script[0]]
        for name, module, function in scripts[:_MAX_CONSOLE_SCRIPTS]:
            for root, ending in itertools.product(_ROOTS, (".py", "/__init__.py")):
                if (file := joined(project, f"{root}/{module.replace('.', '/')}{ending}")) in own:
                    recipes = functools.partial(_call, file, project, root, module, function)
                    # Its name is the better sign of what it is for.
                    place = joined(project, f"{name}.py")
                    yield EntryPoint(file, recipes, imports.signs(file), Mention.BUILDS, project, place=place)


def _call(file: str, project: str, root: str, module: str, function: str) -> list[Recipe]:
    code = f"import sys, {module}; sys.exit({module}.{function}())"
    return [Recipe([OWN_PYTHON, "-c", code], project=project, script=file, cwd=project, python_path=[root])]


def _recipes(tree: Tree, file: str) -> list[Recipe]:
    folder = folder_of(file)
    imported = [module for module, _ in _IMPORTED.findall(tree.text(file))]
    is_relative = any(module.startswith(".") for module in imported)
    imports_siblings = any(tree.has(folder, f"{module}.py") for module in imported if "." not in module)
    outside = (at for at in folders_around(file) if not tree.has(at, "__init__.py"))
    # The folder that holds its outermost package. None if the top is itself one, as when a package is zipped.
    root = next((at for at in outside if not (is_relative and at == folder)), None)
    as_module = is_relative or (root not in (None, folder) and not imports_siblings)
    plain = _plain(tree, file, root or ".", as_module) if root or not is_relative else []
    top_name = _name_of_top(tree)
    if plain and not top_name:
        return plain
    name = top_name or "bot_package"
    module = f"{name}.{file[:-3].replace('/', '.')}"
    path = ["package.built", "."] if imports_siblings else ["package.built"]
    recipe = functools.partial(Recipe, [OWN_PYTHON, "-P", "-m", module], script=file, python_path=path)
    as_package = [
        recipe([["ln", "-s", "..", f"package.built/{name}"]], writes={"package.built/.keep": ""}),
        recipe(writes={f"package.built/{name}.py": _STANDS_FOR_THE_TOP}, spare=True),
    ]
    # That name is a guess, and may really be an installed package's.
    return [*plain, *as_package] if root else [*as_package, *plain]


def _plain(tree: Tree, file: str, root: str, as_module: bool) -> list[Recipe]:
    folder = folder_of(file)
    project = project_of(tree, joined(root, "__init__.py") if as_module else file)
    roots = dict.fromkeys([root, *folders_around(file), joined(project, "src"), joined(folder, "src")])
    holds_code = {at for other in tree.in_language("python") for at in folders_around(other)}
    # Not a package's own folder, whose random.py or types.py would hide the standard one.
    path = [at for at in roots if at in holds_code and (at == "." or not tree.has(at, "__init__.py"))]
    recipes = []
    for cwd in working_folders(file, project):
        if as_module:
            words = ["-m", relative(file, root)[:-3].replace("/", ".")]
            if cwd not in path:
                words.insert(0, "-P")
        else:
            words = [as_word(file, cwd)]
        python_path = [relative(at, cwd) for at in path if as_module or at != folder]
        recipes.append(Recipe([OWN_PYTHON, *words], [], project, file, cwd, python_path))
    return recipes


def _name_of_top(tree: Tree) -> str | None:
    """Return the package name by which the files at the top import one another, if they use one."""
    files = tree.in_language("python")
    at_top = {stem_of(file.split("/")[0]) for file in files}
    folders = {part for file in files for part in file.split("/")[:-1]}
    inside: dict[str, set[str]] = collections.defaultdict(set)
    for file in (file for file in files if not is_aside(file)):
        for module, first_name in _IMPORTED.findall(tree.text(file)):
            package, _, rest = module.partition(".")
            if package and (rest or package not in at_top):
                inside[package].add(rest.partition(".")[0] or first_name)
    others = folders | sys.stdlib_module_names
    fitting = (name for name in inside if name not in others and inside[name] & at_top)
    return max(fitting, key=lambda name: (inside[name] <= at_top, len(inside[name] & at_top)), default=None)
