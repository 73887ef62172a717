"""Look after one running bot: its pipes, its log, what it uses, and its end."""

import contextlib
import os
import shutil
import tempfile
import time

import msgspec

from referee.errors import RefereeError
from referee.platform import PLATFORM
from referee.platform.base import Usage
from referee.protocol.faults import BotFault
from referee.protocol.limits import MAX_TASKS, MIB
from referee.runtime.crash_hints import OUT_OF_MEMORY, crash_hint
from referee.runtime.log import Log
from referee.runtime.program import Program
from referee.runtime.sandbox import READY_MARK
from referee.runtime.supervisor import CANNOT_RUN, Supervisor


class BotProcess:
    """A `BotProcess` is one running bot. `stdin`, `stdout` and `stderr` are our ends, and never block."""

    def __init__(self, program: Program, memory_mb: int, supervisor: Supervisor) -> None:
        self.program = program
        self.log = Log()
        self.stderr_open = True
        self._memory_mb = memory_mb
        self._supervisor = supervisor
        self._sandbox_starting = program.sandboxed
        self._paused: list[int] = []
        self._scratch: str | None = None
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            self.stdin, stdin = _pipe(ours, theirs, we_write=True)
            self.stdout, stdout = _pipe(ours, theirs, we_write=False)
            self.stderr, stderr = _pipe(ours, theirs, we_write=False)
            self._measured_end = self.stdin
            if not PLATFORM.measures_pipe_at_write_end:
                self._measured_end = os.dup(stdin)
                ours.callback(PLATFORM.close, self._measured_end)
            launch = program.launch
            if not program.sandboxed:
                self._scratch = tempfile.mkdtemp(dir=program.scratch_root)
                scratch = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._scratch)
                launch = msgspec.structs.replace(launch, env=launch.env | scratch)
            try:
                self.child = supervisor.spawn(launch, stdin, stdout, stderr, memory_mb * MIB)
            except OSError as error:
                if program.sandboxed or error.errno not in CANNOT_RUN:
                    raise
                hint = "It must be a script, or a program built for this machine."
                raise BotFault("crash", f"cannot be run ({error.strerror})", hint) from None
            ours.pop_all()
        self._stderr_poll = PLATFORM.poller(self.stderr)
        self._descriptors = list({self.stdin, self.stdout, self.stderr, self._measured_end})

    def usage(self) -> Usage:
        return self.measured_usage() or Usage()

    def measured_usage(self) -> Usage | None:
        return self._supervisor.usage(self.child)

    def check_limits(self, usage: Usage) -> None:
        limit = self._memory_mb * MIB
        if len(usage.threads) > MAX_TASKS + 2:
            hint = "Start fewer, and wait for those that have finished. A table has one core anyway."
            raise BotFault("memory", f"ran over {MAX_TASKS} processes and threads", hint)
        if usage.resident > limit and (used := PLATFORM.proportional_memory(usage)) > limit:
            raise self._memory_fault(f"used {used // MIB} MiB of memory")

    def read_stderr(self) -> bool:
        """Move what is waiting on stderr to the log, and return whether there was anything."""
        # Asking first is cheaper than an error, and there is mostly nothing.
        if not self._stderr_poll.poll(0):
            return False
        data = PLATFORM.read(self.stderr, 65536)
        self.stderr_open = bool(data)
        if self._sandbox_starting and READY_MARK in data:
            self._sandbox_starting = False
            data = data.replace(READY_MARK, b"", 1)
        self.log.write(data)
        return self.stderr_open

    def unread_input(self) -> int:
        return PLATFORM.unread(self._measured_end)

    def pause(self) -> None:
        self._paused = self.usage().pids
        PLATFORM.pause(self._paused, True)

    def resume(self) -> None:
        if self._paused:
            PLATFORM.pause(self._paused, False)
            self._paused = []

    def crash_fault(self, starting: bool) -> BotFault:
        """Return the fault of a bot whose output has ended. If `starting`, it has yet to answer hello."""
        # The exit status comes a moment after the end of output.
        deadline = time.monotonic() + 0.25
        while self.child.poll() is None and time.monotonic() < deadline:
            self.read_stderr()
            time.sleep(0.001)
        self.read_stderr()
        if self._sandbox_starting:
            raise RefereeError(
                f"the sandbox could not be set up for {self.program.name}, so no bot is blamed: "
                f"{self.log.take().strip()}\nFree some memory or processes, and try again.",
                {"jobs": "Or lower {}."},
            )
        if OUT_OF_MEMORY.search(self.log.tail):
            return self._memory_fault("filled its heap")
        if PLATFORM.was_refused_memory(self.child):
            return self._memory_fault("asked for too much memory")
        code = self.child.returncode
        hint = crash_hint(self.program, self.log.tail, code, starting)
        return BotFault("crash", "closed its stdout" if code is None else self._describe_exit(code), hint)

    def close_input(self) -> None:
        if self.stdin in self._descriptors:
            self._descriptors.remove(self.stdin)
            PLATFORM.close(self.stdin)

    def end(self) -> None:
        if not self._descriptors:
            return
        try:
            self._supervisor.end(self.child)
            self.read_stderr()
        finally:
            while self._descriptors:
                PLATFORM.close(self._descriptors.pop())
        if self._scratch:
            with contextlib.suppress(RecursionError):
                shutil.rmtree(self._scratch, ignore_errors=True)

    def _describe_exit(self, code: int) -> str:
        # bubblewrap reports a signal as a shell does.
        if name := PLATFORM.signal_name(128 - code if self.program.sandboxed else code):
            return f"was ended by {name}"
        return f"exited with code {code}"

    def _memory_fault(self, what: str) -> BotFault:
        hint = "Keep less from game to game, or ask the host to raise memory_mb. Child processes count too."
        return BotFault("memory", f"{what}, with a limit of {self._memory_mb} MiB", hint)


def _pipe(ours: contextlib.ExitStack, theirs: contextlib.ExitStack, we_write: bool) -> tuple[int, int]:
    our_end, their_end = PLATFORM.pipe(we_write)
    ours.callback(PLATFORM.close, our_end)
    theirs.callback(os.close, their_end)
    return our_end, their_end
