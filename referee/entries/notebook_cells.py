"""Read the code in a Jupyter notebook."""

import msgspec

from referee.entries.languages import as_unix_text


class UnreadableNotebook(Exception):
    """An `UnreadableNotebook` says why a file is not a notebook."""


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def code_cells(data: bytes) -> list[str]:
    """Return the text of each code cell, or raise `UnreadableNotebook`."""
    try:
        cells = msgspec.json.decode(as_unix_text(data), type=_Notebook).cells
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UnreadableNotebook(error) from None
    return ["".join(cell.source) for cell in cells if cell.cell_type == "code"]
