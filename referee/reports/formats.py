"""Write a grid of text as a terminal table, Markdown or CSV, in which nobody's name can act as markup."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from referee.text import printable

# One row of a table, for programs.
Record = dict[str, Any]

# These include the marks that would make a link. An underscore inside a word is no markup.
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
    csv.writer(output, lineterminator="\n").writerows([map(_csv_cell, row) for row in (headers, *rows)])
    return output.getvalue().removesuffix("\n")


def escape_markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", text).translate(_HTML_MARKS)


def rounded(share: float | None) -> float | None:
    return None if share is None else round(share, 4)


def percent(share: float | None, decimals: int = 1) -> str:
    return "-" if share is None else f"{share:.{decimals}%}"


def _csv_cell(cell: object) -> object:
    """Return a cell for CSV. An apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if not isinstance(cell, str | list):
        return cell
    text = printable(cell if isinstance(cell, str) else " ".join(cell), keep="\n")
    # A dash alone is no formula. It is Moodle's mark for no grade, which its import must get back.
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and text != "-"
    return f"'{text}" if is_formula else text


def _tabulate(headers: list[str], rows: list[list[str]], grid: Grid, style: str) -> str:
    from tabulate import tabulate

    align = ["left" if column in grid.text_columns else "right" for column in range(len(headers))]
    return tabulate(rows, headers, style, disable_numparse=True, colalign=align if rows else None)
