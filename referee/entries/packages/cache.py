"""Keep packages in a cache, where each is unpacked once and linked into every set that has it."""

import contextlib
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from referee.cancelling import check_cancelled
from referee.entries.cache import CACHE_DAYS, cache_folder
from referee.platform import PLATFORM


class Plan(msgspec.Struct):
    """A `Plan` says how to lay out a set of packages."""

    pins: list[str] = []
    # Each pair is a place within the set, and the name in the cache of the package that goes there.
    places: list[tuple[str, str]] = []
    # Symbolic links to make, by place.
    links: dict[str, str] = {}


class PackageCache:
    def __init__(self, fallback: Path) -> None:
        """Open the cache. If it cannot be written, use `fallback`, which costs only time."""
        self.folder = cache_folder() / "packages"
        try:
            self.folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.folder.mkdir(exist_ok=True)
            # Whatever lies untouched in the cache is dropped in the end.
            self.folder.touch()
        except OSError:
            self.folder = fallback / "packages"
            self.folder.mkdir(exist_ok=True)

    def place(self, *key: object) -> Path:
        """Return where the thing with this key is or would be kept. Asking counts as using it."""
        place = self.folder / hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
        with contextlib.suppress(FileNotFoundError):
            os.utime(place)
        return place

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder, prefix="new-", ignore_cleanup_errors=True) as name:
            yield Path(name)

    @contextlib.contextmanager
    def locked(self, *key: object) -> Iterator[None]:
        """Hold a lock on `key`, so that only one worker fetches what several want."""
        with contextlib.ExitStack() as held:
            while True:
                with contextlib.suppress(BlockingIOError):
                    held.enter_context(PLATFORM.locked(self.place("lock", key), wait=False))
                    break
                check_cancelled()
                time.sleep(0.05)
            yield

    def keep(self, draft: Path, place: Path) -> None:
        """Rename `draft` into place, so that nobody sees half of it. Another worker may have been quicker."""
        try:
            draft.touch()
            PLATFORM.move(draft, place)
        except OSError:
            if not place.is_dir():
                raise

    def assemble(self, plan: Plan) -> Path:
        place = self.place("set", plan.places)
        if not place.is_dir():
            with self.scratch() as scratch:
                for inside, package in plan.places:
                    link_tree(self.folder / package, scratch / "set" / inside)
                for inside, target in plan.links.items():
                    (scratch / "set" / inside).parent.mkdir(parents=True, exist_ok=True)
                    PLATFORM.link_script(scratch / "set" / inside, target)
                self.keep(scratch / "set", place)
        return place

    def prune(self) -> None:
        for entry in self.folder.iterdir():
            check_cancelled()
            with contextlib.suppress(OSError):
                if entry.stat().st_mtime < time.time() - CACHE_DAYS * 86400:
                    # It is moved away first, so that no worker uses a half-deleted package.
                    with self.scratch() as scratch:
                        entry.rename(scratch / "old")


def link_tree(source: Path, target: Path) -> None:
    """Link the plain files of `source` into `target`, read-only. A file that is already there stays."""
    for parent, _, names in os.walk(source):
        check_cancelled()
        folder = target / os.path.relpath(parent, source)
        with contextlib.suppress(FileExistsError, NotADirectoryError):
            folder.mkdir(parents=True, exist_ok=True)
            for file in (Path(parent, name) for name in names if not os.path.lexists(folder / name)):
                if not file.is_symlink():
                    file.chmod(0o555)
                    _link_or_copy(file, folder / file.name)


def _link_or_copy(file: Path, place: Path) -> None:
    try:
        place.hardlink_to(file)
    except OSError:
        # Some file systems have no hard links, and all limit their number.
        shutil.copy2(file, place)


def size_of(folder: Path) -> int:
    """Return the folder's size. A small file counts as a whole block, and one with two names counts once."""
    sizes = {}
    for parent, folders, files in os.walk(folder):
        check_cancelled()
        for name in (*folders, *files):
            with contextlib.suppress(OSError):
                details = os.lstat(os.path.join(parent, name))
                sizes[details.st_ino] = max(details.st_size, 4096)
    return sum(sizes.values())
