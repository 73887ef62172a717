"""The submissions folder: each bot file, zip or folder in it enters under its own file name."""

import os
from collections.abc import Collection
from pathlib import Path

import msgspec

from referee.bots.archive import is_clutter
from referee.bots.faults import BrokenBot
from referee.bots.languages import is_runnable
from referee.bots.snapshot import RESULTS_FILE
from referee.bots.source import Source, checked_name, file_name

# Where `referee submit --replace` keeps earlier versions.
REPLACED = ".replaced"


class Submissions(msgspec.Struct):
    sources: list[Source] = []
    notes: list[str] = []
    refused: dict[str, str] = {}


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
            found.refused[path.name] = str(error)
        except PermissionError:
            found.refused[path.name] = "it cannot be read. Check its permissions."
    return found


def is_stray_name(name: str) -> bool:
    return name.startswith((".", "#")) or name.endswith(("~", ".bak", ".orig")) or is_clutter(name)


def _is_stray(path: Path) -> bool:
    if is_stray_name(path.name):
        return True
    if path.is_symlink() or path.is_dir():
        return False
    return not (path.is_file() and (path.suffix.lower() == ".zip" or is_runnable(path)))
