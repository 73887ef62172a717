"""Seat a Python function. It gets what a process would read, as dicts, and has no clock."""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import msgspec

from referee.protocol.faults import BotFault
from referee.protocol.framing import DECODE_ERRORS
from referee.protocol.messages import Challenge, Hello, Notice, Play, Reply, Request, TimeLimits
from referee.text import shorten

Function: TypeAlias = Callable[[dict[str, Any]], object]
_NOT_A_REPLY = (TypeError, *DECODE_ERRORS)
_EXAMPLES = {Play: '"cards": ["2C"]', Challenge: '"call": False'}


class FunctionSeat:
    def __init__(self, name: str, function: Function, limits: TimeLimits) -> None:
        self.next_id = 0
        self.time_ms = limits.move_ms + limits.bank_ms
        self._name = name
        self._function = function

    def restart(self) -> None:
        """Make it hear hello before its next game, as a new process would after a forfeit."""
        self.next_id = 0

    def tell(self, message: Notice) -> None:
        if not self.next_id:
            self.put(Hello())
        self._call(message)

    def put(self, request: Request) -> object:
        """Send the request, and return whatever the function returns."""
        self.next_id += 1
        return self._call(request)

    def ask(self, request: Play | Challenge) -> Reply:
        answer = self.put(request)
        try:
            reply = msgspec.convert(answer, request.reply_type)
            # An illegal play is explained in JSON, which cannot hold every kind of str.
            if type(request) is Play:
                msgspec.json.encode(reply)
        except _NOT_A_REPLY:
            reply = _untidy_reply(request, answer)
        if reply.id != request.id:
            raise _fault(f"answered with the wrong id, where {request.id} was due", request, answer)
        return reply

    def _call(self, message: Request | Notice) -> object:
        try:
            # A deep copy, so the function may keep it or change it.
            return self._function(msgspec.to_builtins(message))
        except Exception as error:
            error.add_note(
                f"The bot {self._name} was sent: {shorten(repr(msgspec.to_builtins(message)), 2000)}"
            )
            raise


def _untidy_reply(request: Play | Challenge, answer: object) -> Reply:
    """Read a reply that has numpy's values, or that lacks the id, which a function cannot get wrong."""
    if isinstance(answer, Mapping) and "note" in answer:
        # A function's notes are not kept, so one of any type does no harm.
        answer = {key: value for key, value in answer.items() if key != "note"}
    try:
        fields = msgspec.json.decode(msgspec.json.encode(answer, enc_hook=_from_numpy))
        return msgspec.convert(
            {"id": request.id} | fields if isinstance(fields, dict) else fields, request.reply_type
        )
    except _NOT_A_REPLY as error:
        raise _fault(f"returned a reply of the wrong shape: {error}", request, answer) from None


def _from_numpy(value: Any) -> object:
    if not hasattr(value, "tolist"):
        raise TypeError(f"JSON has no {type(value).__name__}")
    return value.tolist()


def _fault(problem: str, request: Play | Challenge, answer: object) -> BotFault:
    hint = f'Return a dict such as {{"id": {request.id}, {_EXAMPLES[type(request)]}}}.'
    received = reprlib.repr(answer).encode(errors="backslashreplace")
    return BotFault("protocol", problem, hint, msgspec.json.encode(request), received)
