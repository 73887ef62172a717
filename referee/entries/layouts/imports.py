"""Work out roughly which scripts import which, from the names in their import lines."""

import collections
import re
from collections.abc import Iterable

from referee.entries.layouts.tree import Signs, Tree, folder_of, is_aside, stem_of

_IMPORT = re.compile(
    r"""^[ \t]*+from[ \t]++([\w.]++[ \t]++import[ \t]*+(?:\([\w\s,]*+|[\w ,]*+))"""
    r"""|^[ \t]*+(?:import|use)[ \t]++([\w.:, ]++)(?:[;#]|$)"""
    r"""|\b(?:from|import|require|require_relative|dofile|run_module|import_module)"""
    r"""[ (]{0,3}["']([^"'\n]*+)""",
    re.MULTILINE,
)
_ALSO_A_PROGRAM = re.compile(
    r"__name__ ?==|require\.main|import\.meta\.(?:main|url ?=)|process\.argv\[1\]|__FILE__ ?==|== ?__FILE__"
)
_PYTHON_STATEMENT = re.compile(r"^(?:(?:for|while|if|with|try)\b|[\w.]++\()", re.MULTILINE)
_EXPORTS = re.compile(r"^(?:(?:module\.)?exports?|return)\b", re.MULTILINE)
_STANDS_FOR_FOLDER = ("__init__", "index", "init")


class Imports:
    def __init__(self, tree: Tree, files: Iterable[str]) -> None:
        self._tree = tree
        self._importers: dict[str, list[str]] = collections.defaultdict(list)
        self._signs = {file: tree.signs(file) for file in files}
        for file in self._signs:
            lines = " ".join("".join(parts) for parts in _IMPORT.findall(tree.text(file)))
            for name in set(re.findall(r"[\w-]+", lines)):
                self._importers[name].append(file)
        self._spread_signs()
        self._own_importers = {
            name: [file for file in importers if not is_aside(file)][:2]
            for name, importers in self._importers.items()
            if name in self._reached
        }

    def signs(self, file: str) -> Signs:
        """Return the signs of a bot in the file and in all that it imports."""
        return self._signs[file]

    def is_library(self, file: str) -> bool:
        if stem_of(file) == "__init__":
            return True
        text, name = self._tree.text(file), stem_of(file)
        only_defines = not _PYTHON_STATEMENT.search(text) if file.endswith(".py") else _EXPORTS.search(text)
        # A helper's import alone proves nothing, since helpers also import the bot itself.
        importers = (self._importers if only_defines else self._own_importers).get(name, ())
        return any(other != file for other in importers) and not _ALSO_A_PROGRAM.search(text)

    def _spread_signs(self) -> None:
        self._reached: dict[str, Signs] = {}
        waiting = list(self._signs)
        while waiting:
            file = waiting.pop()
            signs = self._signs[file]
            names = [stem_of(file)]
            if stem_of(file) in _STANDS_FOR_FOLDER:
                names.append(stem_of(folder_of(file)))
            for name in names:
                known = self._reached.setdefault(name, frozenset())
                if not signs <= known:
                    self._reached[name] |= signs
                    for importer in self._importers.get(name, ()):
                        self._signs[importer] |= signs
                        waiting.append(importer)
