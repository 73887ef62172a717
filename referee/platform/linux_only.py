"""Serve the sandbox and the server, which need Linux. Other systems can import this, but never call it."""

import os
import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import trio


def user_and_group() -> tuple[int, int]:
    if sys.platform != "linux":
        raise NotImplementedError
    return os.getuid(), os.getgid()


def prlimit(file_bytes: int, open_files: int, tasks: int) -> list[str]:
    """Return the words to put before a command to hold it to these limits."""
    if sys.platform != "linux" or not os.path.exists("/usr/bin/prlimit"):
        return []
    import resource

    wanted = {"core": (resource.RLIMIT_CORE, 0), "fsize": (resource.RLIMIT_FSIZE, file_bytes)}
    wanted["nofile"] = (resource.RLIMIT_NOFILE, open_files)
    # Before Linux 5.14 this limit counts all of the user's processes, not just the sandbox's.
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]:
        wanted["nproc"] = (resource.RLIMIT_NPROC, tasks)
    flags = []
    for name, (kind, value) in wanted.items():
        hard = resource.getrlimit(kind)[1]
        flags.append(f"--{name}={value if hard == resource.RLIM_INFINITY else min(value, hard)}")
    return ["/usr/bin/prlimit", *flags, "--"]


def give_up_when_stalled(connection: "trio.socket.SocketType", seconds: int) -> None:
    """End the connection if the other side takes none of its data for this long."""
    if sys.platform == "linux":
        import socket

        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, seconds * 1000)
