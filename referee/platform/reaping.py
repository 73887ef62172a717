"""Clean up after a referee that was killed outright. This file runs as a small process of its own.

It is told of each child and temporary folder. When its input closes, because its owner has gone, it removes
those that are left. It imports as little as it can, since every worker starts one.
"""

import os
import sys

if sys.platform == "win32":
    import _winapi

    def _hold(pid: int) -> int:
        # While a handle is open, the number cannot become another process's. 1 is the right to end it.
        return _winapi.OpenProcess(1, False, pid)

    def _let_go(held: int) -> None:
        _winapi.CloseHandle(held)

    def _kill(held: int) -> None:
        # Its descendants are in a job, which ends with the job's owner.
        _winapi.TerminateProcess(held, 1)

    def _remove(folders: list[str]) -> None:
        import contextlib
        import shutil
        import time

        # A file cannot be removed while it is read-only, or until the process that has it open has gone.
        for _ in range(20):
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
                for parent, _, names in os.walk(folder):
                    for name in names:
                        with contextlib.suppress(OSError):
                            os.chmod(os.path.join(parent, name), 0o700)
            if not any(map(os.path.exists, folders)):
                return
            time.sleep(0.1)

else:
    # The user's own PATH may lack rm, or have another.
    _TOOLS = "/usr/bin:/bin:/run/current-system/sw/bin"

    def _hold(pid: int) -> int:
        return pid

    def _let_go(held: int) -> None:
        pass

    def _kill(held: int) -> None:
        os.killpg(held, 9)

    def _remove(folders: list[str]) -> None:
        # Unlike shutil, rm copes with any depth; chmod undoes what a bot did to its own folders.
        script = 'rm -rf -- "$@" || { chmod -R u+rwx -- "$@"; rm -rf -- "$@"; }'
        os.execve("/bin/sh", ["sh", "-c", script, "sh", *folders], {"PATH": _TOOLS})


def _reap() -> None:
    children: dict[str, int] = {}
    folders: list[str] = []
    for line in sys.stdin:
        verb, value = line.split()
        if verb == "end":
            break
        if verb == "watch":
            try:
                children[value] = _hold(int(value))
            except OSError:
                continue
        elif verb == "remove":
            folders.append(os.fsdecode(bytes.fromhex(value)))
        elif value in children:
            _let_go(children.pop(value))
    for held in children.values():
        try:
            _kill(held)
        except OSError:
            continue
    if folders:
        _remove(folders)


if __name__ == "__main__":
    _reap()
