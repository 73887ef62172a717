"""Take the bots of a frozen contest from its stored results, whatever the entries now hold."""

from pathlib import Path

import msgspec

from referee.config.model import Config
from referee.entries.source import Source
from referee.entries.workspace import Workspace
from referee.errors import BadInput, writing_to
from referee.platform import PLATFORM
from referee.results.files import write_files
from referee.results.history import known_revisions
from referee.results.reader import StoredResults
from referee.results.rows import Bot, Entry


class StoredEntries(msgspec.Struct):
    sources: list[Source] = []
    # By name. A stored revision keeps its digest, however its files are laid out again.
    digests: dict[str, str] = {}
    # Those of which no files are stored, as they were.
    left_out: list[Entry] = []


def unpack_stored_entries(config: Config, stored: StoredResults, workspace: Workspace) -> StoredEntries:
    """Write each stored entry's files into the workspace."""
    entries = stored.register.entries
    bots = known_revisions(stored, {entry.name: entry.digest for entry in entries if entry.digest})
    stored_entries = StoredEntries()
    for entry in entries:
        bot = bots.get(entry.name)
        if bot and (bot.counts or stored.provenance(bot)):
            stored_entries.sources.append(
                stored_source(stored, bot, workspace) or _unchanged_source(config, bot, workspace)
            )
            stored_entries.digests[bot.name] = bot.digest
        else:
            stored_entries.left_out.append(entry)
    return stored_entries


def stored_source(stored: StoredResults, bot: Bot, workspace: Workspace) -> Source | None:
    provenance = stored.provenance(bot)
    if provenance is None:
        return None
    if provenance.model:
        return Source(bot.name, submitted=provenance.submitted, model=provenance.model)
    folder = workspace.new_path()
    with writing_to(workspace.folder):
        folder.mkdir()
        write_files(stored, bot, folder)
    if provenance.command:
        return Source(bot.name, None, provenance.command, {path.name: path for path in folder.iterdir()})
    single = Path(PLATFORM.disk_name(provenance.single_file or "")).name
    return Source(bot.name, folder / single, submitted=provenance.submitted)


def _unchanged_source(config: Config, bot: Bot, workspace: Workspace) -> Source:
    for source in config.sources:
        if (
            source.name == bot.name
            and workspace.snapshot(source, config.private_paths()).digest == bot.digest
        ):
            return source
    raise BadInput(
        f"{bot.name} cannot be frozen: its files were not kept when it played, and its entry is no longer "
        "the same. Put back the files that played, or remove 'frozen' from the config."
    )
