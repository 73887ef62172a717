"""Turn bytes into text, make other people's text safe to show, and word counts and suggestions."""

import re
import unicodedata
from collections.abc import Iterable

# Controls, surrogates and line separators; then the marks that reorder the text around them.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028\u2029\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"
)
_PLAIN = bytes(range(32, 127))
# A few names are too little to tell one legacy encoding from another, so the commonest is the only choice.
LEGACY_ENCODING = "cp1252"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", LEGACY_ENCODING)


def decode_text(data: bytes, errors: str = "strict") -> tuple[str, str]:
    """Return the text of a file whose format names no encoding, and the encoding that was assumed.

    `errors` is as for `bytes.decode`.
    """
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    encoding = found["encoding"] or "utf-8"
    return data.decode(encoding, errors), encoding


def printable(text: str, keep: str = "") -> str:
    """Spell out every character that a terminal would act on, except those in `keep`."""
    # Logs are long, and mostly plain.
    if text.isascii() and not text.encode().translate(None, _PLAIN + keep.encode()):
        return text
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def printable_lines(data: bytes) -> str:
    """Return a program's output as harmless text, with its line breaks kept."""
    return printable(data.decode(errors="backslashreplace").replace("\r\n", "\n"), keep="\n\t")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or lists them all if none is near."""
    import difflib

    choices = list(choices)
    near = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from: {shorten(', '.join(choices), 400)}."


def name_key(name: str) -> str:
    """Return a key that is equal for names that a reader or a file system could mix up."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFKC", visible).casefold()
