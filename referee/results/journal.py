"""Keep the finished rounds of a search for a bot's parameters in a file."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from referee.errors import BadInput
from referee.platform import PLATFORM

T = TypeVar("T")
_FILE = "search.json"


def read_journal(folder: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(
            f"{folder / _FILE} is damaged ({error}).", {"results": "Start again in another folder with {}."}
        ) from None


def write_journal(folder: Path, journal: msgspec.Struct) -> None:
    """Replace the journal so that, if the referee is killed, either the old or the new one is whole.

    The caller must hold `lock_results`.
    """
    draft = folder / f"{_FILE}.new"
    with draft.open("wb") as file:
        file.write(msgspec.json.encode(journal))
        file.flush()
        os.fsync(file.fileno())
    PLATFORM.move(draft, folder / _FILE)
