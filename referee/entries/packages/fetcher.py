"""Define what the installers share: their limits, and how they fail."""

import abc
import os
import time
from pathlib import Path

from referee.entries.packages.cache import PackageCache, Plan, size_of
from referee.entries.packages.terms import Need
from referee.platform.base import Child, Launch
from referee.protocol.limits import MIB
from referee.runtime.supervisor import Supervisor

SET_BYTES = 1024 * MIB
SET_SECONDS = 600
# Short enough that one slow package leaves time for the rest.
STEP_SECONDS = 240
_INSTALLER_MEMORY = 4096 * MIB


class Unavailable(Exception):
    """`Unavailable` says why some packages cannot be had, without any registry's address or credentials."""


class TooLarge(Unavailable):
    def __init__(self) -> None:
        super().__init__(f"with it, the bot's packages would pass the limit of {SET_BYTES // MIB:,} MiB")


class FatalFetchError(Unavailable):
    """A `FatalFetchError` means that asking for other packages would fail in the same way."""


UNREACHABLE = "the package registry cannot be reached from the host's machine"
NO_ACCESS = (
    "the package registry refuses the host's machine access to it. The host should check the index's address "
    "and password in the settings of pip or npm"
)


class Fetcher(abc.ABC):
    """A `Fetcher` gets one bot's packages. It shows the host's installer nothing but names and versions."""

    def __init__(
        self, cache: PackageCache, scratch: Path, supervisor: Supervisor, preferred: list[str]
    ) -> None:
        """Start the clock. `preferred` has the pins to use wherever they fit, the best first."""
        self.cache = cache
        self.scratch = scratch
        self.preferred = preferred
        self._supervisor = supervisor
        self._deadline = time.monotonic() + SET_SECONDS
        self._sizes: dict[str, int] = {}

    @abc.abstractmethod
    def plan(self, needs: list[Need]) -> Plan:
        """Put these packages and all that they need in the cache, or raise `Unavailable`."""

    @abc.abstractmethod
    def fits(self, pin: str, need: Need) -> bool:
        """Return whether the pin's version is among those that the need asks for."""

    def check_size(self, plan: Plan) -> None:
        for _, package in plan.places:
            if package not in self._sizes:
                self._sizes[package] = size_of(self.cache.folder / package)
        if sum(self._sizes[package] for _, package in plan.places) > SET_BYTES:
            raise TooLarge

    def run(self, argv: list[str], env: dict[str, str], writes_in: Path) -> tuple[int, str, str]:
        """Run the installer within its limits, and return its exit code, stdout and stderr."""
        if time.monotonic() > self._deadline:
            raise FatalFetchError(f"fetching the bot's packages took over {SET_SECONDS} s")
        next_look = time.monotonic() + 0.5

        def watch(child: Child) -> None:
            nonlocal next_look
            if time.monotonic() > next_look:
                usage = self._supervisor.usage(child)
                if size_of(writes_in) > SET_BYTES or (usage and usage.resident > _INSTALLER_MEMORY):
                    raise TooLarge
                next_look = time.monotonic() + 0.5

        # From the root folder, where no project's settings lie.
        done = self._supervisor.run(Launch(argv, dict(os.environ) | env, "/"), STEP_SECONDS, watch)
        if done is None:
            raise Unavailable(f"fetching it took over {STEP_SECONDS} s")
        return done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
