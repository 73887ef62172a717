"""Make what one person sent into the folder that they had."""

import collections
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.course.downloads.formats import Sender
from referee.entries.archive import archive_stem, extract, is_archive, unpack, unwrapped
from referee.entries.languages import is_runnable
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MAX_BOT_BYTES, MAX_BOT_FILES, MIB
from referee.text import printable, shorten

# What Canvas adds to a file that is sent again, and a browser to one that is saved again.
_AGAIN = r"-\d{1,2}|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_COPY = r" ?\(\d{1,2}\)"
_MAX_NESTING = 3


def restore(sender: Sender, scratch: Path, remarks: list[str]) -> Path:
    """Return a folder within `scratch` that holds their code, or raise `BrokenBot` with the reason."""
    folder = scratch / "sent"
    extract(sender.members, folder, "what they sent")
    if sender.site:
        marks = f"{_AGAIN}|{_COPY}" if sender.site == "Canvas" else _COPY
        remarks += _restore_names(folder, [member.name for member in sender.members], marks)
    refusals: list[str] = []
    folder = _Unpacker(scratch, refusals).opened(folder)
    if _holds_code(folder):
        remarks += refusals
        return folder
    names = shorten(printable(", ".join(sorted(file.name for file in _files(folder)))), 120)
    if names:
        sent = f"only {names}"
    else:
        sent = "only text or a link" if sender.sent_text else "and no file at all"
    raise BrokenBot(" ".join(refusals) or f"sent no code, {sent}. Ask for the bot's source files.")


def _restore_names(folder: Path, names: list[str], marks: str) -> Iterator[str]:
    """Give files their own names back, and yield a remark for each that is left out.

    `names` are in the order in which they were sent.
    """
    marked = re.compile(rf"(.+?)(?:{marks}){{1,4}}((?:\.[A-Za-z]\w*)*)")
    versions = collections.defaultdict(list)
    for name in names:
        if "/" not in name and (folder / name).is_file() and not (folder / name).is_symlink():
            match = marked.fullmatch(name)
            versions[match[1] + match[2] if match else name].append(folder / name)
    renamed = {name: files for name, files in versions.items() if files != [folder / name]}
    code = b"".join(file.read_bytes()[:MIB] for file in _files(folder) if renamed and is_runnable(file))
    for name, files in renamed.items():
        check_cancelled()
        *older, newest = files
        # model-1.json may really be called so.
        is_meant = any(file.name != name and _is_mentioned(file, code) for file in files)
        is_series = older and not (is_runnable(newest) or is_archive(newest))
        if is_meant or is_series or (folder / name).is_dir():
            continue
        for file in older:
            file.unlink()
            yield f"{printable(file.name)} is left out in favour of {printable(newest.name)}."
        newest.rename(folder / name)


def _is_mentioned(file: Path, code: bytes) -> bool:
    name, stem = (text.encode(errors="surrogateescape") for text in (file.name, file.stem))
    return any(word + quote in code for word in (name, b"/" + stem) for quote in (b'"', b"'", b"`"))


class _Unpacker:
    """An `_Unpacker` opens one person's archives, which share one bot's limits however they are nested."""

    def __init__(self, scratch: Path, refusals: list[str]) -> None:
        self._scratch = scratch
        self._refusals = refusals
        self._bytes = self._files = 0

    def opened(self, folder: Path, depth: int = 0) -> Path:
        """Return the folder without its wrapping folders, and with each archive that holds code unpacked."""
        folder = unwrapped(folder)
        inside = sorted(path for path in folder.iterdir() if not path.is_symlink())
        # Code in a subfolder shows a project as its author keeps it, whose archives are its own affair.
        if depth >= _MAX_NESTING or any(path.is_dir() and _holds_code(path) for path in inside):
            return folder
        loose = [path for path in inside if path.is_file() and is_runnable(path)]
        if depth and loose:
            return folder
        archives = [path for path in inside if path.is_file() and is_archive(path)]
        contents = {path: content for path in archives if (content := self._content(path, depth))}
        for archive in contents:
            archive.unlink()
        if len(contents) == 1:
            return _merged(folder, loose, *contents.popitem()[1])
        for archive, (_, project) in contents.items():
            project.rename(folder / _free_name(folder, archive))
        return folder

    def _content(self, archive: Path, depth: int) -> tuple[Path, Path] | None:
        """Unpack an archive, and return its folder and the project within that.

        Return None if it holds no code, like a saved model.
        """
        top = Path(tempfile.mkdtemp(dir=self._scratch), "top")
        if self._bytes > MAX_BOT_BYTES or self._files > MAX_BOT_FILES:
            raise BrokenBot("their archives together pass the limits on a bot's size. Ask for just one zip.")
        try:
            unpack(archive, top)
        except BrokenBot as error:
            self._refusals.append(str(error))
            return None
        sizes = [file.stat().st_size for file in _files(top)]
        self._bytes += sum(sizes)
        self._files += max(len(sizes), 100)
        project = self.opened(top, depth + 1)
        return (top, project) if _holds_code(project) else None


def _merged(folder: Path, loose: list[Path], top: Path, project: Path) -> Path:
    """Join an archive's files with those that were sent beside it, which replace their namesakes."""
    places = collections.defaultdict(list)
    for file in _files(project):
        places[file.name].append(file)
    if loose and not any(file.name in places for file in loose) and project.is_relative_to(top):
        # The loose files are the bot, and expect the archive's folders as they are.
        project = top
    for path in sorted(folder.iterdir()):
        place = places[path.name][0] if path in loose and len(places[path.name]) == 1 else project / path.name
        if place.is_dir() and not place.is_symlink():
            shutil.rmtree(place)
        place.unlink(missing_ok=True)
        path.rename(place)
    return project


def _free_name(folder: Path, archive: Path) -> str:
    stem = archive_stem(archive.name)
    return archive.name if stem in ("", ".", "..") or (folder / stem).exists() else stem


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        check_cancelled()
        if path.is_file() and not path.is_symlink():
            yield path


def _holds_code(folder: Path) -> bool:
    return any(file.name == "bot.toml" or is_runnable(file) for file in _files(folder))
