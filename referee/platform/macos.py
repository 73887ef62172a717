"""Measure processes on macOS, and on any other Unix that lacks Linux's /proc."""

import os
import sys
import time
from collections.abc import Iterable

assert sys.platform != "win32"

from referee.platform import names
from referee.platform.base import Child, Usage
from referee.platform.posix import Posix

# Finding a process's children means looking at every process on the machine.
_SEARCH_SECONDS = 0.25


class MacOS(Posix):
    # A Linux that has only a part of /proc is measured in this way too, but may still have its sandbox.
    has_sandbox = sys.platform == "linux"
    measures_pipe_at_write_end = False

    def __init__(self) -> None:
        # For each child: when its descendants were last looked for, and what was found.
        self._families: dict[int, tuple[float, list[int]]] = {}
        if self.has_sandbox and not os.path.exists("/proc/self/stat"):
            self.shortfall = (
                "This system does not show what a process uses, so bots are charged wall time, and "
                "their memory is not limited. Keep the machine quiet, or mount /proc."
            )

    def usage(self, root: int) -> Usage | None:
        if self.shortfall:
            return None
        # Imported only now: commands that start no bot have no use for psutil.
        from referee.platform.measuring import descendants, usage_of

        if root not in self._families or time.monotonic() > self._families[root][0] + _SEARCH_SECONDS:
            self._families[root] = time.monotonic(), descendants(root)
        return usage_of([root, *self._families[root][1]])

    def end(self, child: Child) -> None:
        # What is to be killed must be looked for afresh, since an old number may be another process's.
        self._families.pop(child.pid, None)
        super().end(child)
        self._families.pop(child.pid, None)

    def disk_names(self, paths: Iterable[str]) -> dict[str, str]:
        return names.told_apart(paths)

    def true_name(self, name: str) -> str:
        return names.true_name(name)
