"""Make pipes that never block on Windows. Ordinary ones always do, so ours are named and overlapped.

The standard library's multiprocessing and asyncio make theirs with the same calls of `_winapi`.
"""

import _winapi
import collections
import contextlib
import math
import msvcrt
import os
import sys
import threading
import time

assert sys.platform == "win32"

_CAPACITY = 65536
_PIPE_ACCESS_OUTBOUND = 2
_REJECT_REMOTE_CLIENTS = 8
_READ_AND_WRITE_ATTRIBUTES = 0x180


class Reader:
    """A `Reader` is our end of a child's output. It keeps one read under way while it has no data."""

    def __init__(self, handle: int) -> None:
        self._handle = handle
        self._data = b""
        self._ended = False
        self._reading: _winapi.Overlapped | None = None

    def event(self) -> int | None:
        """Return the event to wait for, or None if `read` would return at once."""
        while not (self._data or self._ended):
            try:
                self._reading = self._reading or _winapi.ReadFile(self._handle, _CAPACITY, overlapped=True)[0]
                if not _is_over(self._reading):
                    return self._reading.event
                done, self._reading = self._reading, None
                done.GetOverlappedResult(True)
                self._data = done.getbuffer() or b""
            except BrokenPipeError:
                self._ended = True
        return None

    def read(self, size: int) -> bytes | None:
        if self.event() is not None:
            return None
        data, self._data = self._data[:size], self._data[size:]
        return data

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()
            _finish(self._reading)
        _winapi.CloseHandle(self._handle)


class Writer:
    """A `Writer` is our end of a child's input. The pipe has no buffer, so a write ends when it is read."""

    def __init__(self, handle: int) -> None:
        self._handle = handle
        self._writing: collections.deque[tuple[_winapi.Overlapped, int]] = collections.deque()

    def unread(self) -> int:
        while self._writing and _is_over(self._writing[0][0]):
            _finish(self._writing.popleft()[0])
        return sum(size for _, size in self._writing)

    def write(self, data: bytes) -> int:
        room = _CAPACITY - self.unread()
        if not room:
            raise BlockingIOError
        data = data[:room]
        try:
            self._writing.append((_winapi.WriteFile(self._handle, data, overlapped=True)[0], len(data)))
        except OSError as error:
            raise BrokenPipeError from error
        return len(data)

    def close(self) -> None:
        # Closing drops what is unread, so that waits until the child has read it or has been ended.
        if self.unread():
            threading.Thread(target=self._close_when_read, daemon=True).start()
        else:
            _winapi.CloseHandle(self._handle)

    def _close_when_read(self) -> None:
        for writing, _ in self._writing:
            _finish(writing)
        _winapi.CloseHandle(self._handle)


class ReaderPoller:
    def __init__(self, readers: dict[int, Reader]) -> None:
        self._readers = readers

    def poll(self, milliseconds: float) -> list[tuple[int, int]]:
        events = [event for reader in self._readers.values() if (event := reader.event()) is not None]
        if not self._readers:
            time.sleep(milliseconds / 1000)
        elif milliseconds and len(events) == len(self._readers):
            # Ctrl-C ends the wait, even in a program whose own handler lets it go on.
            with contextlib.suppress(InterruptedError):
                _winapi.WaitForMultipleObjects(events, False, math.ceil(milliseconds))
        return [(end, 1) for end, reader in self._readers.items() if reader.event() is None]

    def unregister(self, end: int) -> None:
        del self._readers[end]


def open_pipe(we_write: bool) -> tuple[int, int]:
    """Return the handle of our end, and a descriptor for the child's end, which blocks as usual."""
    name = rf"\\.\pipe\referee-{os.urandom(16).hex()}"
    if we_write:
        direction, access, size = _PIPE_ACCESS_OUTBOUND, _winapi.GENERIC_READ, 0
    else:
        direction, access, size = _winapi.PIPE_ACCESS_INBOUND, _winapi.GENERIC_WRITE, _CAPACITY
    mode = direction | _winapi.FILE_FLAG_OVERLAPPED | _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE
    ours = _winapi.CreateNamedPipe(name, mode, _REJECT_REMOTE_CLIENTS, 1, size, size, 0, _winapi.NULL)
    try:
        # Node looks at the attributes of its pipes, and sets them.
        access |= _READ_AND_WRITE_ATTRIBUTES
        theirs = _winapi.CreateFile(name, access, 0, _winapi.NULL, _winapi.OPEN_EXISTING, 0, _winapi.NULL)
    except OSError:
        _winapi.CloseHandle(ours)
        raise
    return ours, msvcrt.open_osfhandle(theirs, os.O_NOINHERIT)


def _is_over(operation: _winapi.Overlapped) -> bool:
    try:
        # The other results mean success, or that the thread which began it has ended.
        return operation.GetOverlappedResult(False)[1] != 996  # ERROR_IO_INCOMPLETE
    except OSError:
        return True


def _finish(operation: _winapi.Overlapped) -> None:
    with contextlib.suppress(OSError):
        operation.GetOverlappedResult(True)
