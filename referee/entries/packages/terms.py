"""Describe which packages a bot may have, which it asks for, and which it got."""

import msgspec


class PackageTerms(msgspec.Struct, frozen=True):
    # The names that the host allows; None allows any.
    allowed: list[str] | None = []
    # The exact versions that this revision had before, and must have again.
    pins: list[str] | None = None


class Need(msgspec.Struct, frozen=True):
    """A `Need` is a package's name and versions, and nothing else that an installer could act on."""

    # As the registry knows it.
    name: str
    # What follows the name, such as "[extra]>=2" or "^1.2".
    versions: str = ""
    # What an npm package is to be installed as, if not as its name.
    alias: str = ""
    optional: bool = False


class Declared(msgspec.Struct):
    """A `Declared` holds what an entry's manifests ask for."""

    needs: list[Need] = []
    # Pins from its lock files, to be used where they fit.
    locked: list[str] = []
    # The reason for each thing that will not be fetched.
    refused: dict[str, str] = {}


class Installed(msgspec.Struct, frozen=True):
    """An `Installed` holds what a build or a bot needs in order to find its packages."""

    pins: list[str] = []
    env: dict[str, str] = {}
    # Folders to put first on PATH.
    path: list[str] = []
    # Host folders to mount read-only, by their place in the sandbox.
    mounts: dict[str, str] = {}
    # Why each missing package is missing, to be told if the bot then fails.
    missing: dict[str, str] = {}
    # The folder of npm packages to link into the project.
    node_modules: str | None = None

    def pins_to_keep(self, before: list[str]) -> list[str]:
        """Return the pins to store. A package that cannot be had in this run keeps its pin from `before`."""
        names = set(map(pinned_name, self.pins))
        return self.pins + [pin for pin in before if pinned_name(pin) not in names]


NOT_BY_NAME = "it is given by a URL or a path, and packages are fetched only by name and version"


def pinned_name(pin: str) -> str:
    """Return the package's name in a pin such as numpy==2.0.0 or @types/node@20.0.0."""
    return pin.partition("==")[0] if "==" in pin else pin.rpartition("@")[0]
