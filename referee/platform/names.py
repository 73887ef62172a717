"""Give a safe name to a file that Windows or macOS cannot store, in a way that can be undone.

A character that is in the way moves to Unicode's private area, as it does in WSL and Cygwin.
"""

import re
from collections.abc import Iterable

_PRIVATE = 0xF000
_DEVICE = r"(?:con|prn|aux|nul|conin\$|conout\$|com[\d¹²³]|lpt[\d¹²³]) *(?:\.|\Z)"
_UNSTORABLE = re.compile(rf'[\x01-\x1f<>:"\\|?*]|[. ]\Z|\A(?={_DEVICE}).', re.IGNORECASE | re.ASCII)
_MOVED = re.compile("[\uf001-\uf07f]")


def windows_name(path: str) -> str:
    return "/".join(
        part if part in (".", "..") else _UNSTORABLE.sub(_moved, part) for part in path.split("/")
    )


def told_apart(paths: Iterable[str]) -> dict[str, str]:
    """Return a form of each path that still differs from the others where capitals are ignored.

    Of Notes.txt and notes.txt, the one in small letters stays as it is.
    """
    # The form of each file's or folder's own name, by the parts of its path.
    forms: dict[tuple[str, ...], str] = {}
    taken: set[tuple[tuple[str, ...], str]] = set()
    found = {}
    for path in sorted(paths, reverse=True):
        parts = tuple(path.split("/"))
        places = [parts[:depth] for depth in range(1, len(parts) + 1)]
        for place in places:
            if place not in forms:
                folder, name = place[:-1], place[-1]
                forms[place] = re.sub("[A-Z]", _moved, name) if (folder, name.lower()) in taken else name
                taken.add((folder, name.lower()))
        found[path] = "/".join(forms[place] for place in places)
    return found


def true_name(path: str) -> str:
    return _MOVED.sub(lambda found: chr(ord(found[0]) - _PRIVATE), path)


def _moved(found: re.Match[str]) -> str:
    return chr(_PRIVATE + ord(found[0]))
