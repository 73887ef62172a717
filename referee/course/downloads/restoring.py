"""Make what one person sent into the folder that they had."""

import collections
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from referee.cancelling import check_cancelled
from referee.course.downloads.formats import Sender
from referee.entries.archive import archive_stem, extract, is_archive, listing, unsure_names_note, unwrapped
from referee.entries.languages import is_runnable
from referee.entries.model_bot import is_prompt_name
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MAX_BOT_BYTES, MAX_BOT_FILES, MIB
from referee.text import printable, shorten

# What Canvas adds to a file that is sent again, and a browser to one that is saved again.
_AGAIN = r"-\d{1,2}|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_COPY = r" ?\(\d{1,2}\)"
_MAX_MARKS = 4
_MAX_NESTING = 3


def restore(sender: Sender, scratch: Path, remarks: list[str]) -> Path:
    """Return a folder within `scratch` that holds their code, or raise `BrokenBot` with the reason."""
    folder = scratch / "sent"
    extract(sender.members, folder, "what they sent")
    if sender.site:
        marks = f"{_AGAIN}|{_COPY}" if sender.site == "Canvas" else _COPY
        remarks += _restore_names(folder, [member.name for member in sender.members], marks)
    refusals: list[str] = []
    folder = _Unpacker(scratch, refusals, remarks).opened(folder)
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
    files = [folder / PLATFORM.disk_name(name) for name in names if "/" not in name]
    forms = {
        file: _earlier_names(file.name, marks) for file in files if file.is_file() and not file.is_symlink()
    }
    if all(len(found) == 1 for found in forms.values()):
        return
    code = b"".join(file.read_bytes()[:MIB] for file in _files(folder) if is_runnable(file))
    alike = collections.Counter(found[-1] for found in forms.values())
    versions = collections.defaultdict(list)
    for file, found in forms.items():
        check_cancelled()
        # model-1.json may really be called so.
        if mentioned := next((name for name in found if _is_mentioned(name, code)), None):
            versions[mentioned].append(file)
        elif _is_code(file):
            versions[found[-1]].append(file)
        else:
            versions[_data_name(found, is_in_series=alike[found[-1]] > 1)].append(file)
    # The shortest goes first, and so leaves its old name free for a longer one.
    for name in sorted(versions, key=len):
        *older, newest = versions[name]
        is_in_the_way = (folder / name).exists() and folder / name not in versions[name]
        if is_in_the_way or (older and not _is_code(newest)):
            continue
        for file in older:
            file.unlink()
            yield f"{printable(file.name)} is left out in favour of {printable(newest.name)}."
        PLATFORM.move(newest, folder / name)


def _earlier_names(name: str, marks: str) -> list[str]:
    """Return the name, and then what is left of it as each mark in turn is taken off its end."""
    names = [name]
    while len(names) <= _MAX_MARKS and (
        match := re.fullmatch(rf"(.+?)(?:{marks})((?:\.[A-Za-z]\w*)*)", names[-1])
    ):
        names.append(PLATFORM.disk_name(match[1] + match[2]))
    return names


def _data_name(names: list[str], is_in_series: bool) -> str:
    """Return the likeliest of a data file's `_earlier_names`, in which a number may be the author's own."""
    if is_in_series:
        return names[1] if len(names) > 2 else names[0]
    # Canvas adds one number, of one digit.
    start = 0 if re.search(r"-\d\d(?:\.|$)", names[0]) else min(1, len(names) - 1)
    return _earlier_names(names[start], _COPY)[-1]


def _is_code(file: Path) -> bool:
    return is_runnable(file) or is_archive(file) or is_prompt_name(file.name)


def _is_mentioned(file_name: str, code: bytes) -> bool:
    name, stem = (text.encode(errors="surrogateescape") for text in (file_name, Path(file_name).stem))
    return any(word + quote in code for word in (name, b"/" + stem) for quote in (b'"', b"'", b"`"))


class _Unpacker:
    """An `_Unpacker` opens one person's archives, which share one bot's limits however they are nested."""

    def __init__(self, scratch: Path, refusals: list[str], remarks: list[str]) -> None:
        self._scratch = scratch
        self._refusals, self._remarks = refusals, remarks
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
            PLATFORM.move(project, folder / _free_name(folder, archive))
        return folder

    def _content(self, archive: Path, depth: int) -> tuple[Path, Path] | None:
        """Unpack an archive, and return its folder and the project within that.

        Return None if it holds no code, like a saved model.
        """
        top = Path(tempfile.mkdtemp(dir=self._scratch), "top")
        if self._bytes > MAX_BOT_BYTES or self._files > MAX_BOT_FILES:
            raise BrokenBot("their archives together pass the limits on a bot's size. Ask for just one zip.")
        try:
            with listing(archive, MAX_BOT_BYTES, MAX_BOT_FILES) as members:
                extract(members, top, archive.name)
        except BrokenBot as error:
            self._refusals.append(str(error))
            return None
        if warning := unsure_names_note(archive.name, members):
            self._remarks.append(warning)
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
        PLATFORM.move(path, place)
    return project


def _free_name(folder: Path, archive: Path) -> str:
    stem = PLATFORM.disk_name(archive_stem(archive.name))
    return archive.name if stem in ("", ".", "..") or (folder / stem).exists() else stem


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        check_cancelled()
        if path.is_file() and not path.is_symlink():
            yield path


def _holds_code(folder: Path) -> bool:
    files = list(_files(folder))
    is_one_prompt = len(files) == 1 and is_prompt_name(files[0].name)
    return is_one_prompt or any(file.name == "bot.toml" or is_runnable(file) for file in files)
