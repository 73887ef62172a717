"""Describe the Python that a bot's wheels must fit."""

import functools
import importlib.metadata
import platform
import subprocess
import sys

import msgspec
from packaging.requirements import Requirement
from packaging.version import InvalidVersion

from referee.entries.packages.terms import Need
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot

_QUESTION = (
    "import platform, sys; "
    "print(platform.python_version(), sys.implementation.name, getattr(sys, 'abiflags', '') + '.')"
)


class Interpreter(msgspec.Struct, frozen=True):
    path: str
    # Equal for those that can share wheels and bytecode.
    kind: str
    # Where it may differ from referee's own, in the terms of a requirement's markers.
    markers: dict[str, str]

    def has(self, need: Need) -> bool:
        """Return whether this Python is known to have a fitting version installed already."""
        try:
            return self.path == sys.executable and fits(importlib.metadata.version(need.name), need)
        except (importlib.metadata.PackageNotFoundError, InvalidVersion):
            return False


def fits(version: str, need: Need) -> bool:
    return Requirement(need.name + need.versions).specifier.contains(version, prereleases=True)


@functools.cache
def describe_python(path: str) -> Interpreter:
    if path == sys.executable:
        version, name, flags = (
            platform.python_version(),
            sys.implementation.name,
            getattr(sys, "abiflags", "") + ".",
        )
    else:
        try:
            said = subprocess.run([path, "-I", "-c", _QUESTION], cwd="/", capture_output=True, timeout=30)
            version, name, flags = said.stdout.decode().split()
        except (OSError, ValueError, subprocess.TimeoutExpired):
            raise BrokenBot(
                f"packages need a working Python 3, but {path} is not one. Name another."
            ) from None
    short = ".".join(version.split(".")[:2])
    markers = {"python_version": short, "python_full_version": version, "implementation_name": name}
    markers["platform_python_implementation"] = "PyPy" if name == "pypy" else "CPython"
    return Interpreter(
        path, " ".join([name, short, flags, PLATFORM.machine(), *PLATFORM.c_library()]), markers
    )
