"""Keep a limited amount of what a bot writes besides its replies."""

from referee.text import printable_lines

GAME_LOG_BYTES = 16 * 1024
_HALF = GAME_LOG_BYTES // 2
# The JVM repeats the heap settings that the referee gave it.
_JVM_NOTICE = b"Picked up JAVA_TOOL_OPTIONS: "


class Log:
    """A `Log` keeps the start and the end of what is written between two calls of `take`."""

    def __init__(self) -> None:
        # The latest output, whichever game it belongs to.
        self.tail = b""
        self._kept = bytearray()
        self._dropped = 0

    def write(self, data: bytes) -> None:
        if data.startswith(_JVM_NOTICE):
            data = data.partition(b"\n")[2]
        self.tail = (self.tail + data)[-_HALF:]
        self._kept += data
        if (excess := len(self._kept) - GAME_LOG_BYTES) > 0:
            del self._kept[_HALF : _HALF + excess]
            self._dropped += excess

    def take(self) -> str:
        """Return what was written since the last call, as harmless text."""
        if not self._kept:
            return ""
        if self._dropped:
            self._kept[_HALF:_HALF] = f"\n[{self._dropped:,} bytes left out]\n".encode()
        text = printable_lines(bytes(self._kept))
        self._kept.clear()
        self._dropped = 0
        return text
