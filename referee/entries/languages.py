"""Tell a file's language, and how to start a file that needs no build."""

import codecs
from pathlib import Path, PurePosixPath

from referee.platform import PLATFORM
from referee.runtime.language_table import BY_NAME, BY_SUFFIX

_NATIVE_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def language_of(file: str | Path) -> str | None:
    language = BY_SUFFIX.get(PurePosixPath(file).suffix.lower())
    return language.name if language else None


def is_runnable(file: Path) -> bool:
    return bool(language_of(file) or shebang(file)) or is_program(file)


def is_program(file: Path) -> bool:
    """Return whether the file is compiled. This varies by system, so digests use `is_native`."""
    return is_native(file) or PLATFORM.is_own_program(file)


def is_native(file: Path) -> bool:
    return _head(file).startswith(_NATIVE_MAGIC)


def interpreter(file: Path) -> list[str]:
    """Return the words to put before the file, going by its extension or else by its #! line."""
    language = language_of(file)
    by_extension = list(BY_NAME[language].interpreter) if language else []
    if language == "shell":
        # The extension does not say which shell it is written for.
        return shebang(file) or by_extension
    return by_extension or shebang(file)


def shebang(file: Path) -> list[str]:
    """Return the words of the file's #! line without a leading `env`, or [] if it has none."""
    line = as_unix_text(_head(file), is_source=False).split(b"\n")[0]
    words = line[2:].decode(errors="replace").replace("\0", "").split() if line.startswith(b"#!") else []
    if len(words) > 1 and PurePosixPath(words[0]).name == "env":
        return words[2:] if words[1] == "-S" else words[1:]
    return words


def as_unix_text(data: bytes, is_source: bool = True) -> bytes:
    """Return source code or a #! script without UTF-16, a BOM or CRLF, as compilers and shells expect it.

    Digests are computed from the result, so it must never change.
    """
    if is_source and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    text = data.removeprefix(codecs.BOM_UTF8)
    if (is_source or text.startswith(b"#!")) and b"\0" not in text:
        return text.replace(b"\r\n" if b"\n" in text else b"\r", b"\n")
    return data


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(512)
