"""Read the submissions folder, where each file, archive or folder enters under its own name."""

import collections
import contextlib
import itertools
import os
from collections.abc import Collection
from pathlib import Path

import msgspec

from referee.entries.archive import is_archive, is_clutter
from referee.entries.languages import is_runnable
from referee.entries.model_bot import is_prompt_name
from referee.entries.source import Source, checked_name, file_name
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.results.location import RESULTS_FILE
from referee.text import name_key, printable

# Where earlier versions are kept.
REPLACED = ".replaced"
# Says whose each imported entry is.
IMPORTED = ".imported.json"
# Starts the name of a folder in which an entry is made ready, so that a tournament never sees half a bot.
INCOMING = ".incoming-"


class Submissions(msgspec.Struct):
    sources: list[Source] = []
    notes: list[str] = []
    refused: dict[str, str] = {}

    def without_clashes(self, taken: Collection[str]) -> "Submissions":
        """Refuse each submission that shares its name.

        `taken` has the `name_key` of each of the host's bots.
        """
        namesakes = collections.defaultdict(list)
        for source in self.sources:
            assert source.path
            file = f"{source.path.name}/" if source.path.is_dir() else source.path.name
            namesakes[name_key(source.name)].append(file)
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


def find_submissions(folder: Path, host_paths: Collection[Path], takes_prompts: bool) -> Submissions:
    found = Submissions()
    # By name, because Windows would sort paths without regard to case.
    for path in sorted(folder.resolve().iterdir(), key=lambda path: PLATFORM.true_name(path.name)):
        try:
            if (
                path in host_paths
                or path.name in (REPLACED, IMPORTED)
                or os.path.lexists(path / RESULTS_FILE)
            ):
                continue
            if _is_stray(path, takes_prompts):
                found.notes.append(f"Skipped {folder / path.name}: it is not a bot.")
            elif path.is_symlink():
                raise BrokenBot("it is a link, which could lead to anybody's files. Replace it with a copy.")
            else:
                found.sources.append(Source(checked_name(file_name(path)), path, submitted=True))
        except BrokenBot as error:
            found.refused[printable(path.name)] = str(error)
        except PermissionError:
            found.refused[printable(path.name)] = "it cannot be read. Check its permissions."
    preferred = {name_key(source.name) for source in found.sources if not _is_raw(source)}
    for source in [s for s in found.sources if _is_raw(s) and name_key(s.name) in preferred]:
        assert source.path
        found.sources.remove(source)
        found.notes.append(f"Skipped {folder / source.path.name}: another file or folder has its name.")
    return found


def _is_raw(source: Source) -> bool:
    """Tell whether it is of a kind that hosts unpack or convert by hand, and leave beside the result."""
    assert source.path
    suffix = source.path.suffix.lower()
    is_raw_kind = suffix in (".ipynb", ".ts") or (is_archive(source.path) and suffix != ".zip")
    return is_raw_kind and source.path.is_file()


def entry_paths(folder: Path) -> dict[str, list[Path]]:
    """Return the paths that bear each name, by its `name_key`, whether or not they could play."""
    paths: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        is_entry = not (os.path.isfile(path) and os.access(path, os.R_OK) and _is_stray(path))
        paths.setdefault(name_key(file_name(path) if is_entry else path.name), []).append(path)
    return paths


def locked(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Keep out others who would change the folder."""
    return PLATFORM.locked(folder, wait=True)


def set_aside(entry: Path) -> Path:
    """Move a submission to where earlier versions are kept, and return its place there."""
    places = (entry.parent / REPLACED / str(number) / entry.name for number in itertools.count(1))
    kept = next(place for place in places if not os.path.lexists(place))
    kept.parent.mkdir(parents=True, exist_ok=True)
    PLATFORM.move(entry, kept)
    return kept


def is_stray_name(name: str) -> bool:
    return name.startswith((".", "#")) or name.endswith(("~", ".bak", ".orig")) or is_clutter(name)


def _is_stray(path: Path, takes_prompts: bool = True) -> bool:
    if is_stray_name(path.name):
        return True
    if path.is_symlink() or path.is_dir():
        return False
    if takes_prompts and is_prompt_name(path.name):
        return not path.is_file()
    return not (path.is_file() and (is_archive(path) or is_runnable(path)))
