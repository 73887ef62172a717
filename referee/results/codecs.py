"""Turn values into stored bytes and back. Whatever cannot be decoded raises `Damaged`."""

import functools
import struct
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from referee.rules.record import GameRecord, Tally

T = TypeVar("T")

TALLY_FIELDS = Tally.__struct_fields__
_TALLY = struct.Struct("<13I")
TALLY_BYTES = _TALLY.size
_RECORD = msgspec.msgpack.Decoder(GameRecord)
_UNREADABLE = (msgspec.DecodeError, ValueError, TypeError, RecursionError, OverflowError)

encode_record = msgspec.msgpack.Encoder().encode


class Damaged(Exception):
    """`Damaged` is raised when the database opens, but what it holds makes no sense."""


def decode_record(data: bytes) -> GameRecord:
    try:
        return _RECORD.decode(data)
    except _UNREADABLE:
        raise Damaged("its record cannot be read") from None


def opener_offset(record: GameRecord) -> int:
    """Return where the opener's byte is in this record, and in any other with as many seats and cards."""
    return len(encode_record([record.hands]))


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def from_json(text: str, kind: type[T], what: str) -> T:
    try:
        value: T = _json_decoder(kind).decode(text)  # type: ignore[arg-type]
    except _UNREADABLE as error:
        raise Damaged(f"{what} cannot be read ({error})") from None
    return value


def from_row(row: object, kind: type[T], what: str) -> T:
    """Convert a row to `kind`. SQLite checks no types, so a damaged row may hold anything."""
    try:
        return msgspec.convert(row, kind, builtin_types=(bytes,))
    except _UNREADABLE as error:
        raise Damaged(f"{what} cannot be read ({error})") from None


def pack_tallies(tallies: Sequence[Tally]) -> bytes:
    return b"".join(_TALLY.pack(*msgspec.structs.astuple(tally)) for tally in tallies)


def unpack_tallies(data: bytes) -> list[Tally]:
    return [Tally(*values) for values in _TALLY.iter_unpack(data)]


@functools.cache
def _json_decoder(kind: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)
