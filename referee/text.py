"""Makes other people's text safe to show, and words counts and near misses."""

import unicodedata
from collections.abc import Iterable

# Controls, surrogates and line separators; then the marks that reorder the text around them.
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cs", "Zl", "Zp"})
_DIRECTION_MARKS = frozenset("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str, keep: str = "") -> str:
    """Spell out every character that a terminal would act on, except those in `keep`."""
    if text.isprintable() or (keep and text.translate(dict.fromkeys(map(ord, keep))).isprintable()):
        return text
    return "".join(
        ascii(char)[1:-1]
        if char not in keep and (char in _DIRECTION_MARKS or unicodedata.category(char) in _UNSAFE_CATEGORIES)
        else char
        for char in text
    )


def printable_lines(data: bytes) -> str:
    """A program's output as harmless text, line breaks kept."""
    return printable(data.decode(errors="backslashreplace").replace("\r\n", "\n"), keep="\n\t")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists them all if none is near."""
    import difflib

    choices = list(choices)
    near = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from: {shorten(', '.join(choices), 400)}."


def name_key(name: str) -> str:
    """Equal for names that a reader or a file system could mix up."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFKC", visible).casefold()
