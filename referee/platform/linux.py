"""Measure processes on Linux, where /proc shows what each one uses."""

import os
import re
import sys
import time

assert sys.platform == "linux"

from referee.platform.base import Pin, Usage
from referee.platform.posix import Posix

_PR_SET_CHILD_SUBREAPER = 36
_PAGE = os.sysconf("SC_PAGE_SIZE")
_TICK = 1 / os.sysconf("SC_CLK_TCK")
# A fork bomb must not keep the walk going.
_MOST_TASKS = 2048
# A process may end at any point of the walk. Other errors, such as running out of descriptors, are ours.
_GONE = (FileNotFoundError, ProcessLookupError, PermissionError)


class Linux(Posix):
    has_sandbox = True
    shows_sleep = True
    settling_seconds = 0.00005

    @staticmethod
    def is_here() -> bool:
        # Without this list a bot's children could not be found, so nothing could be measured.
        return os.path.exists(f"/proc/self/task/{os.getpid()}/children")

    def cores(self) -> int:
        return len(os.sched_getaffinity(0))

    def usage(self, root: int) -> Usage:
        usage = Usage()
        waiting = [root]
        seen: set[int] = set()
        while waiting and len(usage.threads) < _MOST_TASKS:
            pid = waiting.pop()
            if pid in seen:
                continue
            known = len(usage.threads)
            try:
                # gVisor lists a child's threads as children too. The process itself has the lowest number.
                waiting += sorted(_add_process(usage, pid), reverse=True)
            except _GONE:
                continue
            seen.update(usage.threads[known:])
        return usage

    def proportional_memory(self, usage: Usage) -> int:
        total = 0
        for pid in usage.pids:
            try:
                found = re.search(rb"^Pss: +(\d+)", _read(f"/proc/{pid}/smaps_rollup"), re.MULTILINE)
            except _GONE:
                # A process can hide this file, and must gain nothing by that.
                found = None
            try:
                total += int(found[1]) * 1024 if found else _resident(pid)
            except _GONE:
                continue
        return total

    def own_wait(self) -> float:
        try:
            return int(_read("/proc/thread-self/schedstat").split()[1]) / 1e9
        except FileNotFoundError:
            return 0.0

    def adopt_orphans(self) -> None:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def pin(self) -> Pin:
        from referee.platform.pinning import CorePin

        return CorePin(int(_stat("/proc/thread-self/stat")[36]))


def _add_process(usage: Usage, pid: int) -> list[int]:
    stat = _stat(f"/proc/{pid}/stat")
    threads = [pid] if stat[17] == b"1" else [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    usage.pids.append(pid)
    usage.threads += threads
    usage.cpu += _cpu_seconds(pid) + (int(stat[13]) + int(stat[14])) * _TICK
    children: list[int] = []
    pages = 0
    for thread in threads[:_MOST_TASKS]:
        try:
            own = stat if thread == pid else _stat(f"/proc/{pid}/task/{thread}/stat")
            children += map(int, _read(f"/proc/{pid}/task/{thread}/children").split())
        except _GONE:
            continue
        usage.runnable = usage.runnable or own[0] in (b"R", b"D")
        # A first thread that has exited reports no memory, though the others still hold it.
        pages = max(pages, int(own[21]))
    usage.resident += pages * _PAGE
    return children


def _resident(pid: int) -> int:
    usage = Usage()
    _add_process(usage, pid)
    return usage.resident


def _cpu_seconds(pid: int) -> float:
    try:
        # The clock that clock_getcpuclockid(3) names; Python does not offer that call.
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0.0


def _stat(path: str) -> list[bytes]:
    """Return the fields after the program's name, which may itself hold spaces and brackets."""
    fields = _read(path).rpartition(b")")[2].split()
    if not fields:
        raise ProcessLookupError(path)
    return fields


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 32768)
    finally:
        os.close(descriptor)
