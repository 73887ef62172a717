"""Write a site into a folder without touching any file that an earlier report did not write.

A manifest lists the report's own files. It gains a name before that file is written and loses it only after
the file is gone, so the next run tidies up after one that was broken off.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from referee.errors import BadInput, Option
from referee.platform import PLATFORM

MANIFEST = ".referee-report"
# Whatever an edited manifest says, nothing else is ever deleted.
_SITE_FILE = r"((bots|games|static)/)?[a-z0-9-]+\.(html|js|css|svg)"


class ReportFolder:
    _manifest = MANIFEST
    _own_file = re.compile(_SITE_FILE)
    _kind = "a report"
    _mode = 0o777

    def __init__(self, path: Path) -> None:
        """Raise `BadInput` at once if `path` holds files that are not a report's."""
        self.path = path
        self._draft = path / f"{self._manifest}.new"
        self._owned: set[str] = set()
        nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
        if not nearest.is_dir():
            raise self._refusal(f"{nearest} is not a folder.")
        if (path / self._manifest).is_file():
            names = (path / self._manifest).read_text(encoding="utf-8", errors="replace").splitlines()
            self._owned = set(filter(self._own_file.fullmatch, names))
        elif nearest == path and set(os.listdir(path)) - {self._draft.name}:
            raise self._refusal(f"{path} holds files that are not from {self._kind}.")

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace the earlier site with `files`, which go by their path within the site."""
        old_folders, folders = self._folders_of(self._owned), self._folders_of(files)
        in_the_way = [path for path in old_folders | folders if path.is_symlink() or path.is_file()]
        in_the_way += filter(os.path.lexists, (self.path / name for name in files.keys() - self._owned))
        if in_the_way:
            raise self._refusal(f"{min(in_the_way)} is in the way and is not from {self._kind}. Move it.")
        self.path.mkdir(self._mode, parents=True, exist_ok=True)
        self._save_manifest(self._owned | files.keys())
        # Delete them all first, so that no old log outlasts a failed write and no write follows a link.
        for name in self._owned:
            (self.path / name).unlink(missing_ok=True)
        for folder in sorted(old_folders - folders, reverse=True):
            # One that holds the user's own files stays.
            with contextlib.suppress(OSError):
                folder.rmdir()
        for folder in sorted(folders):
            folder.mkdir(exist_ok=True)
        for name, content in files.items():
            (self.path / name).write_bytes(content)
        self._owned = set(files)
        self._save_manifest(self._owned)

    def _folders_of(self, names: Iterable[str]) -> set[Path]:
        folders = {parent for name in names for parent in PurePosixPath(name).parents[:-1]}
        return {self.path / folder for folder in folders}

    def _refusal(self, problem: str) -> BadInput:
        fix: dict[Option, str] = {"out": "Choose a new or empty folder with {}."}
        return BadInput(problem, fix)

    def _save_manifest(self, names: Iterable[str]) -> None:
        self._draft.unlink(missing_ok=True)
        lines = ["# referee report wrote these files, and replaces them when it runs again.", *sorted(names)]
        self._draft.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
        PLATFORM.move(self._draft, self.path / self._manifest)


class FeedbackFolder(ReportFolder):
    """A `FeedbackFolder` holds a site for each entrant, and is closed to the machine's other users."""

    _manifest = ".referee-feedback"
    _own_file = re.compile(rf"(?!\.)[^/\\:\0]+/{_SITE_FILE}")
    _kind = "earlier feedback"
    _mode = 0o700

    def __init__(self, path: Path, public: Path) -> None:
        """Raise `BadInput` if `path` is inside a report, or inside `public`, where one may be written."""
        whole = Path(os.path.realpath(path))
        for place in (whole, *whole.parents):
            if place == Path(os.path.realpath(public)) or os.path.isfile(place / MANIFEST):
                raise self._refusal(
                    f"private feedback in {path} would be published with the report in {place}."
                )
        super().__init__(path)

    def _refusal(self, problem: str) -> BadInput:
        return BadInput(f"{problem} Choose a new or empty folder for the feedback.")
