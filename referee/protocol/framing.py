"""Turn a bot's stdout into replies, in bounded memory. Bad output raises only `ProtocolError`."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from referee.protocol.messages import AgentReply, ChallengeReply, PlayReply, Reply
from referee.text import LEGACY_ENCODING

MAX_LINE = 64 * 1024
MAX_CHATTER = 1024 * 1024
_BOM = b"\xef\xbb\xbf"

R = TypeVar("R", bound=Reply)

HELLO_REPLY = msgspec.json.Decoder(Reply)
PLAY_REPLY = msgspec.json.Decoder(PlayReply)
CHALLENGE_REPLY = msgspec.json.Decoder(ChallengeReply)
DECODERS: dict[type[Reply], msgspec.json.Decoder[Any]] = {
    Reply: HELLO_REPLY,
    PlayReply: PLAY_REPLY,
    ChallengeReply: CHALLENGE_REPLY,
    AgentReply: msgspec.json.Decoder(AgentReply),
}
_EXAMPLE_FIELDS: dict[object, str] = {PLAY_REPLY: ',"cards":["2C"]', CHALLENGE_REPLY: ',"call":false'}
# ValueError covers bad UTF-8 and numbers with too many digits.
DECODE_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)


class ProtocolError(Exception):
    def __init__(self, problem: str, hint: str, line: bytes) -> None:
        super().__init__(problem)
        self.problem = problem
        self.hint = hint
        self.line = line


class Framer:
    """A `Framer` splits a stream of bytes into reply lines and chatter, wherever its chunks were cut."""

    def __init__(self, on_chatter: Callable[[bytes], None]) -> None:
        self.buffer = bytearray()
        self._on_chatter = on_chatter
        self._chatter = 0

    def feed(self, data: bytes) -> None:
        self.buffer += data

    def next_reply(self) -> bytes | None:
        """Return the next whole line that starts with `{`, or None until more has been fed."""
        self.skip_chatter()
        if self._chatter > MAX_CHATTER:
            hint = "Print debugging text to stderr, and less of it."
            raise ProtocolError("printed over 1 MiB of chatter in one decision", hint, b"")
        if self._first_line_is_too_long():
            hint = "Keep each line short, and end it with a newline."
            raise ProtocolError("wrote a line of over 64 KiB", hint, bytes(self.buffer[:500]))
        end = self.buffer.find(b"\n") + 1
        if not end:
            return None
        line = _trimmed(bytes(self.buffer[:end]))
        del self.buffer[:end]
        self._chatter = 0
        return line

    def skip_chatter(self) -> None:
        """Pass on whole lines up to the next reply."""
        while (end := self.buffer.find(b"\n") + 1) and not self._first_line_is_too_long():
            raw = bytes(self.buffer[:end])
            line = _trimmed(raw)
            if line.startswith(b"{") or self._chatter > MAX_CHATTER:
                return
            del self.buffer[:end]
            self._chatter += end
            if line:
                self._on_chatter(raw)

    def _first_line_is_too_long(self) -> bool:
        end = self.buffer.find(b"\n")
        length = len(self.buffer) if end < 0 else end
        return length > MAX_LINE and self.buffer[MAX_LINE:length] != b"\r"


def _trimmed(line: bytes) -> bytes:
    return line.lstrip().removeprefix(_BOM).strip()


def decode_reply(line: bytes, decoder: msgspec.json.Decoder[R], request_id: int) -> R:
    try:
        text = _as_utf8(line)
        if HELLO_REPLY.decode(text).id == request_id:
            return _decode_with_any_note(text, decoder)
    except msgspec.ValidationError as error:
        hint = f"A reply here looks like {_example(decoder, request_id)}; stdout is for replies only."
        raise ProtocolError(f"sent a reply of the wrong shape: {error}", hint, line) from None
    except DECODE_ERRORS:
        hint = (
            "Write one UTF-8 JSON object a line with a JSON library: double quotes, true and false in "
            "lower case, no indentation. Print debugging text to stderr."
        )
        raise ProtocolError("sent a line that starts with { but is not JSON", hint, line) from None
    hint = "Copy the id of each request, answer it once, and never answer a message that has no id."
    raise ProtocolError(f"answered with the wrong id, where {request_id} was due", hint, line)


def _as_utf8(line: bytes) -> bytes:
    """Return the line in UTF-8. Only its note may be in a legacy code page, as is usual on Windows."""
    try:
        line.decode()
        return line
    except UnicodeDecodeError:
        text = line.decode(LEGACY_ENCODING, errors="replace").encode()
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        fields.pop("note", None)
        if not msgspec.json.encode(fields).isascii():
            raise
        return text


def _decode_with_any_note(line: bytes, decoder: msgspec.json.Decoder[R]) -> R:
    """Decode a reply, and ignore a note that is not text, as any other extra field is ignored."""
    try:
        return decoder.decode(line)
    except msgspec.ValidationError:
        fields = msgspec.json.decode(line, type=dict[str, msgspec.Raw])
        if fields.pop("note", None) is None:
            raise
        return decoder.decode(msgspec.json.encode(fields))


def _example(decoder: msgspec.json.Decoder[R], request_id: int) -> str:
    fields = _EXAMPLE_FIELDS.get(decoder, "")
    return f'{{"id":{request_id}{fields}}}'
