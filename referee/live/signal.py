"""Let tasks wait for a change, any number of times."""

from collections.abc import Callable

import trio


class Signal:
    """A `Signal` wakes every task that is waiting for it, and can then be waited for again."""

    def __init__(self) -> None:
        self._event = trio.Event()

    def send(self) -> None:
        self._event.set()
        self._event = trio.Event()

    async def wait(self) -> None:
        await self._event.wait()

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait until `condition` holds. Whoever makes it true must send this signal."""
        while not condition():
            await self.wait()
