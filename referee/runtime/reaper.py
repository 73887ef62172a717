"""Clean up after a referee that was killed outright.

This file also runs as a small process of its own. It is told of each process group and temporary folder;
when its input closes, because its owner has gone, it removes those that are left.
"""

import os
import sys

# The user's own PATH may lack rm, or have another.
_TOOLS = "/usr/bin:/bin:/run/current-system/sw/bin"


class Reaper:
    """A `Reaper` tells the clean-up process what to remove. Threads may share it, since writes are atomic."""

    def __init__(self) -> None:
        import subprocess

        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            start_new_session=True,
        )

    def watch(self, group: int) -> None:
        if not self._send(f"watch {group}"):
            from referee.errors import RefereeError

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
        except BrokenPipeError:
            return False
        return True


def _reap() -> None:
    groups: set[int] = set()
    folders: list[str] = []
    for line in sys.stdin:
        verb, value = line.split()
        if verb == "end":
            break
        if verb == "watch":
            groups.add(int(value))
        elif verb == "forget":
            groups.discard(int(value))
        else:
            folders.append(os.fsdecode(bytes.fromhex(value)))
    for group in groups:
        try:  # noqa: SIM105 (contextlib would double this process's start-up time)
            os.killpg(group, 9)
        except OSError:
            pass
    if folders:
        # Unlike shutil, rm copes with any depth; chmod undoes what a bot did to its own folders.
        script = 'rm -rf -- "$@" || { chmod -R u+rwx -- "$@"; rm -rf -- "$@"; }'
        os.execve("/bin/sh", ["sh", "-c", script, "sh", *folders], {"PATH": _TOOLS})


if __name__ == "__main__":
    _reap()
