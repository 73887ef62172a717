"""Define the errors that reach the user as a message instead of a traceback."""

import contextlib
import errno
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Literal, TypeAlias

# A choice that an error may suggest. The command line calls it by a flag, and Python by a keyword.
Option: TypeAlias = Literal[
    "confirmed", "estimate", "fresh", "jobs", "name", "out", "port", "replace", "results", "skip_broken"
]


class RefereeError(Exception):
    """A `RefereeError` means that a run or a check failed. Its message names the cause and the fix."""

    exit_code = 1

    def __init__(self, message: str, remedies: dict[Option, str] | None = None) -> None:
        """Keep the remedies, which are sentences in which {} stands for the name of that option."""
        super().__init__(message)
        self.remedies = remedies or {}

    def with_remedies(self, names: Mapping[Option, str]) -> str:
        """Return the message, followed by the remedies whose options are in `names`."""
        offered = [text.format(names[option]) for option, text in self.remedies.items() if option in names]
        separator = " " if str(self).endswith(".") else "\n"
        return separator.join([str(self), *offered])


class BadInput(RefereeError):
    """`BadInput` means that a file or an argument that the user gave cannot be used."""

    exit_code = 2


class DiskFull(RefereeError):
    """`DiskFull` means that something could not be written until there is more room."""


class ProviderTrouble(RefereeError):
    """`ProviderTrouble` means that a model or an agent cannot answer, through no fault of a bot."""


class AllowanceSpent(BadInput):
    """`AllowanceSpent` means that an entrant has no tokens left for practice."""


class Bug(RefereeError):
    """A `Bug` holds the traceback of an error that nothing expected."""

    def __str__(self) -> str:
        return f"this is a bug in referee, and no bot caused it. Please report it with this:\n{self.args[0]}"


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, DiskFull) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


def describe(error: Exception) -> str:
    """Return the message for any error, so that a long-lived program can report even a bug and go on."""
    import traceback

    expected = isinstance(error, RefereeError | OSError)
    return str(error if expected else Bug("".join(traceback.format_exception(error)).rstrip()))


@contextlib.contextmanager
def writing_to(folder: PathLike[str]) -> Iterator[None]:
    """Turn a write that fails for lack of space into an error that says which folder is full."""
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
    """Unwrap a nursery's exception group, and raise its Ctrl-C or else its first error."""
    try:
        yield
    except BaseExceptionGroup as group:
        error: BaseException = group.subgroup(KeyboardInterrupt) or group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
