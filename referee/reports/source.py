"""Write out the files that played as a bot."""

import os
import tempfile
from pathlib import Path

from referee.errors import BadInput
from referee.platform import PLATFORM
from referee.reports.web.feedback import folder_names
from referee.results.files import write_files
from referee.results.history import known_revisions
from referee.results.marking import late_folder
from referee.results.reader import StoredResults, open_results
from referee.results.rows import Bot, Provenance
from referee.text import did_you_mean, name_key


def export_source(
    results: StoredResults, name: str, revision: int | None, folder: Path
) -> tuple[Bot, Provenance, int]:
    """Write a revision's files to `folder`, and return the revision, its provenance and the file count."""
    bot = _revision(results, name, revision)
    _require_empty(folder)
    provenance = results.provenance(bot)
    if provenance is None:
        raise BadInput(
            f"the files of {bot.name}, revision {bot.revision}, were not kept, because an older referee "
            "played it. To add them, run the tournament again with that entry unchanged."
        )
    folder.mkdir(parents=True, exist_ok=True)
    # The files move into place only when all have been read, so damaged results never leave half a bot.
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        count = write_files(results, bot, Path(staging))
        for path in Path(staging).iterdir():
            PLATFORM.move(path, folder / path.name)
    return bot, provenance, count


def export_every_source(results: StoredResults, folder: Path) -> tuple[int, list[str]]:
    """Write each entry's files to a folder of its own. Return their number, and the entries that have none.

    A version that came within an extension is written beside the one that played on time.
    """
    _require_empty(folder)
    names, left_out = [], []
    for entry in results.register.entries:
        bot = known_revisions(results, {entry.name: entry.digest or ""}).get(entry.name)
        provenance = results.provenance(bot) if bot else None
        if provenance and not provenance.sample:
            names.append(entry.name)
        elif not provenance and entry.status != "missing":
            left_out.append(entry.name)
    late = {name: each for name, each in results.marking.late.items() if not each.problem}
    folders = iter(folder_names([*names, *(f"{name} (late)" for name in late)]))
    for name in names:
        export_source(results, name, None, folder / next(folders))
    for name, each in late.items():
        with open_results(late_folder(results.folder) / each.folder) as late_results:
            export_source(late_results, name, None, folder / next(folders))
    return len(names) + len(late), left_out


def _require_empty(folder: Path) -> None:
    if os.path.lexists(folder) and not (folder.is_dir() and not os.listdir(folder)):
        raise BadInput(f"{folder} already exists and is not empty.", {"out": "Choose a new folder with {}."})


def _revision(results: StoredResults, name: str, revision: int | None) -> Bot:
    versions = [bot for bot in results.bots.values() if name_key(bot.name) == name_key(name)]
    if not versions:
        if any(name_key(entry.name) == name_key(name) for entry in results.register.entries):
            raise BadInput(f"{name} never played, so no files of it are stored.")
        names = sorted({bot.name for bot in results.bots.values()})
        raise BadInput(f"no bot is called '{name}'. {did_you_mean(name, names)}")
    if revision is None:
        # A bot that was disqualified counts no longer, but the register knows which files it last had.
        last = {entry.digest for entry in results.register.entries if name_key(entry.name) == name_key(name)}
        return max(versions, key=lambda bot: (bot.counts, bot.digest in last, bot.revision))
    for bot in versions:
        if bot.revision == revision:
            return bot
    raise BadInput(f"{name} has no revision {revision}. Choose from 1 to {versions[-1].revision}.")
