"""Explain to a bot's author why it forfeited."""

import re
import textwrap

import msgspec

from referee.errors import BadInput
from referee.rules.events import ForfeitReason
from referee.text import printable, printable_lines, shorten

# Node, Java and .NET name an error before its calls, so a long list of those would push it out of sight.
_RUNTIMES_CALL = re.compile(r"^[ \t]+at (?:.*[ (])?(?:node:|java\.base/).*\n", re.MULTILINE)
_OUTER_CALLS = re.compile(r"^((?:[ \t]+at .*\n){4})(?:[ \t]+at .*\n)+", re.MULTILINE)


class Explanation(msgspec.Struct, omit_defaults=True):
    """An `Explanation` says why a bot forfeited, in text that is safe to print.

    Only `reason`, `problem` and `hint` are free of the bot's own output.
    """

    reason: ForfeitReason
    problem: str
    hint: str = ""
    sent: str = ""
    received: str = ""
    stderr: str = ""

    def describe(self, bot: str, game: int) -> str:
        return f"{bot} forfeited game {game} ({self.reason}): it {self.problem}.\n{self.details()}"

    def details(self) -> str:
        """Return indented lines to go under a heading that gives the problem."""
        lines = []
        if self.sent:
            lines += [f"sent:      {self.sent}", f"came back: {self.received or '(nothing)'}"]
        if self.hint:
            lines.append(f"to fix:    {self.hint}")
        if self.stderr:
            lines += ["last lines of its log:", textwrap.indent(self.stderr, "  | ", lambda _: True)]
        return textwrap.indent("\n".join(lines), "  ")


class BotFault(Exception):
    """A `BotFault` is something that a bot did wrong. It is never raised for the referee's own trouble."""

    def __init__(
        self, reason: ForfeitReason, problem: str, hint: str = "", sent: bytes = b"", received: bytes = b""
    ) -> None:
        super().__init__(problem)
        self.reason = reason
        self.problem = problem
        self.hint = hint
        self.sent = sent
        self.received = received

    def explain(self, log_tail: bytes = b"") -> Explanation:
        log = _OUTER_CALLS.sub(r"\1", _RUNTIMES_CALL.sub("", printable_lines(log_tail)))
        last_lines = log.rstrip().split("\n")[-12:]
        return Explanation(
            self.reason,
            shorten(printable(self.problem), 300),
            self.hint,
            _one_line(self.sent),
            _one_line(self.received),
            "\n".join(shorten(line, 200) for line in last_lines),
        )


def _one_line(data: bytes) -> str:
    return shorten(printable(data[:2000].strip().decode(errors="backslashreplace")), 600)


class BrokenBot(BadInput):
    """A `BrokenBot` is raised for a bot that cannot be found, built or started."""
