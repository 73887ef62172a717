"""Watch the bots at a table between their turns: their memory, their processes and their use of the core."""

import time

import msgspec

from referee.cancelling import check_cancelled
from referee.platform.base import Pin, Usage
from referee.protocol.faults import BotFault
from referee.runtime.clock import Clock
from referee.runtime.connection import Connection

_ROUND_SECONDS = 0.1
# A compiler thread or a garbage collector is busy for a moment; only lasting use is paused.
_MOST_BUSY_ROUNDS = 5
_PAUSE_SECONDS = 2.0
# A bot that uses this much CPU for each request is metered, for a while.
_HEAVY_SECONDS = 0.002
_METER_SECONDS = 2.0


class _Watch(msgspec.Struct):
    cpu: float = 0.0
    requests: int = 0
    metered_until: float = 0.0
    busy_rounds: int = 0
    paused_until: float = 0.0


class Monitor:
    def __init__(self) -> None:
        self.pin: Pin | None = None
        self._watches: dict[Connection, _Watch] = {}
        self._due = time.monotonic() + _ROUND_SECONDS

    def add(self, bot: Connection) -> None:
        self._watches = {other: watch for other, watch in self._watches.items() if not other.fault}
        self._watches[bot] = _Watch()

    def started(self, bot: Connection) -> None:
        """Pin a bot that has answered hello. What it used while it started is not held against it."""
        usage = bot.process.usage()
        self._watches[bot] = _Watch(cpu=usage.cpu)
        bot.meter(False)
        if self.pin:
            self.pin.apply(usage.threads)
            bot.has_core_to_itself = self.pin.alone

    def __call__(self, asked: Connection | None, clock: Clock | None) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        check_cancelled()
        # A bot that has waited out its whole allowance is being starved: its opponents must make way.
        starved = clock is not None and clock.waited - clock.charged > max(clock.allowed, _ROUND_SECONDS)
        used = 0.0
        for bot, watch in self._watches.items():
            if bot.fault:
                continue
            usage = bot.process.usage()
            if self.pin:
                self.pin.apply(usage.threads)
            cpu, watch.cpu = max(0.0, usage.cpu - watch.cpu), usage.cpu
            used += cpu
            requests, watch.requests = bot.next_id - watch.requests, bot.next_id
            if cpu > _HEAVY_SECONDS * max(1, requests):
                watch.metered_until = now + _METER_SECONDS
            bot.meter(now < watch.metered_until)
            try:
                bot.process.check_limits(usage)
            except BotFault as fault:
                # With a clock running, the asked bot's own samples rule on it.
                if bot is not asked or clock is None:
                    bot.fail(fault)
                continue
            if bot is not asked and bot.next_id:
                _pause_if_busy_off_turn(bot, watch, usage, cpu, starved)
        if self.pin:
            self.pin.review(used)
            any_busy = any(watch.busy_rounds > 1 for watch in self._watches.values())
            for bot in self._watches:
                bot.has_core_to_itself = self.pin.alone and not any_busy
        self._due = time.monotonic() + _ROUND_SECONDS


def _pause_if_busy_off_turn(bot: Connection, watch: _Watch, usage: Usage, cpu: float, starved: bool) -> None:
    now = time.monotonic()
    if now < watch.paused_until:
        return
    busy = usage.runnable and cpu > _ROUND_SECONDS / 20
    if busy:
        # A bot that has just answered may only be waiting for the core in order to go back to sleep.
        time.sleep(0.0002)
        busy = bot.process.usage().runnable
    watch.busy_rounds = max(0, min(watch.busy_rounds + (1 if busy else -1), _MOST_BUSY_ROUNDS + 1))
    if busy and (starved or watch.busy_rounds >= _MOST_BUSY_ROUNDS):
        watch.paused_until = now + _PAUSE_SECONDS
    bot.pause_off_turn(now < watch.paused_until)
