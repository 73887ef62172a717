"""Let blocking code be stopped by whoever started it, without knowing who that is."""

import contextlib
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

_thread = threading.local()


class Cancelled(BaseException):
    """`Cancelled` is raised in a job that nobody waits for any more."""


def check_cancelled() -> None:
    """Raise an exception if this thread's job has been cancelled.

    Blocking code calls this at least ten times a second, so that Ctrl-C is prompt.
    """
    if check := getattr(_thread, "check", None):
        check()


@contextlib.contextmanager
def cancelled_by(check: Callable[[], None]) -> Iterator[None]:
    """Make `check_cancelled` call `check` in this thread. `check` raises to stop the work."""
    outer = getattr(_thread, "check", None)
    _thread.check = check
    try:
        yield
    finally:
        _thread.check = outer


async def in_thread(job: Callable[..., T], *arguments: object) -> T:
    """Run `job` off the event loop. If the calling task is cancelled, so is the job at its next check."""
    import trio

    return await trio.to_thread.run_sync(_cancellably, job, arguments)


async def in_thread_of_its_own(job: Callable[..., T], *arguments: object) -> T:
    """Do as `in_thread` does, for a job that waits too long to take one of the threads that all share."""
    import trio

    return await trio.to_thread.run_sync(_cancellably, job, arguments, limiter=trio.CapacityLimiter(1))


def _cancellably(job: Callable[..., T], arguments: tuple[object, ...]) -> T:
    import trio

    with cancelled_by(trio.from_thread.check_cancelled):
        return job(*arguments)


@contextlib.asynccontextmanager
async def entered_in_thread(manager: contextlib.AbstractContextManager[T]) -> AsyncIterator[T]:
    """Enter and leave `manager` off the event loop, since both may block."""
    import trio

    stack = contextlib.ExitStack()

    async def leave(*error: Any) -> None:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(stack.__exit__, *error)

    async with contextlib.AsyncExitStack() as waiting:
        waiting.push_async_exit(leave)
        yield await in_thread(stack.enter_context, manager)
