"""Keep a table's thread and its bots on one core, where a round trip is several times quicker."""

import contextlib
import itertools
import math
import os
import random
import socket
import sys
import time
from collections.abc import Iterable

from referee.platform.base import Pin

assert sys.platform == "linux"

_REVIEW_SECONDS = 0.25
_ALONE_SECONDS = 2.0
_TICKS = os.sysconf("SC_CLK_TCK")


class CorePin(Pin):
    """A `CorePin` keeps the calling thread on one core until `release`.

    Tables on one machine, in any referee, spread out by claiming cores: a claim is a bound abstract socket,
    which the kernel frees however its holder ends. Other programs are avoided by watching idle time.
    """

    # When this process last found a core to be its own. A short match is over before its first review.
    _alone_at = -math.inf

    def __init__(self, here: int) -> None:
        """Claim a core, and prefer `here`, which is the one that the thread is on."""
        self._allowed = os.sched_getaffinity(0)
        self._core: int | None = None
        self._claim: socket.socket | None = None
        if len(self._allowed) > 1:
            # The kernel has just woken this thread, on an idle core if there was one.
            cores = sorted(self._allowed, key=lambda core: core != here)
            for level, core in itertools.product(range(64), cores):
                if self._take(core, level):
                    break
            self._idle, self._since, self._cpu = _idle_seconds(), time.monotonic(), time.thread_time()
            self.alone = level == 0 and self._since - CorePin._alone_at < _ALONE_SECONDS

    def apply(self, threads: Iterable[int]) -> None:
        if self._core is not None:
            for thread in threads:
                with contextlib.suppress(OSError):
                    os.sched_setaffinity(thread, (self._core,))

    def review(self, bots_cpu: float) -> None:
        """Move if this core is shared while another is idle."""
        if self._core is None:
            return
        self._cpu -= bots_cpu
        elapsed = time.monotonic() - self._since
        if elapsed < _REVIEW_SECONDS:
            return
        idle, ours = _idle_seconds(), time.thread_time() - self._cpu
        spare = {core: (idle.get(core, 0) - self._idle.get(core, 0)) / elapsed for core in self._allowed}
        self._idle, self._since, self._cpu = idle, time.monotonic(), time.thread_time()
        others_here = 1 - spare.pop(self._core) - ours / elapsed
        self.alone = others_here < 0.15
        CorePin._alone_at = self._since if self.alone else -math.inf
        # Chance keeps two referees that cannot see each other's claims from moving in step for ever.
        if others_here > 0.25 and random.random() < 0.7:
            for core in sorted(spare, key=spare.__getitem__, reverse=True):
                if spare[core] > 0.7 and self._take(core, 0):
                    return

    def release(self) -> None:
        if self._claim:
            self._claim.close()
            os.sched_setaffinity(0, self._allowed)

    def _take(self, core: int, level: int) -> bool:
        claim = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        try:
            claim.bind(f"\0referee-core-{core}-{level}")
        except OSError:
            claim.close()
            return False
        if self._claim:
            self._claim.close()
        self._claim, self._core = claim, core
        self.apply([0])
        return True


def _idle_seconds() -> dict[int, float]:
    with open("/proc/stat") as stat:
        rows = [line.split() for line in stat if line.startswith("cpu") and line[3].isdigit()]
    return {int(row[0][3:]): (int(row[4]) + int(row[5])) / _TICKS for row in rows}
