"""Rebuild the code of a pickled policy. Exported bots carry this file."""

import functools
import marshal
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any


def from_source(source: str, file: str) -> CodeType:
    """Return the code of one function. In `source` it is inside a function that is inside a class.

    The outer function provides its free variables.
    """
    code = compile(source, file, "exec", dont_inherit=True)
    for _ in range(3):
        code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
    return code


def from_bytecode(version: tuple[int, int], data: bytes) -> CodeType:
    if version != sys.version_info[:2]:
        theirs, ours = (".".join(map(str, each[:2])) for each in (version, sys.version_info))
        sys.exit(f"This policy holds bytecode of Python {theirs}. Export it again with Python {ours}.")
    code: CodeType = marshal.loads(data)
    return code


def cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)
