"""Start the process that cleans up after a referee that was killed outright, and keep it informed."""

import os
import subprocess
import sys

from referee.errors import RefereeError
from referee.platform import PLATFORM, reaping


class Reaper:
    """A `Reaper` tells the clean-up process what to remove. Threads may share it, since writes are atomic."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", reaping.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            **PLATFORM.detached,
        )

    def watch(self, group: int) -> None:
        if not self._send(f"watch {group}"):
            raise RefereeError("referee's clean-up process was killed. Try again.")

    def forget(self, group: int) -> None:
        self._send(f"forget {group}")

    def remove_at_exit(self, folder: str) -> None:
        self._send(f"remove {os.fsencode(folder).hex()}")

    def close(self) -> None:
        assert self._process.stdin
        # The end of its input is not enough, since a fork of this process may hold the pipe too.
        self._send("end now")
        self._process.stdin.close()
        self._process.wait()

    def _send(self, line: str) -> bool:
        assert self._process.stdin
        try:
            self._process.stdin.write(f"{line}\n".encode())
        except OSError:
            return False
        return True
