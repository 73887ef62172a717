"""Start the processes of one table together, replace them after a forfeit, and end them together."""

import contextlib
import functools
import time
from collections.abc import Callable, Sequence

from referee.match.monitor import Monitor
from referee.platform import PLATFORM
from referee.protocol.faults import BotFault, Explanation
from referee.protocol.limits import TIMEOUTS_IN_A_ROW, Limits
from referee.runtime.connection import Connection
from referee.runtime.process import BotProcess
from referee.runtime.program import Program
from referee.runtime.supervisor import Supervisor

_LOG_PATIENCE = 0.1
_EXIT_PATIENCE = 0.25


class Lineup:
    """A `Lineup` holds the processes of one table. Use it as a context manager.

    Bots go by their position in `programs`, which has None where a person or a function sits.
    """

    def __init__(
        self,
        programs: Sequence[Program | None],
        limits: Limits,
        supervisor: Supervisor,
        timeouts: Sequence[int] = (),
        trace: Callable[[str, str, bytes], None] | None = None,
    ) -> None:
        self.bots: dict[int, Connection] = {}
        self._programs = {position: program for position, program in enumerate(programs) if program}
        self._limits = limits
        self._supervisor = supervisor
        self._timeouts = list(timeouts) or [0] * len(programs)
        self._trace = trace
        self._monitor = Monitor()
        # The bots whose process has yet to finish a game.
        self.new: set[int] = set()

    def __enter__(self) -> "Lineup":
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.ExitStack() as stack:
            if self._monitor.pin:
                stack.callback(self._monitor.pin.release)
            for bot in self.bots.values():
                stack.callback(bot.process.end)

    def start_missing(self) -> dict[int, BotFault]:
        """Start each bot that is not running. Those returned forfeit the coming game."""
        faults: dict[int, BotFault] = {}
        if len(self.bots) == len(self._programs):
            return faults
        for position, program in self._programs.items():
            if self._timeouts[position] >= TIMEOUTS_IN_A_ROW:
                problem = "was not asked, after three timeouts in a row in this match"
                faults[position] = BotFault("timeout", problem, "See the first of those timeouts.")
            elif position not in self.bots:
                try:
                    process = BotProcess(program, self._limits.memory_mb, self._supervisor)
                except BotFault as fault:
                    faults[position] = fault
                    continue
                trace = functools.partial(self._trace, program.name) if self._trace else None
                self.bots[position] = Connection(process, self._limits, self._monitor, trace)
                self._monitor.add(self.bots[position])
                self.new.add(position)
        # They start side by side, but each one's clock runs only once it is asked.
        for position in sorted(self.new):
            try:
                self.bots[position].greet()
            except BotFault as fault:
                faults[position] = fault
        if self._supervisor.may_pin and not self._monitor.pin:
            self._monitor.pin = PLATFORM.pin()
        for position in self.new:
            self._monitor.started(self.bots[position])
        return faults

    def watch(self) -> None:
        """Hold the bots to their limits while none of them is being asked."""
        self._monitor(None, None)

    def busy_clock(self) -> float:
        """Read a clock that runs while this table uses a core, or always if the system does not show that."""
        if PLATFORM.shortfall:
            return time.monotonic()
        return time.thread_time() + sum(bot.process.usage().cpu for bot in self.bots.values())

    def finish_game(
        self, faults: dict[int, BotFault], last: bool
    ) -> tuple[dict[int, Explanation], dict[int, str]]:
        """End the processes that forfeited, or all after the `last` game. Return the faults and the logs."""
        for position, fault in faults.items():
            if position in self.bots:
                self.bots[position].fail(fault)
        if last:
            self._dismiss()
        else:
            self._collect_final_logs()
        logs: dict[int, str] = {}
        for position, bot in self.bots.items():
            if bot.process.log.tail and (text := bot.process.log.take()):
                logs[position] = text
        self.new.clear()
        explanations = {}
        for position, fault in faults.items():
            ended = self.bots.pop(position, None)
            explanations[position] = fault.explain(ended.process.log.tail if ended else b"")
        self._timeouts = [
            count + 1 if position in faults and faults[position].reason == "timeout" else 0
            for position, count in enumerate(self._timeouts)
        ]
        return explanations, logs

    def _collect_final_logs(self) -> None:
        """Wait for what the bots log on hearing the result. Quiet bots need no waking."""
        talkative = []
        for position, bot in self.bots.items():
            if not bot.fault and (bot.process.read_stderr() or bot.process.log.tail or position in self.new):
                bot.deliver()
                talkative.append(bot)
        for bot in talkative:
            bot.flush(_LOG_PATIENCE)

    def _dismiss(self) -> None:
        for bot in self.bots.values():
            bot.hang_up()
        deadline = time.monotonic() + _EXIT_PATIENCE
        for bot in self.bots.values():
            bot.await_exit(deadline)
            bot.process.end()
