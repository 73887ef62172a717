"""Describe what it takes to start a bot."""

import msgspec

from referee.platform.base import Launch


class Program(msgspec.Struct, frozen=True):
    name: str
    launch: Launch
    sandboxed: bool
    # Where scratch folders are made when there is no sandbox to provide one.
    scratch_root: str
    missing_file_hint: str
    # What was built and is run, in words.
    ran: str = ""
    # The exact versions of its packages.
    pins: list[str] = []
    # These two are told only if it fails: why each package is missing, and how its interpreter is broken.
    missing_packages: dict[str, str] = {}
    toolchain_problem: str = ""
    # Set for an agent whose sandbox lets it reach the network.
    has_network: bool = False
