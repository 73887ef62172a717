"""Show a person at a terminal that a command is still at work, whenever it has been silent for a moment."""

import contextlib
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from referee.platform import PLATFORM
from referee.text import printable, shorten

SILENT_SECONDS = 1.0
_TICK_SECONDS = 0.25


class _Line:
    """A `_Line` is the status line. Any other output wipes it first."""

    def __init__(self) -> None:
        self.activity = "Working"
        # Redraws a progress bar, which stands in for the line.
        self.redraw: Callable[[], object] | None = None
        self._lock = threading.RLock()
        self._started = self._last_output = time.monotonic()
        self._width = 0
        self._at_line_start = True
        self._over = threading.Event()

    @contextlib.contextmanager
    def making_way(self, data: str | bytes, to_pipe: bool) -> Iterator[None]:
        with self._lock:
            self._wipe()
            if to_pipe:
                # Whatever reads it, such as a pager, may now be using the terminal.
                self._over.set()
            yield
            if data:
                self._last_output, self._at_line_start = time.monotonic(), data[-1:] in ("\n", "\r", b"\n")

    def keep_up(self) -> None:
        while not self._over.wait(_TICK_SECONDS):
            if time.monotonic() - self._last_output < SILENT_SECONDS or not PLATFORM.is_in_foreground():
                continue
            # The bar takes its own lock and then writes, so holding ours here could deadlock.
            if redraw := self.redraw:
                redraw()
                continue
            with self._lock, contextlib.suppress(OSError):
                if self._at_line_start and not self._over.is_set():
                    self._draw()

    def end(self) -> None:
        with self._lock:
            self._over.set()
            self._wipe()

    def _draw(self) -> None:
        seconds = f"... {time.monotonic() - self._started:.0f} s"
        # The text is cut in bytes, because it never has fewer bytes than columns.
        room = (os.get_terminal_size(2).columns or 80) - len(seconds) - 1
        activity = shorten(printable(self.activity), room).encode()[:room].decode(errors="ignore")
        text = (activity + seconds).encode(sys.stderr.encoding, errors="replace")
        self._wipe()
        # Unlike os.write, a file knows how to give UTF-8 to a Windows console.
        with open(2, "wb", buffering=0, closefd=False) as terminal:
            terminal.write(text)
        self._width = len(text)

    def _wipe(self) -> None:
        if self._width:
            with contextlib.suppress(OSError):
                os.write(2, b"\r" + b" " * self._width + b"\r")
            self._width = 0


class _Stream:
    """A `_Stream` wraps stdout, stderr or the buffer of one, and wipes the status line before it writes."""

    def __init__(self, stream: Any, line: _Line) -> None:
        self._stream, self._line, self._to_pipe = stream, line, not stream.isatty()
        if hasattr(stream, "buffer"):
            self.buffer = _Stream(stream.buffer, line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, data: str | bytes) -> Any:
        with self._line.making_way(data, self._to_pipe):
            written = self._stream.write(data)
            if not self._to_pipe:
                self._stream.flush()
        return written


_line = _Line()


def doing(activity: str) -> None:
    _line.activity = activity


def showing_bar(redraw: Callable[[], object] | None) -> None:
    _line.redraw = redraw


@contextlib.contextmanager
def never_silent() -> Iterator[None]:
    """Show the status line whenever the block prints nothing for a while. Stderr must be a terminal."""
    streams: tuple[TextIO, TextIO] = sys.stdout, sys.stderr
    sys.stderr = _Stream(sys.stderr, _line)
    # What goes to a file or to the null device is never seen on the terminal.
    if sys.stdout.isatty() or stat.S_IFMT(os.fstat(1).st_mode) not in (stat.S_IFREG, stat.S_IFCHR):
        sys.stdout = _Stream(sys.stdout, _line)
    threading.Thread(target=_line.keep_up, daemon=True).start()
    try:
        yield
    finally:
        _line.end()
        sys.stdout, sys.stderr = streams


def fall_silent() -> None:
    """Stop showing the status line, because the command may now be waiting for a person."""
    _line.end()
