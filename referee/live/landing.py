"""Put accepted uploads in the submissions folder, and put them back if they go missing."""

import contextlib
import os
import shutil
from collections.abc import Collection
from pathlib import Path

from referee.config.model import Config
from referee.config.providers import connected
from referee.config.submissions import INCOMING, entry_paths
from referee.entries.source import Source
from referee.entries.submission import unpacked_upload
from referee.entries.workspace import Workspace
from referee.errors import BadInput
from referee.lab.submit import hand_in
from referee.results.accounts import Accounts, Upload
from referee.text import name_key


def remove_half_copies(config: Config) -> None:
    """Remove any half-made copy that a kill has left."""
    folder = config.require_submissions()
    folder.mkdir(parents=True, exist_ok=True)
    for leftover in folder.glob(f"{INCOMING}*"):
        shutil.rmtree(leftover, ignore_errors=True)


def size_on_disk(checked: Path) -> int:
    files = [checked] if checked.is_file() else [path for path in checked.rglob("*") if not path.is_dir()]
    return sum(path.lstat().st_size for path in files)


def land(
    config: Config, workspace: Workspace, upload: Upload, checked: Path, known: Collection[str | None] = ()
) -> str:
    """Make `checked` the upload's entry, and return its digest. `known` has those of the earlier uploads."""
    config.require_submissions().mkdir(exist_ok=True)
    place, replaced = hand_in(config, upload.name, checked, replace=True)
    # The register takes an entry's time for when it was received.
    os.utime(place, (upload.received.timestamp(),) * 2)
    digest = _digest(config, workspace, upload.name, place)
    # What came through the server is kept with the accounts. Anything else stays where it was set aside.
    with contextlib.suppress(BadInput):
        if replaced and _digest(config, workspace, upload.name, replaced) in (*known, digest):
            if replaced.is_dir():
                shutil.rmtree(replaced)
            else:
                replaced.unlink()
    # It is about to be marked accepted, so it must outlast a power cut.
    for path in (*(place.rglob("*") if place.is_dir() else ()), place, place.parent):
        if not path.is_symlink():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
    return digest


def missing_uploads(config: Config, accounts: Accounts) -> list[Upload]:
    """Return the uploads that should be playing, and whose entries are not in the submissions folder."""
    folder = config.require_submissions()
    present = entry_paths(folder) if folder.is_dir() else {}
    playing = [upload for upload in accounts.playing_uploads() if name_key(upload.name) not in present]
    removed = (
        {each.entry for each in accounts.directory().entrants.values() if each.removed} if playing else ()
    )
    return [upload for upload in playing if upload.name not in removed]


def put_back(config: Config, workspace: Workspace, upload: Upload, data: bytes) -> None:
    land(config, workspace, upload, unpacked_upload(workspace, upload.file_name, data, upload.name))


def _digest(config: Config, workspace: Workspace, name: str, path: Path) -> str:
    source = Source(name, path.resolve(), submitted=True)
    return connected(workspace.snapshot(source, ()), source, config).digest
