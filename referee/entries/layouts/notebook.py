"""Run a Jupyter notebook as the script that its code cells make."""

import functools
import re
from collections.abc import Iterator

from referee.cancelling import check_cancelled
from referee.entries.layouts.scripts import project_of
from referee.entries.layouts.tree import EntryPoint, Tree, as_word, folder_of, joined, signs_in, stem_of
from referee.entries.notebook_cells import UnreadableNotebook, code_cells
from referee.entries.recipe import Recipe
from referee.protocol.faults import BrokenBot
from referee.runtime.language_table import OWN_PYTHON
from referee.text import printable

_LINE_MAGIC = re.compile(r"^([ \t]*+)(?:%[a-z]++(?=\s|$)|!(?!=)).*", re.MULTILINE)
_WRITES_FILE = re.compile(r"%%(?:writefile|file) ++(-a ++)?(?:\./)?(\w[\w.-]*+) *+$")
# The cell below one of these is still Python.
_WRAPPING_MAGICS = ("%%time", "%%capture", "%%prun")


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    beside = tree.signs_by_folder(tree.in_language("python") if tree.in_language("notebook") else ())
    for file in tree.in_language("notebook"):
        check_cancelled()
        try:
            scripts = _scripts(tree, file)
        except BrokenBot:
            scripts = {}
        signs = signs_in("\n".join(scripts.values()))
        # What lies beside it may know the protocol, but the notebook itself must read its input.
        yield EntryPoint(
            file, functools.partial(_recipes, tree, file), signs | (beside[folder_of(file)] - {"input"})
        )


def _recipes(tree: Tree, file: str) -> list[Recipe]:
    scripts, folder = _scripts(tree, file), folder_of(file)
    main = max(scripts, key=lambda name: ("input" in signs_in(scripts[name]), stem_of(name) == "main"))
    command = [OWN_PYTHON, as_word(main, folder)]
    return [Recipe(command, project=project_of(tree, file), script=file, cwd=folder, writes=scripts)]


def _scripts(tree: Tree, file: str) -> dict[str, str]:
    """Return the notebook's own script and those that its cells write out, by their paths."""
    try:
        cells = code_cells((tree.folder / file).read_bytes())
    except UnreadableNotebook as error:
        problem = f"{file} is not a readable notebook ({error}). Save it again, or export it as a .py file."
        raise BrokenBot(printable(problem)) from None
    own = joined(folder_of(file), "notebook.built.py")
    scripts: dict[str, list[str]] = {own: []}
    for cell in cells:
        code = cell.replace("\r\n", "\n").lstrip("\n")
        first_line, _, rest = code.partition("\n")
        if written := _WRITES_FILE.match(first_line):
            name = joined(folder_of(file), written[2])
            if not written[1]:
                scripts.pop(name, None)
            scripts.setdefault(name, []).append(rest)
        elif first_line.startswith(_WRAPPING_MAGICS) or not first_line.startswith("%%"):
            scripts[own].append(_LINE_MAGIC.sub(r"\1pass", rest if first_line.startswith("%%") else code))
    return {name: "\n".join(parts) + "\n" for name, parts in scripts.items()}
