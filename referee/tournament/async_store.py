"""Let trio tasks share a database without blocking the event loop."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Generic, TypeVar

import trio

from referee.cancelling import entered_in_thread, in_thread
from referee.results.store import Store, open_store

S = TypeVar("S")
T = TypeVar("T")


class AsyncStore(Generic[S]):
    """An `AsyncStore` lets tasks use a store one at a time, off the event loop."""

    def __init__(self, store: S) -> None:
        self._store = store
        self._turn = trio.Lock()

    async def do(self, job: Callable[[S], T]) -> T:
        async with self._turn:
            return await in_thread(job, self._store)


@contextlib.asynccontextmanager
async def open_async_store(folder: Path) -> AsyncIterator[AsyncStore[Store]]:
    """Open the results for writing. The caller holds `lock_results`."""
    async with entered_in_thread(open_store(folder)) as store:
        yield AsyncStore(store)
