"""Copies a bot's own files, so that what runs is fixed, and fingerprints them for its revision."""

import errno
import hashlib
import os
from collections.abc import Collection
from pathlib import Path

import msgspec

from referee.cancelling import check_cancelled
from referee.entries.archive import is_archive, is_clutter, unpack, unwrapped
from referee.entries.languages import Recipe, as_unix_text, is_runnable, recipe_for
from referee.entries.packages.terms import PackageTerms
from referee.entries.source import Source
from referee.errors import BadInput
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import MAX_BOT_BYTES, MAX_BOT_FILES, MIB
from referee.results.location import RESULTS_FILE
from referee.toml_file import read_toml

_MAX_DEPTH = 64
_NOT_THE_BOTS_DOING = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EFBIG)


class Snapshot(msgspec.Struct, frozen=True):
    name: str
    folder: str
    recipe: Recipe
    digest: str
    # What to tell the author if the bot then misses a file.
    missing_file_hint: str
    # Where no program that the bot's author names may lie; None if the host wrote the command.
    off_limits: list[str] | None
    submitted: bool
    packages: PackageTerms = PackageTerms()

    def pinned(self, pins: list[str]) -> "Snapshot":
        return msgspec.structs.replace(self, packages=msgspec.structs.replace(self.packages, pins=pins))


def take_snapshot(source: Source, folder: Path, private: Collection[Path]) -> Snapshot:
    """Copy `source` to the new `folder`. Paths in `private` are left out of any folder that is copied."""
    copier = _Copier(folder, private)
    try:
        if source.path is None:
            for place, path in sorted(source.files.items()):
                copier.copy(path, place, path)
            recipe = Recipe(source.command)
            hint = (
                "Only the files that the command names are copied. List all that it needs in files = [...]."
            )
        elif source.path.is_dir() or is_archive(source.path):
            root = source.path
            if not root.is_dir():
                unpack(root, root := Path(f"{folder}-unzipped"))
                root = unwrapped(root)
            copier.copy(root, ".", root)
            recipe = _folder_recipe(folder, root, source, sorted(copier.digests))
            hint = "A bot has only the files in its own folder, less any that are another entry's."
        else:
            copier.copy(source.path, source.path.name, source.path)
            recipe = recipe_for(folder, source.path.name, [source.path.name])
            hint = (
                "A single file runs alone. Enter its whole folder, or use a command entry with files = [...]."
            )
    except OSError as error:
        if error.errno in _NOT_THE_BOTS_DOING:
            raise
        raise BrokenBot(f"{error.filename} cannot be copied ({error.strerror}). Check that file.") from None
    digest = hashlib.sha256(ascii([recipe.command, recipe.build, sorted(copier.digests.items())]).encode())
    off_limits = [str(path) for path in (*private, source.path)] if source.path else None
    return Snapshot(source.name, str(folder), recipe, digest.hexdigest(), hint, off_limits, source.submitted)


class _Copier:
    def __init__(self, folder: Path, private: Collection[Path]) -> None:
        folder.mkdir()
        self.digests: dict[str, str] = {}
        self._folder = folder
        self._private = private
        self._bytes = self._entries = 0

    def copy(self, path: Path, place: str, root: Path) -> None:
        check_cancelled()
        target = self._folder / place
        if place in self.digests:
            return
        self._entries += 1
        self._bytes += path.lstat().st_size
        if self._bytes > MAX_BOT_BYTES or self._entries > MAX_BOT_FILES or place.count("/") > _MAX_DEPTH:
            raise BrokenBot(
                f"{root} passes the limit of {MAX_BOT_BYTES // MIB} MiB, {MAX_BOT_FILES:,} files or "
                f"{_MAX_DEPTH} levels. Remove what the bot does not need, or list its files in files = [...]."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            self._copy_link(path, place, root)
        elif path.is_dir():
            target.mkdir(exist_ok=True)
            for child in sorted(path.iterdir()):
                if not self._left_out(child):
                    self.copy(child, os.path.normpath(f"{place}/{child.name}"), root)
        elif path.is_file():
            data = as_unix_text(path.name, path.read_bytes())
            target.write_bytes(data)
            # Run bits are lost in zips and on Windows, so they neither matter nor make a revision.
            target.chmod(0o755)
            self.digests[place] = hashlib.sha256(data).hexdigest()

    def _copy_link(self, link: Path, place: str, root: Path) -> None:
        real = Path(os.path.realpath(link))
        if not real.is_relative_to(root.resolve()):
            raise BrokenBot(
                f"{link} is a link to something outside the bot's folder. Replace it with a copy."
            )
        relative = os.path.relpath(real, link.parent.resolve())
        (self._folder / place).symlink_to(relative)
        self.digests[place] = f"link to {relative}"

    def _left_out(self, path: Path) -> bool:
        return (
            is_clutter(path.name)
            or path in self._private
            or path == self._folder.parent
            or path.name.startswith(RESULTS_FILE)
            or os.path.lexists(path / RESULTS_FILE)
            or os.path.lexists(path / "pyvenv.cfg")
        )


def _folder_recipe(folder: Path, original: Path, source: Source, files: list[str]) -> Recipe:
    build: list[str] = []
    if "bot.toml" in files:
        try:
            settings = read_toml(original / "bot.toml")
            settings.allow_only(("name", "command", "build"))
            settings.text("name")
            command, build = settings.command("command"), settings.command("build") or []
            if build and not command:
                settings.fail("build", "'build' needs a 'command' that runs what it builds. Add one.")
        except BadInput as error:
            raise BrokenBot(str(error).replace(str(original), str(source.path))) from None
        if command:
            return Recipe(command, build)
    runnable = [file for file in files if "/" not in file and (folder / file).is_file()]
    runnable = [file for file in runnable if is_runnable(folder / file)]
    for stem in ("main", "bot", "index", source.name.lower(), None):
        mains = [file for file in runnable if stem in (None, Path(file).stem.lower())]
        # A program that its author compiled lies beside its source, and may be stale.
        mains = [file for file in mains if Path(file).suffix] or mains
        if len(mains) == 1:
            return recipe_for(folder, mains[0], files)
    found = f"It could be any of {', '.join(runnable[:8])}" if runnable else "It holds no source file"
    raise BrokenBot(
        f"referee cannot tell what to run in {source.path}. {found}. Call the one to run main, as in "
        'main.py, or add a bot.toml with a line such as command = ["lua", "bot.lua"].'
    )
