"""Errors that reach the user as a message instead of a traceback."""

import contextlib
import errno
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Literal, TypeAlias

# A choice that the caller of a use case has. Each door has its own words for it, such as a flag.
Option: TypeAlias = Literal[
    "confirmed", "estimate", "fresh", "jobs", "name", "out", "port", "replace", "results", "skip_broken"
]


class RefereeError(Exception):
    """A run or a check failed. The message names the cause and the fix."""

    exit_code = 1

    def __init__(self, message: str, remedies: dict[Option, str] | None = None) -> None:
        """Each remedy is a sentence in which {} stands for the door's name for that option."""
        super().__init__(message)
        self.remedies = remedies or {}

    def with_remedies(self, names: Mapping[Option, str]) -> str:
        """The message, and the remedies for which a door has `names`."""
        offered = [text.format(names[option]) for option, text in self.remedies.items() if option in names]
        return (" " if str(self).endswith(".") else "\n").join([str(self), *offered])


class BadInput(RefereeError):
    """A file or an argument that the user gave cannot be used."""

    exit_code = 2


class DiskFull(RefereeError):
    """Something could not be written, and may be once there is room."""


class Bug(RefereeError):
    """Made from the traceback of an error that nothing expected."""

    def __str__(self) -> str:
        return f"this is a bug in referee, and no bot's doing. Please report it with this:\n{self.args[0]}"


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, DiskFull) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


def describe(error: Exception) -> str:
    """For a long-lived program, which reports even a bug and goes on."""
    import traceback

    expected = isinstance(error, RefereeError | OSError)
    return str(error if expected else Bug("".join(traceback.format_exception(error)).rstrip()))


@contextlib.contextmanager
def writing_to(folder: PathLike[str]) -> Iterator[None]:
    """A failed write names no file, so this says which disk is full."""
    try:
        yield
    except OSError as error:
        # shutil.copytree gathers its errors as text.
        if not is_disk_full(error) and f"[Errno {errno.ENOSPC}]" not in str(error):
            raise
        raise DiskFull(
            f"there is no space left for temporary files in {folder.__fspath__()}. Free some, or set TMPDIR "
            "to a folder on another disk, and try again."
        ) from None


@contextlib.contextmanager
def only_first_error() -> Iterator[None]:
    """Unwraps a nursery's exception group: Ctrl-C if it holds one, else its first error."""
    try:
        yield
    except BaseExceptionGroup as group:
        error: BaseException = group.subgroup(KeyboardInterrupt) or group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
