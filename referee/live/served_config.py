"""Load the config of a live contest, and notice when it or its roster has changed."""

import contextlib
from pathlib import Path

import trio
from msgspec.structs import replace

from referee.cancelling import in_thread
from referee.config.file import load_config
from referee.config.model import Config
from referee.live.readiness import check_servable

_STEADY_SECONDS = 0.2


def load_servable(file: Path) -> Config:
    config = load_config(file.absolute(), submissions_may_be_missing=True)
    check_servable(config)
    return replace(config, sandbox="required", is_served=True)


class ConfigWatch:
    """A `ConfigWatch` remembers the bytes of a config and its roster."""

    def __init__(self) -> None:
        self._seen: bytes | None = None

    @property
    def has_looked(self) -> bool:
        return self._seen is not None

    async def has_changed(self, config: Config) -> bool:
        """Tell whether the files differ from what was seen last. At the first look, they do."""
        contents = await in_thread(_contents, config)
        if contents == self._seen:
            return False
        if self.has_looked:
            # A file that is still being written would move people between teams for a moment.
            await trio.sleep(_STEADY_SECONDS)
            if contents != await in_thread(_contents, config):
                return False
        self._seen = contents
        return True

    def forget(self) -> None:
        """Make the next look find a change."""
        self._seen = b""


def _contents(config: Config) -> bytes:
    """Return the bytes of the config and its roster, as far as they can be read."""
    found = []
    for file in (config.file, config.roster):
        with contextlib.suppress(OSError):
            found.append(file.read_bytes() if file and file.is_file() else b"")
    return b"\0".join(found)
