"""Checks a bot, and copies it into the submissions folder, in a form that runs there."""

import fcntl
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from referee.cancelling import in_thread
from referee.contest.audience import Audience
from referee.contest.check import check_at
from referee.contest.config import Config
from referee.contest.submissions import REPLACED, find_submissions, is_stray_name
from referee.contest.venue import open_venue
from referee.entries.snapshot import Snapshot
from referee.entries.source import Source, checked_name, file_name
from referee.errors import BadInput, Option, RefereeError
from referee.match.checks import Finding
from referee.text import name_key

_OTHER_NAME: dict[Option, str] = {"name": "Choose another with {}."}


class Receipt(msgspec.Struct):
    name: str
    place: Path
    # Where the version that it replaced has gone.
    replaced: Path | None


async def submit_bot(
    source: Source,
    config: Config,
    name: str | None,
    replace: bool,
    audience: Audience,
    report: Callable[[Finding], None],
) -> Receipt:
    """Check the bot under the config's rules, and enter it if it passes."""
    if config.submissions is None:
        raise BadInput(f'{config.file} takes no submissions. Add this line at its top: submissions = "bots"')
    config.submissions.mkdir(parents=True, exist_ok=True)
    wanted = checked_name(name or (file_name(source.path) if source.path else source.name))
    name, _ = await in_thread(free_name, config, wanted, replace)
    source = msgspec.structs.replace(source, name=name)
    async with open_venue(config, audience.note) as venue:
        # What is checked is the very copy that is handed in.
        copy = await in_thread(
            lambda: as_submission(source, venue.workshop.snapshot(source, config.private_paths()))
        )
        if await check_at(venue, Source(name, copy, submitted=True), config, audience, report):
            raise RefereeError(f"{name} was not submitted. Mend what failed above, and submit it again.")
        return Receipt(name, *await in_thread(hand_in, config, name, copy, replace))


def free_name(config: Config, name: str, replace: bool) -> tuple[str, Path | None]:
    """The name as it will be spelt, and the submission that it replaces."""
    assert config.submissions
    if "/" in name or is_stray_name(name):
        raise BadInput(f"'{name}' cannot be a submission's file name.", _OTHER_NAME)
    for source in find_submissions(config.submissions, config.host_paths()).sources:
        if name_key(source.name) == name_key(name):
            if not replace:
                raise BadInput(
                    f"the name '{source.name}' is in use, by {source.path}.",
                    {"replace": "Pass {} to replace it.", "name": "Or choose another name with {}."},
                )
            return source.name, source.path
    if any(name_key(source.name) == name_key(name) for source in config.sources):
        raise BadInput(f"the name '{name}' belongs to an entry in {config.file}.", _OTHER_NAME)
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
            raise BadInput(f"{target} is in the way. Move it.", {"name": "Or choose another name with {}."})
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
