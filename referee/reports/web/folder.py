"""Writes a site into a folder without touching any file that an earlier report did not write.

A manifest lists the report's own files. It gains a name before that file is written and loses it only after
the file is gone, so the next run tidies up after one that was broken off.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from referee.errors import BadInput, Option

MANIFEST = ".referee-report"
_NEXT_MANIFEST = f"{MANIFEST}.new"
_SUBFOLDERS = ("bots", "games", "static")
# Whatever an edited manifest says, nothing else is ever deleted.
_SITE_FILE = re.compile(rf"(({'|'.join(_SUBFOLDERS)})/)?[a-z0-9-]+\.(html|js|css|svg)")
_FIX: dict[Option, str] = {"out": "Choose a new or empty folder with {}."}


class ReportFolder:
    def __init__(self, path: Path) -> None:
        """Raises `BadInput` at once if `path` is somebody else's."""
        self.path = path
        self._owned: set[str] = set()
        nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
        if not nearest.is_dir():
            raise BadInput(f"{nearest} is not a folder.", _FIX)
        if (path / MANIFEST).is_file():
            names = (path / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
            self._owned = set(filter(_SITE_FILE.fullmatch, names))
        elif nearest == path and set(os.listdir(path)) - {_NEXT_MANIFEST}:
            raise BadInput(f"{path} holds files that are not from a report.", _FIX)

    def write(self, files: Mapping[str, bytes]) -> None:
        """`files` go by their path within the site."""
        self._refuse_foreign(files.keys() - self._owned)
        self.path.mkdir(parents=True, exist_ok=True)
        self._save_manifest(self._owned | files.keys())
        # All of them, first: no old log outlasts a failed write, and no write goes through a link.
        for name in self._owned:
            (self.path / name).unlink(missing_ok=True)
        for name in _SUBFOLDERS:
            (self.path / name).mkdir(exist_ok=True)
        for name, content in files.items():
            (self.path / name).write_bytes(content)
        self._owned = set(files)
        self._save_manifest(self._owned)

    def _refuse_foreign(self, new_names: Iterable[str]) -> None:
        subfolders = [self.path / name for name in _SUBFOLDERS]
        in_the_way = [path for path in subfolders if path.is_symlink() or path.is_file()]
        in_the_way += [self.path / name for name in new_names if os.path.lexists(self.path / name)]
        if in_the_way:
            raise BadInput(f"{min(in_the_way)} is in the way and is not from a report. Move it.", _FIX)

    def _save_manifest(self, names: Iterable[str]) -> None:
        draft = self.path / _NEXT_MANIFEST
        draft.unlink(missing_ok=True)
        lines = ["# referee report wrote these files, and replaces them when it runs again.", *sorted(names)]
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
        draft.replace(self.path / MANIFEST)
