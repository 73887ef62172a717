"""Send requests to one bot process and read its replies, on the clock.

`ask` holds the fast path, for a tidy reply within a few milliseconds. Anything else is handed, with the
bytes seen so far, to `_finish`, which is the whole protocol. Both give the same answer for the same bytes.
"""

import collections
import contextlib
import time
from collections.abc import Callable

import msgspec

from referee.cancelling import check_cancelled
from referee.platform import PLATFORM
from referee.protocol.faults import BotFault
from referee.protocol.framing import DECODE_ERRORS, DECODERS, Framer, ProtocolError, decode_reply
from referee.protocol.limits import Limits
from referee.protocol.messages import GameStart, Hello, Notice, Reply, Request
from referee.runtime.clock import FREE_MS, SAMPLE_SECONDS, Clock, timeout_fault
from referee.runtime.crash_hints import missing_packages_hint
from referee.runtime.process import BotProcess

read, write, yield_core = PLATFORM.read, PLATFORM.write, PLATFORM.yield_core
_encode = msgspec.json.encode
_encode_lines = msgspec.json.Encoder().encode_lines
# Small enough for Python's quickest allocator; a longer reply takes the slow path.
_QUICK_READ = 448


class Connection:
    """A `Connection` talks to one bot. After a `BotFault` the process has ended, and `fault` says why."""

    def __init__(
        self,
        process: BotProcess,
        limits: Limits,
        monitor: Callable[["Connection", Clock | None], None] = lambda asked, clock: check_cancelled(),
        trace: Callable[[str, bytes], None] | None = None,
    ) -> None:
        """Connect to the process.

        `monitor` is called often while this bot is asked. `trace` is shown every line, both ways.
        """
        self.process = process
        self.next_id = 0
        self.time_ms = limits.startup_ms
        self.fault: BotFault | None = None
        # The charge for the latest reply that was slow enough to measure, in seconds.
        self.charged: float | None = None
        # Seconds charged in all, and the most for one decision other than hello.
        self.spent = self.slowest = 0.0
        # Whether the table is alone on its core; its `Monitor` keeps this current.
        self.has_core_to_itself = False
        self._limits = limits
        self._own_wait = PLATFORM.own_wait
        self._monitor = monitor
        self._trace = trace
        self._framer = Framer(self._on_chatter)
        self._last_chatter: collections.deque[bytes] = collections.deque(maxlen=8)
        # Notices wait for the next request, so that a bot is not woken only to listen.
        self._unsent = b""
        self._paused_off_turn = False
        self._metered = False
        self._slow = trace is not None
        self._stdin, self._stdout = process.stdin, process.stdout
        self._read_stdout = PLATFORM.quick_reader(process.stdout)
        self._output = PLATFORM.poller(process.stdout, process.stderr)
        self._poll = self._output.poll
        # The fast path leaves stderr in its pipe: waking for each line that a bot logs would double its cost.
        self._await_stdout = PLATFORM.poller(process.stdout).poll

    def greet(self) -> None:
        self.ask(Hello())

    def tell(self, message: Notice | Hello) -> None:
        if isinstance(message, GameStart):
            self.time_ms = self._limits.move_ms + self._limits.bank_ms
        line = _encode(message)
        if self._trace:
            self._trace(">", line)
        self._unsent += line + b"\n"

    def ask(self, request: Request) -> Reply:
        decoder: msgspec.json.Decoder[Reply] = DECODERS[request.reply_type]
        request_id = self.next_id
        self.next_id = request_id + 1
        if not request_id & 7:
            self._monitor(self, None)
        data = self._unsent + _encode_lines((request,))
        if self._slow:
            clock = None
            if self._metered:
                clock = Clock(
                    self.time_ms / 1000,
                    time.monotonic(),
                    self.process.usage(),
                    self._own_wait(),
                    FREE_MS / 1000,
                )
            return self._finish(request, decoder, data, FREE_MS / 1000, clock)
        self._unsent = b""
        try:
            written = write(self._stdin, data)
        except (BlockingIOError, BrokenPipeError):
            written = 0
        line = None
        if self.has_core_to_itself:
            # Nobody else can get the core, so the bot does. That is cheaper than sleeping with a timer.
            yield_core()
            line = self._read_stdout(_QUICK_READ)
        if line is None:
            if not self._await_stdout(FREE_MS):
                # A bot that logged may have been blocked by a full pipe, so its free time starts again.
                free = FREE_MS / 1000 if self.process.read_stderr() else 0.0
                return self._finish(request, decoder, data[written:], free)
            line = read(self._stdout, _QUICK_READ)
        try:
            reply = decoder.decode(line)
            if (
                reply.id == request_id
                and written == len(data)
                and line.find(10) == len(line) - 1
                and line.isascii()
            ):
                return reply
        except DECODE_ERRORS:
            pass
        self._framer.feed(line)
        return self._finish(request, decoder, data[written:], FREE_MS / 1000)

    def pause_off_turn(self, wanted: bool) -> None:
        """Set whether the process is kept stopped except while it is asked. Call this off the bot's turn."""
        if wanted == self._paused_off_turn or self.fault:
            return
        self._paused_off_turn = wanted
        self._slow = True
        if wanted:
            self.process.pause()
        else:
            self.process.resume()

    def meter(self, wanted: bool) -> None:
        """Set whether the clock starts before each request, rather than after a silence.

        That costs too much for a quick bot. But a heavy one could crowd the referee off the core, and
        think for nothing until the referee notices the silence.
        """
        self._metered = wanted
        self._slow |= wanted

    def fail(self, fault: BotFault) -> None:
        """End the process now; its next request raises `fault`."""
        self.fault = fault
        self._slow = True
        self.process.end()

    def deliver(self) -> None:
        """Send the waiting notices now."""
        if not self.fault:
            self._unsent = self._write(self._unsent)

    def flush(self, patience: float) -> None:
        """Deliver waiting notices, and give the bot a moment to act on them and to log."""
        if self.fault:
            return
        self.deliver()
        # Where a bot's state cannot be seen, it must at least get a moment.
        rested = PLATFORM.shows_sleep
        deadline = time.monotonic() + (0 if self._paused_off_turn else patience)
        while time.monotonic() < deadline and self.process.child.poll() is None:
            check_cancelled()
            if not rested:
                time.sleep(PLATFORM.settling_seconds)
            rested = False
            self._drain_off_turn()
            settled = not self.process.unread_input() and not self.process.usage().runnable
            if settled and not self._drain_off_turn():
                return
        self._drain_off_turn()

    def hang_up(self) -> None:
        """Send the end of input, which tells a bot to exit."""
        if not self.fault:
            self.pause_off_turn(False)
            self._write(self._unsent)
            self.process.close_input()

    def await_exit(self, deadline: float) -> bool:
        """Wait for the process to exit by itself, and return whether it did so before the deadline."""
        while not self.fault and time.monotonic() < deadline:
            check_cancelled()
            ended = self.process.child.poll() is not None
            if not self._drain_off_turn() and not ended:
                time.sleep(0.001)
            if ended:
                return True
        return False

    def last_words(self) -> bytes | None:
        """Return a reply that nothing asked for, if one has been read."""
        with contextlib.suppress(ProtocolError):
            return self._framer.next_reply()
        return None

    def _drain_off_turn(self) -> bool:
        """Log what the bot wrote unasked. A line that looks like a reply stays for the next request."""
        busy = self.process.read_stderr()
        buffer = self._framer.buffer
        if len(buffer) < 65536:
            with contextlib.suppress(BlockingIOError):
                data = read(self._stdout, 65536)
                self._framer.feed(data)
                busy |= bool(data)
            self._framer.skip_chatter()
            self._slow |= bool(buffer)
        return busy

    def _finish(
        self,
        request: Request,
        decoder: msgspec.json.Decoder[Reply],
        unsent: bytes,
        free: float,
        clock: Clock | None = None,
    ) -> Reply:
        self._unsent = b""
        if self._trace:
            self._trace(">", _encode(request))
        try:
            if self.fault:
                raise self.fault
            self.process.resume()
            try:
                reply = decode_reply(
                    self._await_line(unsent, time.monotonic() + free, clock), decoder, request.id
                )
            except ProtocolError as error:
                raise BotFault("protocol", error.problem, error.hint, received=error.line) from None
        except BotFault as fault:
            fault.sent = _encode(request)
            self.fail(fault)
            raise
        if self._paused_off_turn:
            self.process.pause()
        self._slow = bool(self._framer.buffer or self._paused_off_turn or self._metered or self._trace)
        return reply

    def _await_line(self, unsent: bytes, next_sample: float, clock: Clock | None) -> bytes:
        line = None
        exited = False
        while True:
            unsent = self._write(unsent)
            line = line or self._framer.next_reply()
            if line and not unsent:
                break
            wait = 0 if exited else max(0.0, next_sample - time.monotonic())
            arrived = self._read(min(wait, 0.001) if unsent else wait, want_stdout=not line)
            if exited and not arrived:
                # A child of the bot may be keeping the pipe open.
                raise self._crashed()
            if time.monotonic() < next_sample:
                continue
            if not unsent and (line := line or self._framer.next_reply()):
                break
            if exited:
                raise self._crashed()
            if clock and clock.expired:
                raise self._timed_out(clock, bool(unsent), None)
            clock = self._sample(clock, awaited=not line)
            exited = self.process.child.poll() is not None
            self._monitor(self, clock)
            # Before any ruling the pipe is read once more.
            next_sample = time.monotonic() + (0 if clock.expired else SAMPLE_SECONDS)
        if self._trace:
            self._trace("<", line)
        if clock:
            self._sample(clock, awaited=True, replied=True)
            if clock.charged > clock.allowed:
                raise self._timed_out(clock, False, line)
            self.charged = clock.charged
            self._tally(clock)
            self.time_ms -= max(0, int(clock.charged * 1000) - self._limits.move_ms)
        return line

    def _tally(self, clock: Clock) -> None:
        self.spent += clock.charged
        if self.next_id > 1:
            self.slowest = max(self.slowest, clock.charged)

    def _sample(self, clock: Clock | None, awaited: bool, replied: bool = False) -> Clock:
        usage = self.process.measured_usage()
        if usage:
            self.process.check_limits(usage)
        if clock is None:
            return Clock(self.time_ms / 1000, time.monotonic(), usage, self._own_wait())
        # Looked at after the threads: a bot that has just answered is idle through no fault of its own.
        waiting = replied or (awaited and any(ready == self._stdout for ready, _ in self._poll(0)))
        clock.sample(time.monotonic(), usage, self._own_wait(), waiting)
        return clock

    def _write(self, data: bytes) -> bytes:
        """Write as much as the pipe takes, and return the rest."""
        try:
            return data and data[write(self._stdin, data) :]
        except BlockingIOError:
            return data
        except BrokenPipeError:
            # Either it has ended, which its stdout will show, or it closed its stdin and will time out.
            return b""

    def _read(self, wait: float, want_stdout: bool) -> bool:
        """Wait for output and take it in. Return whether any came on stdout."""
        arrived = False
        for descriptor, _ in self._poll(wait * 1000):
            if descriptor != self._stdout:
                self.process.read_stderr()
                if not self.process.stderr_open:
                    self._output.unregister(descriptor)
            elif want_stdout:
                data = read(descriptor, 65536)
                if not data:
                    raise self._crashed()
                self._framer.feed(data)
                arrived = True
            else:
                time.sleep(wait)
        return arrived

    def _on_chatter(self, line: bytes) -> None:
        if self._trace:
            self._trace("<", line)
        self._last_chatter.append(line)
        self.process.log.write(line)

    def _crashed(self) -> BotFault:
        fault = self.process.crash_fault(starting=self.next_id == 1)
        fault.received = bytes(self._framer.buffer)
        return fault

    def _timed_out(self, clock: Clock, input_unread: bool, late_line: bytes | None) -> BotFault:
        input_unread = input_unread or (clock.sleeping > clock.thinking and self.process.unread_input() > 0)
        self._tally(clock)
        fault = timeout_fault(clock, self.next_id == 1, input_unread, late_line, bytes(self._framer.buffer))
        glued = next((line for line in self._last_chatter if _holds_reply(line, self.next_id - 1)), None)
        if glued and not late_line:
            fault.received = glued
            fault.hint = (
                "Its reply followed other text on its line, and only a line that starts with { counts. "
                "Print debugging text and prompts to stderr."
            )
        if self.next_id == 1 and (missing := self.process.program.missing_packages):
            fault.hint += f" {missing_packages_hint(missing)}"
        return fault


def _holds_reply(line: bytes, request_id: int) -> bool:
    """Return whether a logged line ends in the reply to this request, and not in a copy of the request."""
    end = line[-2000:]
    for start in (index for index, byte in enumerate(end) if byte == ord("{")):
        with contextlib.suppress(*DECODE_ERRORS):
            message = msgspec.json.decode(end[start:])
            return bool(message.get("id") == request_id and "type" not in message)
    return False
