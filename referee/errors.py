"""Errors that reach the user as a message instead of a traceback."""

import contextlib
from collections.abc import Iterator


class RefereeError(Exception):
    """A run or a check failed. The message names the cause and the fix."""

    exit_code = 1


class BadInput(RefereeError):
    """A file or an argument that the user gave cannot be used."""

    exit_code = 2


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
