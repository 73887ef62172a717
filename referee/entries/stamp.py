"""Tell cheaply whether an entry's files have been touched."""

import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from referee.entries.source import Source
from referee.protocol.limits import MAX_BOT_FILES


def stamp(source: Source) -> str:
    """Return a text that changes with the files' names, sizes and times, or "" if those cannot be read."""
    paths = itertools.chain.from_iterable(map(_walk, sorted(source.own_paths())))
    try:
        states = [(str(path), _state(path)) for path in itertools.islice(paths, MAX_BOT_FILES + 1)]
    except OSError:
        return ""
    if len(states) > MAX_BOT_FILES:
        return ""
    return hashlib.sha256(ascii([source.model or source.command, sorted(states)]).encode()).hexdigest()[:32]


def _walk(root: Path) -> Iterator[Path]:
    yield root
    for parent, folders, files in os.walk(root):
        yield from (Path(parent, name) for name in (*folders, *files))


def _state(path: Path) -> tuple[int, int, int]:
    details = path.lstat()
    # Unlike the time of modification, the last of these cannot be set back.
    return details.st_size, details.st_mtime_ns, details.st_ctime_ns
