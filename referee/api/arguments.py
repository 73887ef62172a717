"""Checks what a caller passes. Each error names the keyword and what it takes."""

import numbers
import os
import reprlib
from collections.abc import Collection
from pathlib import Path
from typing import NoReturn, TypeAlias, TypeVar

from referee.errors import BadInput

T = TypeVar("T")
AnyPath: TypeAlias = str | os.PathLike[str]


def refuse(keyword: str, value: object, expected: str) -> NoReturn:
    raise BadInput(f"{keyword} is {reprlib.repr(value)}. Make it {expected}.")


def path(keyword: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        refuse(keyword, value, "a path, as a str or a Path")
    return Path(value)


def whole(keyword: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not (isinstance(value, numbers.Integral) and low <= int(value) <= high):
        refuse(keyword, value, f"a whole number from {low:,} to {high:,}")
    return int(value)


def number(keyword: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not (isinstance(value, numbers.Real) and low <= float(value) <= high):
        refuse(keyword, value, f"a number from {low} to {high}")
    return float(value)


def choice(keyword: str, value: object, choices: Collection[T]) -> T:
    for each in choices:
        if each == value:
            return each
    refuse(keyword, value, "one of " + ", ".join(map(repr, choices)))
