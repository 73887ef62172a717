"""Errors that reach the user as a message instead of a traceback."""


class RefereeError(Exception):
    """A run or a check failed. The message names the cause and the fix."""

    exit_code = 1


class BadInput(RefereeError):
    """A file or an argument that the user gave cannot be used."""

    exit_code = 2
