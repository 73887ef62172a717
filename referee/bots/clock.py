"""Charges a bot for its own thinking and sleeping during one decision, and for nothing else."""

from referee.bots.usage import Usage

# A reply this quick is not measured at all, which keeps the common case cheap.
FREE_MS = 5
SAMPLE_SECONDS = 0.008
# A sample says little about a long gap before it, when the referee itself was kept waiting.
_LONGEST_NAP = 0.010
_LONGEST_UNBROKEN_NAP = 0.040
_LONGEST_WAIT = 0.100


def wall_cap(allowed: float) -> float:
    return 20 * allowed + 2


class Clock:
    """Times are in seconds. Without usage figures it falls back to wall time."""

    def __init__(self, allowed: float, now: float, usage: Usage | None) -> None:
        self.allowed = allowed
        self.thinking = 0.0
        self.sleeping = 0.0
        # Wall time, less the referee's own stalls.
        self.waited = 0.0
        self._then = now
        self._cpu = usage.cpu if usage else 0.0
        self._was_idle = bool(usage and not usage.runnable)

    @property
    def charged(self) -> float:
        return self.thinking + self.sleeping

    @property
    def expired(self) -> bool:
        return self.charged > self.allowed or self.waited > wall_cap(self.allowed)

    def sample(self, now: float, usage: Usage | None, output_waiting: bool) -> None:
        """A bot with `output_waiting` may be idle only because the referee has yet to read it."""
        gap = now - self._then
        self._then = now
        self.waited += min(gap, _LONGEST_WAIT)
        if usage is None:
            self.thinking += min(gap, _LONGEST_NAP if output_waiting else _LONGEST_WAIT)
            return
        # The total dips when a child ends and is not yet reaped, so only a new high counts.
        thought = max(0.0, usage.cpu - self._cpu)
        self._cpu += thought
        # Reaped children are counted in whole ticks, which can credit earlier work to this gap.
        self.thinking += min(thought, gap * max(1, len(usage.threads)))
        idle = not usage.runnable and not output_waiting
        if idle:
            unbroken = self._was_idle and not thought
            self.sleeping += max(0.0, min(gap - thought, _LONGEST_UNBROKEN_NAP if unbroken else _LONGEST_NAP))
        self._was_idle = idle
