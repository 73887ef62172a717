"""Share the machine among the checks of uploads, so that slow builds never hold up quick ones."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

from referee.live.signal import Signal

T = TypeVar("T")

# A check that takes longer than this gives its quick slot to the next upload.
QUICK_SECONDS = 15
SLOW_SLOTS = 4


class CheckSlots:
    """`CheckSlots` start each check in a quick slot, and move it to a slow one if it takes long."""

    def __init__(self, quick: int, quick_seconds: float | None = None, changed: Signal | None = None) -> None:
        self._quick_seconds = quick_seconds
        # It is sent when a slot comes free.
        self.changed = changed or Signal()
        self._quick, self._slow = trio.CapacityLimiter(quick), trio.CapacityLimiter(SLOW_SLOTS)

    @property
    def quick_in_use(self) -> int:
        return self._quick.borrowed_tokens

    async def run(self, check: Callable[[], Awaitable[T]], on_wait: Callable[[], None]) -> T:
        """Run `check`. If it is slow while no slow slot is free, call `on_wait` and start it again later."""
        ticket = object()
        try:
            await self._quick.acquire_on_behalf_of(ticket)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._move_when_slow, ticket, nursery.cancel_scope)
                result = await check()
                nursery.cancel_scope.cancel()
                return result
            self._release(ticket)
            on_wait()
            await self._slow.acquire_on_behalf_of(ticket)
            return await check()
        finally:
            self._release(ticket)

    async def _move_when_slow(self, ticket: object, check: trio.CancelScope) -> None:
        await trio.sleep(self._quick_seconds or QUICK_SECONDS)
        try:
            self._slow.acquire_on_behalf_of_nowait(ticket)
        except trio.WouldBlock:
            check.cancel()
        else:
            self._quick.release_on_behalf_of(ticket)
            self.changed.send()

    def _release(self, ticket: object) -> None:
        for slots in (self._quick, self._slow):
            if ticket in slots.statistics().borrowers:
                slots.release_on_behalf_of(ticket)
        self.changed.send()
