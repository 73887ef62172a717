"""Do one task at a time for the referee that started this process, until its input ends.

Both ways, a message is a pickle with its length in front. No bot holds either pipe. A worker imports neither
trio nor numpy, which keeps it cheap to start.
"""

import contextlib
import errno
import gc
import os
import pickle
import queue
import threading
import time
import traceback
from collections.abc import Callable
from typing import Literal, NoReturn, TypeAlias

from referee.cancelling import Cancelled, cancelled_by
from referee.errors import Bug, RefereeError
from referee.platform import PLATFORM
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor

LENGTH_BYTES = 4
PULSE_SECONDS = 1

# An "item" is a part of the answer, and a "pulse" a sign of life. "done" or "error" ends a task.
Kind: TypeAlias = Literal["item", "pulse", "done", "error"]


def framed(message: object) -> bytes:
    data = pickle.dumps(message)
    return len(data).to_bytes(LENGTH_BYTES) + data


class _Worker:
    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        for descriptor in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        self._sending = threading.Lock()
        self._orders: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._input_ended = False
        self._busy = False
        # Whether the task must show that it is getting on, and whether it has since the last pulse.
        self._watched = self._alive = False

    def serve(self, reaper: Reaper) -> None:
        for background in (self._listen, self._pulse):
            threading.Thread(target=background, daemon=True).start()
        while order := self._orders.get():
            self._busy = True
            answer = self._do(order, reaper)
            self._busy = self._watched = False
            self._send(*answer)
            # A table's processes refer to each other, and games alone would take hours to set this off.
            gc.collect()

    def _do(self, order: bytes, reaper: Reaper) -> tuple[Kind, object]:
        try:
            task: Callable[..., object]
            task, arguments, self._watched = pickle.loads(order)
            with cancelled_by(self._check), Supervisor(reaper) as supervisor:
                return "done", task(*arguments, lambda item: self._send("item", item), supervisor)
        except (RefereeError, OSError) as error:
            return "error", error
        except MemoryError:
            return "error", OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))
        except Exception:
            return "error", Bug(traceback.format_exc().rstrip())

    def _check(self) -> None:
        self._alive = True
        if self._input_ended:
            raise Cancelled

    def _send(self, kind: Kind, value: object) -> None:
        data = framed((kind, value))
        with self._sending:
            try:
                self._output.write(data)
                self._output.flush()
            except OSError as error:
                if not PLATFORM.is_broken_pipe(error):
                    raise
                raise Cancelled from None

    def _listen(self) -> None:
        while length := int.from_bytes(self._input.read(LENGTH_BYTES)):
            self._orders.put(self._input.read(length))
        # This also covers a referee that was killed.
        self._input_ended = True
        self._orders.put(None)

    def _pulse(self) -> None:
        with contextlib.suppress(Cancelled):
            while True:
                time.sleep(PULSE_SECONDS)
                if self._busy and (self._alive or not self._watched):
                    self._alive = False
                    self._send("pulse", None)


def main() -> NoReturn:
    # The program around the referee may have blocked or ignored these, and children inherit that.
    PLATFORM.reset_signals()
    # Games make many objects and no cycles.
    gc.set_threshold(50_000)
    gc.freeze()
    worker, reaper = _Worker(), Reaper()
    with contextlib.suppress(Cancelled):
        worker.serve(reaper)
    reaper.close()
    # The listener may be in the middle of a read.
    os._exit(0)
