"""Measure and pause processes with psutil, on the systems that have no /proc."""

import contextlib
from collections.abc import Iterable

import psutil

from referee.platform.base import Usage


def usage_of(pids: Iterable[int]) -> Usage:
    # psutil calls a process "running" on Windows and macOS even while it sleeps.
    usage = Usage(runnable=None)
    for pid in pids:
        # A process may end at any point.
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            with process.oneshot():
                times, memory = process.cpu_times(), process.memory_info()
            usage.pids.append(pid)
            usage.threads.append(pid)
            usage.cpu += times.user + times.system + times.children_user + times.children_system
            usage.resident += memory.rss
    return usage


def pause(pids: Iterable[int], paused: bool) -> None:
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            if paused:
                psutil.Process(pid).suspend()
            else:
                psutil.Process(pid).resume()


def descendants(root: int) -> list[int]:
    try:
        return [child.pid for child in psutil.Process(root).children(recursive=True)]
    except psutil.Error:
        return []
