"""Give a safe name to a file that Windows cannot store, in a way that can be undone.

A character that is in the way moves to Unicode's private area, as it does in WSL and Cygwin.
"""

import re

_PRIVATE = 0xF000
_DEVICE = r"(?:con|prn|aux|nul|conin\$|conout\$|com[\d¹²³]|lpt[\d¹²³]) *(?:\.|\Z)"
_UNSTORABLE = re.compile(rf'[\x01-\x1f<>:"\\|?*]|[. ]\Z|\A(?={_DEVICE}).', re.IGNORECASE | re.ASCII)
_MOVED = re.compile("[\uf001-\uf07f]")


def disk_name(path: str) -> str:
    return "/".join(
        part if part in (".", "..") else _UNSTORABLE.sub(lambda found: chr(_PRIVATE + ord(found[0])), part)
        for part in path.split("/")
    )


def true_name(path: str) -> str:
    return _MOVED.sub(lambda found: chr(ord(found[0]) - _PRIVATE), path)
