"""Read a TOML file that a person wrote. Every error gives the file, the place, the cause and the fix."""

import re
import shlex
import tomllib
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from referee.errors import BadInput
from referee.text import did_you_mean, printable, shorten

MAX_BYTES = 256 * 1024
MAX_NESTING = 16

# Closing quotes are optional so that an unclosed string cannot make the search quadratic.
_STRING_OR_COMMENT = re.compile(
    r'"""(?>(?:[^"\\]|\\.|"(?!""))*)"{0,5}|'
    r"'''(?>(?:[^']|'(?!''))*)'{0,5}|"
    r'"(?:[^"\\\n]|\\.)*+"?|'
    r"'[^'\n]*+'?|#[^\n]*+",
    re.DOTALL,
)
_HEADER = re.compile(r"\s*(\[\[?)\s*([\w-]+)((?:\.[\w-]+)*)\s*\]")
_KEY = re.compile(r"""\s*(?:"([^"]+)"|'([^']+)'|([^\s"'=.]+))\s*[=.]""")

Place = tuple[str | int, ...]


class Section:
    """A `Section` is one table of the file, with typed access to its keys. A missing key gives None."""

    def __init__(self, file: Path, lines: Mapping[Place, int], place: Place, values: dict[str, Any]) -> None:
        self.file = file
        self.values = values
        self._lines = lines
        self._place = place

    def where(self, key: str | None = None) -> str:
        place = self._place if key is None else (*self._place, key)
        while place and place not in self._lines:
            place = place[:-1]
        return f"{self.file}, line {self._lines[place]}" if place else str(self.file)

    def fail(self, key: str | None, message: str) -> NoReturn:
        raise BadInput(f"{self.where(key)}: {message}")

    def allow_only(self, keys: Collection[str], elsewhere: Mapping[str, str] | None = None) -> None:
        """Refuse any key that is not in `keys`. `elsewhere` says where the keys of other sections belong."""
        for key in self.values:
            if key not in keys:
                if elsewhere and key in elsewhere:
                    self.fail(key, f"'{key}' is in the wrong place. Move it {elsewhere[key]}.")
                self.fail(key, f"unknown key '{shorten(printable(key), 60)}'. {did_you_mean(key[:60], keys)}")

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is not None and not isinstance(value, str):
            self.refuse(key, f'text in quotes, such as {key} = "example"')
        return None if value is None else self._plain(key, value)

    def moment(self, key: str) -> datetime | None:
        value = self.values.get(key)
        if value is not None and not (
            isinstance(value, datetime) and value.tzinfo and 1970 < value.year < 9000
        ):
            example = f"{key} = 2027-03-01T18:00:00+01:00"
            self.refuse(key, f"a date and time with its offset from UTC, without quotes, such as {example}")
        return value

    def texts(self, key: str) -> list[str] | None:
        value = self.values.get(key)
        if value is not None and not (isinstance(value, list) and all(isinstance(v, str) for v in value)):
            self.refuse(key, f'a list of texts in quotes, such as {key} = ["one", "two"]')
        return None if value is None else [self._plain(key, item) for item in value]

    def command(self, key: str) -> list[str] | None:
        """Return a command's words. It may be written as a list, or as one string, as in a shell."""
        value = self.values.get(key)
        if value is None:
            return None
        if isinstance(value, str):
            try:
                value = split_command(value)
            except BadInput as error:
                self.fail(key, str(error))
        if not (isinstance(value, list) and value and value[0] and all(isinstance(v, str) for v in value)):
            self.refuse(key, f'a program and its arguments, such as {key} = ["node", "bot.js"]')
        if any("\0" in word for word in value):
            self.fail(key, f"'{key}' holds a NUL character. Remove it.")
        return value

    def section(self, key: str) -> "Section":
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            self.refuse(key, f"a section that starts with the line [{key}]")
        return Section(self.file, self._lines, (*self._place, key), value)

    def sections(self, key: str) -> list["Section"]:
        value = self.values.get(key, [])
        if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
            self.refuse(key, f"entries that each start with the line [[{key}]], in double brackets")
        return [
            Section(self.file, self._lines, (*self._place, key, index), item)
            for index, item in enumerate(value)
        ]

    def _plain(self, key: str, value: str) -> str:
        if not value.strip():
            self.fail(key, f"'{key}' is empty. Give it a value or remove it.")
        if printable(value) != value:
            self.fail(
                key,
                f"'{key}' holds a control character: \"{shorten(printable(value), 60)}\". Remove it. Inside "
                "double quotes a backslash starts an escape, so write paths with forward slashes.",
            )
        return value

    def refuse(self, key: str, expected: str) -> NoReturn:
        value = self.values[key]
        if isinstance(value, list | dict):
            found = "a list" if isinstance(value, list) else "a section"
        elif isinstance(value, str):
            found = f'"{shorten(printable(value), 60)}"'
        else:
            found = "a huge number" if isinstance(value, int) and abs(value) > 10**30 else str(value).lower()
        if isinstance(value, str) and expected.startswith(("a whole number", "a number", "true")):
            expected += ", without quotes"
        self.fail(key, f"'{key}' is {found}. Make it {expected}.")


