"""What a bot may use."""

import msgspec

MIB = 1024 * 1024
# Processes and threads together.
MAX_TASKS = 256
MAX_OPEN_FILES = 1024
SCRATCH_BYTES = 64 * MIB
SHARED_MEMORY_BYTES = 16 * MIB
MAX_BOT_BYTES = 256 * MIB
MAX_BOT_FILES = 20_000


class Limits(msgspec.Struct, frozen=True):
    startup_ms: int = 10_000
    move_ms: int = 1000
    bank_ms: int = 2000
    memory_mb: int = 1024


_DAY_MS = 86_400_000
LIMIT_RANGES = {
    "startup_ms": (1, _DAY_MS),
    "move_ms": (1, _DAY_MS),
    "bank_ms": (0, _DAY_MS),
    "memory_mb": (16, 1024 * 1024),
}
