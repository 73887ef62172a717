"""Turn the host's notice into HTML. Markup in it stays text."""

import functools
from pathlib import Path

import markupsafe
from markdown_it import MarkdownIt

from referee.config.model import MAX_NOTICE_BYTES
from referee.text import decode_text


def notice_html(file: Path | None) -> markupsafe.Markup | None:
    """Return None if there is no notice that can be shown. The contest warns the host of that."""
    try:
        if file is None or not file.is_file() or file.stat().st_size > MAX_NOTICE_BYTES:
            return None
        return _rendered(file.read_bytes())
    except (OSError, UnicodeError):
        return None


@functools.lru_cache(maxsize=1)
def _rendered(data: bytes) -> markupsafe.Markup:
    text, _ = decode_text(data)
    return markupsafe.Markup(MarkdownIt("js-default").render(text))
