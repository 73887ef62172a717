"""Which packages a bot may have, and which it got."""

import msgspec


class PackageTerms(msgspec.Struct, frozen=True):
    # The names that the host allows; None allows any.
    allowed: list[str] | None = []
    # The exact versions that this revision had before, and must have again.
    pins: list[str] | None = None


class Installed(msgspec.Struct, frozen=True):
    """What a build or a bot needs in order to find its packages."""

    pins: list[str] = []
    env: dict[str, str] = {}
    # Folders to put first on PATH.
    path: list[str] = []
    # Host folders to mount read-only, by their place in the sandbox.
    mounts: dict[str, str] = {}
    # Why each missing package is missing, to be told if the bot then fails.
    problems: list[str] = []
