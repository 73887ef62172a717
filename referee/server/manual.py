"""Turn the manual's Markdown into the site's pages, with links that lead to each other."""

import functools
import posixpath
import re
from pathlib import Path

import markupsafe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from referee.entries.source import samples_folder

_MARKDOWN = MarkdownIt("js-default")


@functools.cache
def manual_files() -> dict[str, Path]:
    """Return each page and picture by its path in the project."""
    # The wheel carries them inside the package, as it does the samples.
    root = samples_folder().parent
    files = [root / "protocol.md", *root.glob("docs/**/*.md"), *root.glob("docs/**/*.png")]
    return {file.relative_to(root).as_posix(): file for file in files}


@functools.cache
def page_html(path: str) -> tuple[str, markupsafe.Markup]:
    """Return a page's title and its text."""
    tokens = _tokens(path)
    return tokens[1].content, _rendered(tokens)


@functools.cache
def section_html(path: str, heading: str) -> markupsafe.Markup:
    """Return what stands under one of a page's main headings, to be shown in another page."""
    tokens = _tokens(path, _address(path))
    starts = [
        index for index, token in enumerate(tokens) if (token.type, token.tag) == ("heading_open", "h2")
    ]
    start = next(index for index in starts if tokens[index + 1].content == heading)
    section = tokens[start + 3 : next((index for index in starts if index > start), None)]
    for token in section:
        # The other page has ids of its own.
        token.attrs.pop("id", None)
    return _rendered(section)


def _rendered(tokens: list[Token]) -> markupsafe.Markup:
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>').replace(
        "</table>", "</table></div>"
    )
    return markupsafe.Markup(html)


def _tokens(path: str, own_address: str = "") -> list[Token]:
    tokens = _MARKDOWN.parse(manual_files()[path].read_text(encoding="utf-8"))
    for index, token in enumerate(tokens):
        # The content policy forbids a style, which is how a table's columns are aligned.
        token.attrs.pop("style", None)
        if token.type == "heading_open":
            token.attrs["id"] = re.sub(r"[^\w -]", "", tokens[index + 1].content.lower()).replace(" ", "-")
        for link in (child for child in token.children or () if child.type == "link_open"):
            if target := _target(path, str(link.attrs.pop("href")), own_address):
                link.attrs["href"] = target
    return tokens


def _target(path: str, link: str, own_address: str) -> str | None:
    """Return where a link leads on this site, or None if it is to something that the site lacks."""
    file, mark, fragment = link.partition("#")
    if "://" in file:
        return link
    if not file:
        return own_address + link
    file = posixpath.normpath(posixpath.join(posixpath.dirname(path), file))
    if (file, fragment) == ("README.md", "install"):
        return "/#install"
    return _address(file) + mark + fragment if file in manual_files() else None


def _address(path: str) -> str:
    return "/" + path.removesuffix(".md")
