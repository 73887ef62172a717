"""Find the file and the line that a compiler's message or a traceback points to."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import msgspec

from referee.text import shorten

_MOST = 10
# As in: File "a.py", line 3; a.c:3:5; A.cs(3,5); and A.cs:line 3.
_LINE_NUMBER = r'(?:"?, line |:line |:|\()(\d{1,7})'
_EXCEPTION = re.compile(
    r"(?:Exception in thread \S+ |Unhandled exception\. )?[\w.]*(?:Error|Exception)\b|panic:"
)
_NO_ERROR = re.compile(r"\b(?:warning|note)\b(?:\[\w+\]| \w+)?:")
_INCLUDED = re.compile("(?:In file included )?from ")


class ErrorPlace(msgspec.Struct):
    file: str
    line: int
    message: str


def error_places(report: str, paths: Sequence[str]) -> list[ErrorPlace]:
    """Return the places in these files that the report names, with the likeliest cause first."""
    names = "|".join(re.escape(PurePosixPath(path).name) for path in paths)
    pattern = re.compile(rf"(?<![\w.-])({names}){_LINE_NUMBER}")
    lines = [line.strip().removeprefix("|").strip() for line in report.split("\n")]
    exception = next((line for line in reversed(lines) if _EXCEPTION.match(line)), "")
    places: list[ErrorPlace] = []
    for index, line in enumerate(lines):
        if not (found := pattern.search(line)):
            continue
        said = line[found.end() :].lstrip("0123456789:,) ") or _message_near(lines, index)
        if _NO_ERROR.search(said) or _INCLUDED.match(line):
            continue
        named = [path for path in paths if PurePosixPath(path).name == found[1]]
        whole = [path for path in named if line[: found.end(1)].endswith(path)]
        place = ErrorPlace(max(whole or named, key=len), int(found[2]), shorten(exception or said, 300))
        # Python lists the innermost call last.
        places.insert(0 if line.startswith('File "') else len(places), place)
    if exception:
        # The other places in a traceback only led there.
        return places[:1]
    return list({(place.file, place.line): place for place in reversed(places)}.values())[::-1][:_MOST]


def _message_near(lines: list[str], index: int) -> str:
    """Return the message for a place that ends its line. Only a panic in Rust puts it after the place."""
    others = lines[index + 1 :] if " panicked at " in lines[index] else reversed(lines[:index])
    return next(filter(None, others), "")
