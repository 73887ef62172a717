"""Find the late version that each extension of a finished tournament has brought."""

from datetime import UTC, datetime

import msgspec

from referee.config.model import Config
from referee.course.directory import enrol
from referee.course.downloads.records import read_imported
from referee.course.extensions import Extended, extensions_of
from referee.entries.source import Source
from referee.entries.stamp import stamp
from referee.results.accounts import ACCOUNTS_FILE, Upload, open_accounts
from referee.results.reader import StoredResults
from referee.results.rows import Register


class LateVersion(msgspec.Struct):
    """A `LateVersion` is the latest work that came within an extension: an entry, or a stored upload."""

    received: datetime
    # It changes whenever the version does.
    sign: str
    source: Source | None = None
    upload: Upload | None = None


def late_version(config: Config, extended: Extended) -> LateVersion | None:
    source = next((each for each in config.sources if each.submitted and each.name == extended.source), None)
    if source and source.path:
        # A download's times may be those of its making, so an import counts for the round that it was for.
        record = read_imported(source.path.parent).get(source.name)
        received = record.received if record else datetime.fromtimestamp(source.path.lstat().st_mtime, UTC)
        if record.round == config.round if record else received <= extended.deadline:
            return LateVersion(received.replace(microsecond=0), f"{received} {stamp(source)}", source)
    if not (config.ladder and (config.ladder / ACCOUNTS_FILE).exists()):
        return None
    # An upload for a later round may already have taken its place in the submissions folder.
    with open_accounts(config.ladder) as accounts:
        for upload in reversed(accounts.uploads(extended.source)):
            is_late = config.is_past_deadline(upload.received) and upload.received <= extended.deadline
            if is_late and upload.state == "accepted" and not upload.dropped:
                return LateVersion(
                    upload.received.replace(microsecond=0), f"upload {upload.id}", upload=upload
                )
    return None


def current_extensions(config: Config, register: Register) -> dict[str, Extended]:
    """Return the latest extension of each entry of the results, unless it is disqualified."""
    if not config.extensions:
        return {}
    extensions = extensions_of(config, enrol(config).directory, register)
    return {each.entry: each for each in extensions if not config.is_disqualified(each.entry)}


def is_marked(config: Config, stored: StoredResults) -> bool:
    """Tell whether the stored marking has all that the config's marks and extensions now ask for."""
    marking, extensions = stored.marking, current_extensions(config, stored.register)
    versions = {name: late_version(config, each) for name, each in extensions.items()}
    return (
        marking.points == config.marks
        and marking.extensions == {name: each.deadline for name, each in extensions.items()}
        and marking.seen == {name: version.sign if version else "" for name, version in versions.items()}
    )
