"""Count the cores that this process may use."""

from referee.platform import PLATFORM


def cores() -> int:
    return PLATFORM.cores()
