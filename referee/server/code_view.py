"""Read the files of an upload as text, for a page that shows its code."""

from pathlib import Path

import msgspec

from referee.entries.archive import is_archive, unpack
from referee.errors import writing_to
from referee.text import decode_text, printable

_FILE_BYTES = 200_000
_PAGE_BYTES = 1_000_000
_MOST_FILES = 300


class ShownFile(msgspec.Struct):
    name: str
    size: int
    # None if the file is too large to show, or is not text.
    text: str | None


def shown_files(folder: Path, file_name: str, data: bytes) -> tuple[list[ShownFile], int]:
    """Return an upload's files and how many more it has. `folder` is a new place to unpack it in."""
    sent = folder / "sent" / file_name
    with writing_to(folder):
        sent.parent.mkdir(parents=True)
        sent.write_bytes(data)
    top = sent.parent
    if is_archive(file_name):
        unpack(sent, top := folder / "unpacked")
    paths = [path for path in top.rglob("*") if not path.is_symlink() and path.is_file()]
    # A bot's own code is mostly near the top, and libraries that came with it lie deeper.
    paths.sort(key=lambda path: (len(path.parts), path))
    files, room = [], _PAGE_BYTES
    for path in paths[:_MOST_FILES]:
        file = ShownFile(printable(str(path.relative_to(top))), path.stat().st_size, None)
        if file.size <= min(_FILE_BYTES, room):
            room -= file.size
            text = decode_text(path.read_bytes(), "replace")[0]
            if "\0" not in text:
                file.text = printable(text.replace("\r\n", "\n").expandtabs(4).rstrip("\n"), keep="\n")
        files.append(file)
    return files, len(paths) - len(files)