def split_command(command: str) -> list[str]:
    if re.search("[“”]", command):
        raise BadInput("the command has curly quotes. Replace them with straight ones.")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise BadInput(f"the command cannot be split into words ({error}). Check its quotes.") from None
    if operator := next((word for word in words if word in ("&&", "||", "|", ";", "<", ">", ">>")), None):
        raise BadInput(
            f"the command uses '{operator}', but no shell runs it. Put the steps in a script and run that."
        )
    return words


def read_toml(file: Path) -> Section:
    text = _decode(file, _read_bytes(file))
    _check_nesting(file, text)
    try:
        values = tomllib.loads(text)
    except ValueError as error:
        raise BadInput(_syntax_message(file, text, str(error))) from None
    return Section(file, _key_lines(text), (), values)


def _read_bytes(file: Path) -> bytes:
    try:
        if file.exists() and not file.is_file():
            raise BadInput(f"{file}: this is not a file. Name a TOML file, such as tournament.toml.")
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise BadInput(f"{file}: no such file. Check the path, or make one with: referee init DIR") from None
    except OSError as error:
        raise BadInput(
            f"{file}: cannot be read ({error.strerror}). Check its path and permissions."
        ) from None
    if len(data) > MAX_BYTES:
        raise BadInput(
            f"{file}: the file is larger than the limit of 256 KiB. For many bots, use a submissions folder."
        )
    return data


def _decode(file: Path, data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise BadInput(f"{file}, line {line}: the file's encoding is not UTF-8. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _check_nesting(file: Path, text: str) -> None:
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    depth = dots = 0
    for mark in re.finditer(r"[\[\]{}.,=\n]", bare):
        dots = dots + 1 if mark[0] == "." else 0
        if mark[0] in "[{":
            depth += 1
        elif mark[0] in "]}":
            depth = max(0, depth - 1)
        if max(depth, dots) > MAX_NESTING:
            line = bare.count("\n", 0, mark.start()) + 1
            raise BadInput(
                f"{file}, line {line}: nested deeper than the limit of {MAX_NESTING} levels. "
                "Look for unclosed brackets; no setting needs more than three."
            )


def _syntax_message(file: Path, text: str, error: str) -> str:
    lines = text.split("\n")
    found = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", error)
    if not found:
        return f"{file}: a number has too many digits. Shorten it, or put it in quotes."
    number = int(found[1]) if found[1] else len(text.rstrip().split("\n"))
    line, cause = lines[number - 1], error[: found.start()]
    if "\0" in line:
        cause, fix = "NUL characters, as in a file saved as UTF-16", "Save it as UTF-8."
    elif re.search("[“”‘’„«»]", line):
        cause, fix = "curly quotes", 'Replace them with straight quotes (").'
    elif odd := re.search("[\u00a0\u2000-\u200d\u202f\u3000\ufeff]", line):
        cause, fix = f"an invisible character (U+{ord(odd[0]):04X})", "Retype the line with plain spaces."
    elif "\\" in line:
        fix = "A backslash starts an escape: write paths with forward slashes."
    elif re.search("overwrite|twice|immutable", cause):
        fix = "A key or section may appear once. Start each bot with its own [[bots]] line."
    else:
        fix = 'Write key = value, with text in straight quotes ("), and true and false in lower case.'
    shown = shorten(printable(line.strip()), 100)
    return f"{file}, line {number}: not valid TOML: {shorten(printable(cause), 100)}. {fix}\n  {shown}"


def _key_lines(text: str) -> dict[Place, int]:
    """Return the line on which each key and section is first written. Only error messages rely on it."""
    lines: dict[Place, int] = {}
    entries: dict[str, int] = {}
    section: Place = ()
    for number, line in enumerate(text.split("\n"), start=1):
        if header := _HEADER.match(line):
            section = (header[2],)
            lines.setdefault(section, number)
            if header[3]:
                # [rounds.rules] belongs to the latest [[rounds]].
                parent = (header[2], entries[header[2]]) if header[2] in entries else section
                section = (*parent, *header[3][1:].split("."))
                lines.setdefault(section, number)
            elif header[1] == "[[":
                entries[header[2]] = entries.get(header[2], -1) + 1
                section = (header[2], entries[header[2]])
                lines[section] = number
        elif key := _KEY.match(line):
            lines.setdefault((*section, key[1] or key[2] or key[3]), number)
    return lines
