"""Define how processes are measured and pinned. `Platform` itself does only what any Unix can."""

from collections.abc import Iterable

import msgspec


class Usage(msgspec.Struct):
    pids: list[int] = []
    threads: list[int] = []
    # Seconds, including children that have been reaped.
    cpu: float = 0.0
    # Bytes, counting a shared page once for each process that has it.
    resident: int = 0
    # Some thread is running, or is waiting for a core or a disk.
    runnable: bool = False


class Pin:
    """A `Pin` keeps a table on one core. This base class leaves it wherever the system puts it."""

    # Whether the latest review found nothing else using the core.
    alone = False

    def apply(self, threads: Iterable[int]) -> None:
        """Move these threads to the table's core."""

    def review(self, bots_cpu: float) -> None:
        """Consider another core. `bots_cpu` is the bots' use since the last call."""

    def release(self) -> None:
        """Let the calling thread run anywhere again."""


class Platform:
    # What the host must be told is missing.
    shortfall: str | None = (
        "This system does not show what a process uses, so bots are charged wall time, and "
        "their memory is not limited. Keep the machine quiet, or use Linux."
    )
    # How long to leave a bot before asking whether it has come to rest.
    settling_seconds = 0.002
    # Whether a pipe's write end can tell how many bytes are unread. On macOS it always says none.
    measures_pipe_at_write_end = False

    def usage(self, root: int) -> Usage | None:
        """Return what a process and its descendants are using, or None if the system does not show it."""
        return None

    def proportional_memory(self, usage: Usage) -> int:
        """Return the bytes used, with shared pages split among their users.

        This is slower than reading `resident`, but is fair to a bot that forks.
        """
        return usage.resident

    def own_wait(self) -> float:
        """Return the seconds that this thread has spent waiting for a core."""
        return 0.0

    def adopt_orphans(self) -> None:
        """Become the parent of descendants whose own parent has gone."""

    def pin(self) -> Pin:
        """Pin the calling thread, until the pin's `release`."""
        return Pin()
