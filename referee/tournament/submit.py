"""Copies a checked bot into the submissions folder, in a form that runs there."""

import fcntl
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import msgspec

from referee.bots.snapshot import Snapshot
from referee.bots.source import Source, name_key
from referee.errors import BadInput
from referee.tournament.config import Config
from referee.tournament.submissions import REPLACED, find_submissions, is_stray_name


def free_name(config: Config, name: str, replace: bool) -> tuple[str, Path | None]:
    """The name as it will be spelt, and the submission that it replaces."""
    assert config.submissions
    if "/" in name or is_stray_name(name):
        raise BadInput(f"'{name}' cannot be a submission's file name. Choose another with --name.")
    for source in find_submissions(config.submissions, config.host_paths()).sources:
        if name_key(source.name) == name_key(name):
            if not replace:
                raise BadInput(
                    f"the name '{source.name}' is in use, by {source.path}. Pass --replace to replace it, "
                    "or choose another name with --name."
                )
            return source.name, source.path
    if any(name_key(source.name) == name_key(name) for source in config.sources):
        raise BadInput(f"the name '{name}' belongs to an entry in {config.file}. Choose another with --name.")
    return name, None


def as_submission(source: Source, snapshot: Snapshot) -> Path:
    """The file or folder to copy in. A renamed file gets a folder, since Java minds its file's name."""
    folder = Path(snapshot.folder)
    if source.path is None:
        command = msgspec.json.encode(snapshot.recipe.command).decode()
        (folder / "bot.toml").unlink(missing_ok=True)
        (folder / "bot.toml").write_text(f"command = {command}\n", encoding="utf-8")
    elif source.path.is_file() and source.path.stem == source.name and source.path.suffix.lower() != ".zip":
        return folder / source.path.name
    return folder


def hand_in(config: Config, name: str, checked: Path, replace: bool) -> tuple[Path, Path | None]:
    """Returns where the bot now is, and where the one that it replaced has gone."""
    folder = config.submissions
    assert folder
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        name, old = free_name(config, name, replace)
        target = folder / (name if checked.is_dir() else name + checked.suffix)
        if os.path.lexists(target) and target.resolve() != old:
            raise BadInput(f"{target} is in the way. Move it, or choose another name with --name.")
        # Renamed into place, so that a tournament never sees half a bot.
        with tempfile.TemporaryDirectory(prefix=".incoming-", dir=folder) as staging:
            copy = Path(staging, "bot")
            shutil.copytree(checked, copy, symlinks=True) if checked.is_dir() else shutil.copy(checked, copy)
            kept = None
            if old:
                places = (folder / REPLACED / str(number) / old.name for number in itertools.count(1))
                kept = next(place for place in places if not os.path.lexists(place))
                kept.parent.mkdir(parents=True, exist_ok=True)
                old.rename(kept)
            copy.rename(target)
        return target, kept
    finally:
        os.close(lock)
