"""Run an asynchronous job for blocking code.

trio gets a thread of its own. So it meets no event loop of the caller's, and installs no signal handler.
"""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

import trio

from referee.errors import only_first_error

T = TypeVar("T")


@contextlib.contextmanager
def entered(manager: contextlib.AbstractAsyncContextManager[T]) -> Iterator[T]:
    """Enter `manager` as `async with` would.

    On leaving, by Ctrl-C too, it waits until the manager has cleaned up.
    """
    value: Future[T] = Future()
    ended: Future[None] = Future()
    leaving = threading.Event()

    async def cancel_on_leaving(scope: trio.CancelScope) -> None:
        await trio.to_thread.run_sync(leaving.wait, abandon_on_cancel=True)
        scope.cancel()

    async def hold() -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel_on_leaving, nursery.cancel_scope)
            async with manager as result:
                value.set_result(result)
                await trio.sleep_forever()

    def run() -> None:
        try:
            with only_first_error():
                trio.run(hold)
        except BaseException as error:
            if not value.done():
                value.set_exception(error)
            else:
                ended.set_exception(error)
                return
        ended.set_result(None)

    # A daemon, so that a manager that is never left cannot keep Python from exiting.
    thread = threading.Thread(target=run, name="referee", daemon=True)
    try:
        thread.start()
        # In short waits, because Ctrl-C cannot end a long one on Windows.
        while not wait([value], 0.1).done:
            pass
        yield value.result()
    finally:
        leaving.set()
        # Neither holds if it never started, or in a fork of this process.
        if thread.is_alive() or ended.done():
            ended.result()
