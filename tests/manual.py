"""Read the pages of the manual."""

import re

from tests.commands import ROOT

PAGES = [ROOT / "README.md", ROOT / "protocol.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def read_page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def sections(text):
    """Return the text under each heading, up to the next heading of any level, without its code blocks."""
    parts = re.split(r"^#+ (.*)$", CODE_BLOCK.sub("", text), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))
