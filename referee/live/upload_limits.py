"""Hold each entrant to the limits on uploads, and make room for new ones by dropping old ones."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from referee.config.model import Config
from referee.errors import DiskFull
from referee.live.refusal import Refusal
from referee.protocol.limits import MIB
from referee.results.accounts import Accounts, Upload
from referee.results.reader import results_if_any
from referee.text import counted

MOST_WAITING = 5
# Left free for the games and for the checks of uploads that have been acknowledged.
RESERVE_BYTES = 64 * MIB


def refuse_past_limits(config: Config, accounts: Accounts, name: str, size: int) -> None:
    """Raise if the entry `name` may not send `size` more bytes now."""
    uploads, now, settings = accounts.uploads(name), datetime.now(UTC), config.server
    if size > settings.upload_mb * MIB:
        raise Refusal(
            "too large",
            f"that is over the limit of {settings.upload_mb} MiB. Leave out what the bot does not need.",
        )
    recent = [upload.received for upload in uploads if now - upload.received < timedelta(hours=1)]
    if len(recent) >= settings.uploads_per_hour:
        minutes = 61 - (now - recent[-settings.uploads_per_hour]).seconds // 60
        raise Refusal(
            "too many",
            f"you have made the {settings.uploads_per_hour} uploads allowed in an hour. "
            f"Try again in {minutes} min.",
        )
    if sum(map(_is_waiting, uploads)) >= MOST_WAITING:
        raise Refusal(
            "too many",
            f"{MOST_WAITING} of your uploads are waiting to be checked. Wait for one of them, or cancel it.",
        )
    _contents_to_drop(config, uploads, accounts.kept_contents(name), size)
    assert config.ladder
    if shutil.disk_usage(config.ladder).free < RESERVE_BYTES + 3 * size:
        raise DiskFull(
            f"the disk of {config.ladder} is nearly full, so uploads are refused. Free some space."
        )


def refuse_past_quota(config: Config, accounts: Accounts, checked: Upload) -> None:
    """Raise if an upload that has passed its check cannot fit, whatever is dropped."""
    uploads = [checked if each.id == checked.id else each for each in accounts.uploads(checked.name)]
    _contents_to_drop(config, uploads, accounts.kept_contents(checked.name), 0)


def save_within_quota(config: Config, accounts: Accounts, judged: Upload) -> None:
    """Store an upload's verdict, drop what no longer fits, and say so in its report."""
    with accounts.transaction():
        uploads = [judged if each.id == judged.id else each for each in accounts.uploads(judged.name)]
        kept = accounts.kept_contents(judged.name)
        if judged.state == "refused":
            # A refused upload never pushes out a version that could be gone back to.
            spare = [each for each in _spare(config, uploads, kept) if each.state == "refused"]
            dropped = _oldest_over_quota(config, uploads, kept, spare, 0)[0]
        else:
            dropped = _oldest_over_quota(config, uploads, kept, list(_spare(config, uploads, kept)), 0)[0]
        if versions := [each for each in dropped if each.state == "accepted"]:
            judged.report.append(
                f"To stay within your {config.server.disk_mb} MiB of disk, the server removed the files of "
                f"your oldest {counted(len(versions), 'version')}: "
                + ", ".join(f"{each.file_name} (upload {each.id})" for each in versions)
                + "."
            )
        accounts.save_upload(judged)
        for each in dropped:
            accounts.drop_content(judged.name, each.sha256)


def _contents_to_drop(config: Config, uploads: list[Upload], kept: set[str], more: int) -> list[Upload]:
    # What plays now can go as soon as a new version has been accepted.
    spare = list(_spare(config, uploads, kept, keep_playing=not more))
    dropped, fits = _oldest_over_quota(config, uploads, kept, spare, more)
    if not fits:
        raise Refusal(
            "too large",
            f"your uploads would take more than the {config.server.disk_mb} MiB of disk that an entrant has. "
            "Send a smaller one, or ask the host for more.",
        )
    return dropped


def _oldest_over_quota(
    config: Config, uploads: list[Upload], kept: set[str], spare: list[Upload], more: int
) -> tuple[list[Upload], bool]:
    """Return as many of `spare` as must go for `more` bytes to fit, and whether that is enough."""
    sizes: dict[str, int] = {}
    for upload in (each for each in uploads if each.sha256 in kept):
        sizes[upload.sha256] = max(sizes.get(upload.sha256, 0), upload.size + upload.unpacked_size)
    excess = sum(sizes.values()) + more - config.server.disk_mb * MIB
    dropped = []
    for upload in spare:
        if excess > 0:
            excess -= sizes[upload.sha256]
            dropped.append(upload)
    return dropped, excess <= 0


def _spare(
    config: Config, uploads: list[Upload], kept: set[str], keep_playing: bool = True
) -> Iterator[Upload]:
    """Yield one upload for each content that may be dropped: refused ones first, and then the oldest."""
    accepted = [each for each in uploads if each.state == "accepted"]
    played = _played_digests(config, uploads[0].name) if accepted else set()
    needed = {each.sha256 for each in uploads if _is_waiting(each) or each.digest in played}
    if accepted and keep_playing:
        needed.add(accepted[-1].sha256)
    latest = {each.sha256: each for each in (*uploads, *accepted) if each.sha256 in kept - needed}
    yield from sorted(latest.values(), key=lambda each: (each.state == "accepted", each.id))


def _played_digests(config: Config, name: str) -> set[str]:
    digests = set()
    for folder in config.all_results():
        with results_if_any(folder) as stored:
            if stored:
                digests |= {bot.digest for bot in stored.bots.values() if bot.name == name}
    return digests


def _is_waiting(upload: Upload) -> bool:
    return upload.state in ("queued", "checking")
