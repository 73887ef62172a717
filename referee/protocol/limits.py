"""Define the limits on what a bot may use."""

from typing import Annotated

import msgspec
from msgspec import Meta

from referee.protocol.messages import TimeLimits

MIB = 1024 * 1024
# Processes and threads together.
MAX_TASKS = 256
MAX_OPEN_FILES = 1024
SCRATCH_BYTES = 64 * MIB
SHARED_MEMORY_BYTES = 16 * MIB
MAX_BOT_BYTES = 256 * MIB
MAX_BOT_FILES = 20_000
# After this many, a bot forfeits the rest of its match unasked.
TIMEOUTS_IN_A_ROW = 3
# The most that is kept of one note, and of one seat's notes in one game.
NOTE_CHARACTERS = 2000
NOTE_CHARACTERS_PER_GAME = 100_000
SANDBOX_MODES = ("auto", "required", "off")
_DAY_MS = 86_400_000


class Limits(msgspec.Struct, frozen=True):
    startup_ms: Annotated[int, Meta(ge=1, le=_DAY_MS)] = 10_000
    move_ms: Annotated[int, Meta(ge=1, le=_DAY_MS)] = 1000
    bank_ms: Annotated[int, Meta(ge=0, le=_DAY_MS)] = 2000
    memory_mb: Annotated[int, Meta(ge=16, le=1024 * 1024)] = 1024

    def for_games(self) -> TimeLimits:
        """Return the limits that bots are told about."""
        return TimeLimits(self.move_ms, self.bank_ms)
