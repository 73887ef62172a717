"""Writes a grid of text as a terminal table, Markdown or CSV, in which nobody's name can act as markup."""

import csv
import io
import re
from collections.abc import Sequence

import msgspec

# Also what would become a link. An underscore inside a word means nothing.
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_HTML_MARKS = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class Grid(msgspec.Struct):
    headers: list[str]
    rows: list[list[str]]
    # Columns of words, which align left and may hold other people's text. The rest are figures.
    text_columns: Sequence[int]


def as_table(grid: Grid) -> str:
    return _tabulate(grid.headers, grid.rows, grid, "simple")


def as_markdown(grid: Grid) -> str:
    rows = [
        [escape_markdown(cell) if column in grid.text_columns else cell for column, cell in enumerate(row)]
        for row in grid.rows
    ]
    return _tabulate([escape_markdown(header) for header in grid.headers], rows, grid, "pipe")


def as_csv(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([map(_inert, row) for row in (headers, *rows)])
    return output.getvalue().removesuffix("\n")


def escape_markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", text).translate(_HTML_MARKS)


def percent(share: float | None, decimals: int = 1) -> str:
    return "-" if share is None else f"{share:.{decimals}%}"


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe makes it stay text."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell


def _tabulate(headers: list[str], rows: list[list[str]], grid: Grid, style: str) -> str:
    from tabulate import tabulate

    align = ["left" if column in grid.text_columns else "right" for column in range(len(headers))]
    return tabulate(rows, headers, style, disable_numparse=True, colalign=align if rows else None)
