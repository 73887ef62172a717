"""The submissions folder: each bot file, zip or folder in it enters under its own file name."""

import collections
import os
from collections.abc import Collection
from pathlib import Path

import msgspec

from referee.entries.archive import is_clutter
from referee.entries.languages import is_runnable
from referee.entries.source import Source, checked_name, file_name
from referee.protocol.faults import BrokenBot
from referee.results.location import RESULTS_FILE
from referee.text import name_key, printable

# Where `referee submit --replace` keeps earlier versions.
REPLACED = ".replaced"


class Submissions(msgspec.Struct):
    sources: list[Source] = []
    notes: list[str] = []
    refused: dict[str, str] = {}

    def without_clashes(self, taken: Collection[str]) -> "Submissions":
        """Refuses each that shares its name. `taken` has the `name_key` of each of the host's bots."""
        namesakes = collections.defaultdict(list)
        for source in self.sources:
            assert source.path
            namesakes[name_key(source.name)].append(source.path.name + "/" * source.path.is_dir())
        clashes = {key: files for key, files in namesakes.items() if key in taken or len(files) > 1}
        refused = dict(self.refused)
        for key, files in clashes.items():
            for file in files:
                others = ", ".join(other for other in files if other != file)
                rival = "a bot in the config" if key in taken else printable(others)
                # A file with no extension may be called just what the host's bot is.
                refused[printable(file if "." in file or "/" in file else f"./{file}")] = (
                    f"{rival} has the same name. Rename or remove one of them."
                )
        sources = [source for source in self.sources if name_key(source.name) not in clashes]
        return Submissions(sources, self.notes, refused)


def find_submissions(folder: Path, host_paths: Collection[Path]) -> Submissions:
    found = Submissions()
    for path in sorted(folder.resolve().iterdir()):
        try:
            if path in host_paths or path.name == REPLACED or os.path.lexists(path / RESULTS_FILE):
                continue
            if _is_stray(path):
                found.notes.append(f"Skipped {folder / path.name}: it is not a bot.")
            elif path.is_symlink():
                raise BrokenBot("it is a link, which could lead to anybody's files. Replace it with a copy.")
            else:
                found.sources.append(Source(checked_name(file_name(path)), path, submitted=True))
        except BrokenBot as error:
            found.refused[printable(path.name)] = str(error)
        except PermissionError:
            found.refused[printable(path.name)] = "it cannot be read. Check its permissions."
    return found


def is_stray_name(name: str) -> bool:
    return name.startswith((".", "#")) or name.endswith(("~", ".bak", ".orig")) or is_clutter(name)


def _is_stray(path: Path) -> bool:
    if is_stray_name(path.name):
        return True
    if path.is_symlink() or path.is_dir():
        return False
    return not (path.is_file() and (path.suffix.lower() == ".zip" or is_runnable(path)))
