"""Put a bot in the form in which it lies in the submissions folder."""

from pathlib import Path

import msgspec

from referee.entries.archive import is_archive
from referee.entries.snapshot import Snapshot
from referee.entries.source import MAX_NAME, Source, file_name, from_path
from referee.entries.workspace import Workspace
from referee.errors import writing_to


def uploaded_source(workspace: Workspace, sent_as: str, data: bytes) -> Source:
    """Write an upload into the workspace, under its own name, which may say which of its files to run."""
    file = workspace.new_path() / sent_as
    with writing_to(workspace.folder):
        file.parent.mkdir()
        file.write_bytes(data)
    return from_path(file, file_name(file)[:MAX_NAME].strip() or "bot")


def unpacked_upload(workspace: Workspace, sent_as: str, data: bytes, name: str) -> Path:
    """Return the file or folder that an accepted upload became as the entry `name`."""
    source = uploaded_source(workspace, sent_as, data)
    return as_submission(source, workspace.snapshot(source, ()), name)


def as_submission(source: Source, snapshot: Snapshot, name: str) -> Path:
    """Return the file or folder to copy in as `name`.

    A renamed file gets a folder, because Java needs it to keep its name.
    """
    folder, namesake = Path(snapshot.folder), snapshot.choice.namesake
    if source.path is None:
        _write_setting(folder, "command", snapshot.recipe.command)
    elif source.path.is_file() and not is_archive(source.path):
        return folder / source.path.name if source.path.stem == name else folder
    elif (
        namesake
        and name != source.name
        and not any(file.stem.lower() == name.lower() for file in folder.iterdir())
    ):
        # Its old name picked this file, and its new one would not.
        _write_setting(folder, "main", namesake)
    return folder


def _write_setting(folder: Path, key: str, value: str | list[str]) -> None:
    (folder / "bot.toml").unlink(missing_ok=True)
    (folder / "bot.toml").write_text(
        f"{key} = {msgspec.json.encode(value).decode()}\n", encoding="utf-8", newline="\n"
    )
