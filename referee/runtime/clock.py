"""Charge a bot for its own thinking and sleeping during one decision, and for nothing else."""

from referee.platform.base import Usage
from referee.protocol.faults import BotFault

# A reply this quick is not measured at all, which keeps the common case cheap.
FREE_MS = 5
SAMPLE_SECONDS = 0.008
# A sample says little about a long gap before it, when the referee itself was kept waiting.
_LONGEST_SLEEP = 0.010
_LONGEST_UNBROKEN_SLEEP = 0.040
_LONGEST_WAIT = 0.100
# Where sleep cannot be seen, a bot that uses no processor time for this long is taken to be asleep.
_STILL_SECONDS = 0.25


def wall_cap(allowed: float) -> float:
    return 20 * allowed + 2


class Clock:
    """A `Clock` times one decision, in seconds. Without figures of usage it falls back to wall time."""

    def __init__(
        self, allowed: float, now: float, usage: Usage | None, queued: float, free: float = 0.0
    ) -> None:
        """Start the clock. The first `free` seconds are not charged, and nor is one step of a coarse count.

        `queued` is the referee's running total of waiting for a core.
        """
        self.allowed = allowed
        self.thinking = 0.0
        self.sleeping = 0.0
        # Wall time, less the referee's own stalls.
        self.waited = 0.0
        self._free = free + (usage.cpu_step if usage else 0.0)
        self._then = now
        self._queued = queued
        self._cpu = usage.cpu if usage else 0.0
        self._was_idle = bool(usage and not usage.runnable)
        self._still = 0.0

    @property
    def charged(self) -> float:
        return max(0.0, self.thinking + self.sleeping - self._free)

    @property
    def expired(self) -> bool:
        return self.charged > self.allowed or self.waited > wall_cap(self.allowed)

    def sample(self, now: float, usage: Usage | None, queued: float, output_waiting: bool) -> None:
        """Charge for the time since the last sample.

        A bot with `output_waiting` may be idle only because the referee has yet to read its output.
        """
        gap = now - self._then
        stalled = max(0.0, gap - SAMPLE_SECONDS - (queued - self._queued))
        self._then, self._queued = now, queued
        self.waited += min(gap, _LONGEST_WAIT)
        if usage is None:
            self.thinking += min(gap, _LONGEST_SLEEP if output_waiting else _LONGEST_WAIT)
            return
        # The total dips when a child ends and is not yet reaped, so only a new high counts.
        thought = max(0.0, usage.cpu - self._cpu)
        self._cpu += thought
        if output_waiting:
            # While the referee was stopped, the bot may have answered and gone on to think off turn.
            thought = max(0.0, thought - stalled * len(usage.threads))
        if usage.runnable is None:
            self.thinking += thought
            self._infer_sleep(gap, is_still=not thought and not output_waiting)
            return
        # Reaped children are counted in whole ticks, which can credit earlier work to this gap.
        self.thinking += min(thought, gap * max(1, len(usage.threads)))
        idle = not usage.runnable and not output_waiting
        if idle:
            unbroken = self._was_idle and not thought
            self.sleeping += max(
                0.0, min(gap - thought, _LONGEST_UNBROKEN_SLEEP if unbroken else _LONGEST_SLEEP)
            )
        self._was_idle = idle

    def _infer_sleep(self, gap: float, is_still: bool) -> None:
        """Charge the whole of a long stillness. A short one may be a wait for a core."""
        before = self._still
        self._still = before + min(gap, _LONGEST_UNBROKEN_SLEEP) if is_still else 0.0
        if self._still > _STILL_SECONDS:
            self.sleeping += self._still - before if before > _STILL_SECONDS else self._still


def timeout_fault(
    clock: Clock, starting: bool, input_unread: bool, late_line: bytes | None, unfinished: bytes
) -> BotFault:
    """Return the fault for a bot that ran out of time, with the likeliest cause."""
    allowed = f"{clock.allowed * 1000:,.0f} ms allowed" + (" by startup_ms" if starting else "")
    outcome = "answered after" if late_line else "gave no reply in"
    problem = f"{outcome} {clock.charged * 1000:,.0f} ms, with {allowed}"
    too_slow = 'It was too slow, or is stuck in a loop. "time_ms" in each request says how long it has.'
    if clock.charged <= clock.allowed:
        problem = f"gave no reply in {clock.waited:.1f} s of wall time, the cap for the {allowed}"
        hint = "It was ready to run but hardly ran: it lowered its priority, or the machine is overloaded."
    elif late_line:
        hint = too_slow
    elif input_unread:
        hint = "It is not reading stdin. Read every line, and flush stdout after each reply."
    elif unfinished:
        hint = "Its last line is unfinished. End each reply with a newline, and flush stdout."
    elif clock.thinking > clock.sleeping:
        hint = too_slow
    else:
        hint = (
            "It was idle. If it had printed a reply, flush stdout after each line (in Python: "
            "print(line, flush=True)). Otherwise it slept, or left this request unanswered."
        )
    return BotFault("timeout", problem, hint, received=late_line or unfinished)
