"""Find a results folder, lock it, and set its contents aside."""

import contextlib
import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from referee.errors import BadInput, RefereeError
from referee.platform import PLATFORM

# A folder that holds this file is a tournament's results, and with them its seed.
RESULTS_FILE = "results.sqlite"


def default_results(config: Path) -> Path:
    return config.with_name(f"{config.stem}.results")


def results_folder(path: Path) -> Path:
    """Return the results folder for `path`, which names that folder, its database or its config."""
    if names_config(path):
        return default_results(path)
    return path.parent if path.name == RESULTS_FILE and not os.path.isdir(path) else path


def names_config(path: Path) -> bool:
    return os.path.isfile(path) and path.name != RESULTS_FILE


def has_database(folder: Path) -> bool:
    try:
        if not stat.S_ISREG((folder / RESULTS_FILE).stat().st_mode):
            return False
        if not os.access(folder / RESULTS_FILE, os.R_OK):
            raise PermissionError
    except (FileNotFoundError, NotADirectoryError):
        return False
    except PermissionError:
        raise RefereeError(
            f"{folder}: Permission denied. Results hold the seed, so they are private to the user who ran "
            "the tournament. Work as that user, or ask them for a report."
        ) from None
    return True


@contextlib.contextmanager
def lock_results(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and keep other writers out. The kernel frees the lock on any exit."""
    try:
        # Private, because the database holds the seed.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        message = f"{folder} cannot hold results ({error.strerror})."
        raise BadInput(message, {"results": "Choose another folder with {}."}) from None
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(PLATFORM.locked(folder / f"{RESULTS_FILE}.lock", wait=False))
        except BlockingIOError:
            raise RefereeError(
                f"another referee is already running on {folder}. Its standings can be read meanwhile.",
                {"results": "Wait for it, or choose another folder with {}."},
            ) from None
        yield


def bring_back(aside: Path) -> None:
    """Make results that were set aside the locked folder's own again. That folder has none."""
    # The database goes last, so that a kill leaves its log where the next attempt puts it.
    for name in (f"{RESULTS_FILE}-wal", f"{RESULTS_FILE}-shm", RESULTS_FILE):
        with contextlib.suppress(FileNotFoundError):
            PLATFORM.move(aside / name, aside.parent / name)
    with contextlib.suppress(OSError):
        aside.rmdir()


def set_aside(folder: Path) -> Path | None:
    """Move the locked folder's results into a new folder inside it, which is returned."""
    if not (folder / RESULTS_FILE).exists():
        return None
    aside = next(path for n in itertools.count(1) if not os.path.lexists(path := folder / f"old-{n}"))
    aside.mkdir(mode=0o700)
    for name in (RESULTS_FILE, f"{RESULTS_FILE}-wal", f"{RESULTS_FILE}-shm"):
        with contextlib.suppress(FileNotFoundError):
            PLATFORM.move(folder / name, aside / name)
    return aside
