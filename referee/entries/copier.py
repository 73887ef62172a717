"""Copy a bot's own files, within the limits on any bot, and hash each one."""

import hashlib
import os
import posixpath
from collections.abc import Collection, Mapping
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.entries.archive import FOREIGN_MARKS, is_clutter
from referee.entries.fingerprint import is_stored_as_unix_text
from referee.entries.languages import as_unix_text
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MAX_BOT_BYTES, MAX_BOT_FILES, MIB
from referee.results.location import RESULTS_FILE

_MAX_DEPTH = 64


class OverLimit(BrokenBot):
    """`OverLimit` means that a bot has too many bytes, files or folders."""


class Copier:
    """A `Copier` fills a new folder. It skips the paths in `private` and the folders named in `without`."""

    def __init__(
        self,
        folder: Path,
        private: Collection[Path],
        without: Collection[str] = (),
        stand_ins: Mapping[Path, Path] | None = None,
    ) -> None:
        """Make the folder. A file among `stand_ins` counts as the link that it is on other systems."""
        folder.mkdir()
        # By place in `folder`.
        self.digests: dict[str, str] = {}
        self._folder = folder
        self._private = private
        self._without = without
        self._stand_ins = stand_ins or {}
        self._links: list[tuple[str, str]] = []
        self._bytes = self._folders = 0

    def copy(self, path: Path, place: str) -> None:
        self._copy(path, place, path)
        # Last, because Windows needs what they lead to.
        while self._links:
            link, target = self._links.pop()
            PLATFORM.link(self._folder / link, target, self._folder)

    def _copy(self, path: Path, place: str, root: Path) -> None:
        check_cancelled()
        target = self._folder / place
        if place in self.digests:
            return
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder:
            self._folders += 1
        else:
            self._bytes += path.lstat().st_size
        files = len(self.digests) if is_folder else len(self.digests) + 1
        limits = {
            f"{MAX_BOT_BYTES // MIB} MiB": self._bytes > MAX_BOT_BYTES,
            f"{MAX_BOT_FILES:,} files": files > MAX_BOT_FILES,
            f"{MAX_BOT_FILES:,} folders": self._folders > MAX_BOT_FILES,
            f"{_MAX_DEPTH} levels of folders": place.count("/") > _MAX_DEPTH,
        }
        if passed := next((limit for limit, is_passed in limits.items() if is_passed), None):
            raise OverLimit(f"{root} is over the limit of {passed}. Remove what the bot does not need.")
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_folder:
            target.mkdir(exist_ok=True)
            for child in sorted(path.iterdir()):
                if not self._left_out(child):
                    self._copy(child, posixpath.normpath(f"{place}/{child.name}"), root)
        elif path.is_symlink() or path in self._stand_ins:
            self._copy_link(path, place, root)
        elif path.is_file():
            data = as_unix_text(path.read_bytes(), is_stored_as_unix_text(path.name))
            target.write_bytes(data)
            # Run bits are lost in zips and on Windows, so they neither matter nor make a revision.
            target.chmod(0o755)
            self.digests[place] = hashlib.sha256(data).hexdigest()

    def _copy_link(self, link: Path, place: str, root: Path) -> None:
        real = Path(os.path.realpath(self._stand_ins.get(link, link)))
        if not real.is_relative_to(root.resolve()):
            raise BrokenBot(
                f"{link} is a link to something outside the bot's folder. Replace it with a copy."
            )
        relative = PLATFORM.with_slashes(os.path.relpath(real, link.parent.resolve()))
        self._links.append((place, relative))
        self.digests[place] = f"link to {PLATFORM.true_name(relative)}"

    def _left_out(self, path: Path) -> bool:
        return (
            is_clutter(path.name)
            or path in self._private
            or path == self._folder.parent
            or path.name.startswith(RESULTS_FILE)
            or any(os.path.lexists(path / mark) for mark in FOREIGN_MARKS)
            or (path.name in self._without and path.is_dir())
        )
