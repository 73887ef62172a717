"""Hold all that differs between systems. Other packages use `PLATFORM`, and never ask which one it is."""

import sys

from referee.errors import RefereeError
from referee.platform.base import Platform


def _this_platform() -> Platform:
    if sys.platform == "linux":
        from referee.platform.linux import Linux

        if Linux.is_here():
            return Linux()
    if sys.platform == "win32":
        from referee.platform.windows import Windows

        return Windows()
    else:  # noqa: RET505 (mypy skips only a branch, and not what follows a return)
        from referee.platform.macos import MacOS

        return MacOS()


PLATFORM = _this_platform()


def require_linux(what: str) -> None:
    if not PLATFORM.has_sandbox:
        raise RefereeError(f"{what} needs Linux. Run referee in WSL 2 or in a Linux virtual machine.")
