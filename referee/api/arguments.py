"""Check what a caller passes. Each error names the keyword and what it takes."""

import os
import reprlib
from collections.abc import Collection
from pathlib import Path
from typing import NoReturn, TypeAlias, TypeVar, cast

from referee.config import settings
from referee.errors import BadInput

T = TypeVar("T")
AnyPath: TypeAlias = str | os.PathLike[str]


def refuse(keyword: str, value: object, expected: str) -> NoReturn:
    raise BadInput(f"{keyword} is {reprlib.repr(value)}. Make it {expected}.")


def path(keyword: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        refuse(keyword, value, "a path, as a str or a Path")
    return Path(value)


def round_name(value: object) -> str | None:
    if value is not None and not isinstance(value, str):
        refuse("round", value, "the name of one of the config's rounds")
    return value


def whole(keyword: str, value: object, low: int, high: int) -> int:
    checked = settings.whole(settings.Arguments({keyword: value}), keyword, low, high)
    if checked is None:
        refuse(keyword, value, "a whole number")
    return checked


def choice(keyword: str, value: object, choices: Collection[T]) -> T:
    if value is None and None not in choices:
        refuse(keyword, value, "one of " + ", ".join(map(repr, choices)))
    return cast(T, settings.choice(settings.Arguments({keyword: value}), keyword, choices))
