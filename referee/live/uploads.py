"""Take uploads, check each in the sandbox, and put those that pass in the submissions folder.

An upload is stored before it is acknowledged, and is marked accepted only once it has landed. So after a kill
it is checked and landed again. One entrant's uploads are checked in order, which leaves the latest playing.
"""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

import trio
from msgspec.structs import replace

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.entries.source import MAX_NAME, Source, file_name, from_path
from referee.errors import BadInput, DiskFull, describe, is_disk_full, writing_to
from referee.lab.check import describe_finding
from referee.lab.submit import check_submission, hand_in
from referee.live.refusal import Refusal
from referee.live.signal import Signal
from referee.match.checks import CheckResult
from referee.protocol.limits import MIB
from referee.results.accounts import Accounts, Upload
from referee.text import printable, shorten
from referee.tournament.async_store import AsyncStore
from referee.tournament.context import RunContext
from referee.tournament.reporter import Reporter

MOST_WAITING = 5
# Left free for the games and for the checks of uploads that have been acknowledged.
RESERVE_BYTES = 64 * MIB
_RETRY_SECONDS = 10
_MOST_ATTEMPTS = 3


class _UploadReporter(Reporter):
    def __init__(self, upload: Upload, folder: Path) -> None:
        self._lines = upload.report
        # The server's temporary folders mean nothing to an entrant.
        self._place = re.compile(rf"{re.escape(str(folder))}(/[0-9a-f]{{12}})*/?")

    def note(self, text: str) -> None:
        self._lines.append(shorten(printable(self._place.sub("", text), keep="\n"), 20_000))

    def finding(self, finding: CheckResult) -> None:
        self.note(describe_finding(finding))


class UploadQueue:
    def __init__(
        self,
        config: Callable[[], Config],
        accounts: AsyncStore[Accounts],
        context: RunContext,
        reporter: Reporter,
        landed: Callable[[], None],
    ) -> None:
        """Make an empty queue.

        `config` gives the one in force. `landed` is called when the submissions folder has changed.
        """
        self._config, self._accounts, self._context = config, accounts, context
        self._reporter, self._landed = reporter, landed
        # In order of arrival. These very objects show how their checks are getting on.
        self.queue: list[Upload] = []
        self._arriving = 0
        self._changed = Signal()
        self._lanes = trio.Semaphore(context.runner.slots)

    async def wait_until_idle(self) -> None:
        await self._changed.until(lambda: not (self.queue or self._arriving))

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        await in_thread(self._tidy)
        self.queue += await self._accounts.do(Accounts.unchecked_uploads)
        task_status.started()
        busy: set[str] = set()

        async def work(upload: Upload) -> None:
            async with self._lanes:
                await self._settle(upload)
            self.queue.remove(upload)
            busy.remove(upload.name)
            self._changed.send()

        async with trio.open_nursery() as nursery:
            while True:
                for upload in self.queue:
                    if upload.name not in busy:
                        busy.add(upload.name)
                        nursery.start_soon(work, upload)
                await self._changed.wait()

    async def refuse_early(self, name: str, size: int) -> None:
        """Raise if an upload of about `size` bytes would be refused, so that it need not be sent."""
        self._refuse_if_closed(name, datetime.now(UTC))
        await self._accounts.do(lambda accounts: self._refuse_past_limits(accounts, name, size))

    async def receive(self, name: str, sent_as: str, file: BinaryIO) -> Upload:
        """Store and queue an upload. Call it as the last byte arrives, which is the moment that counts."""
        with self._arrival(name) as received:
            data = await in_thread(file.read)
            if not data:
                raise BadInput("the file is empty. Choose your bot's source file, or a zip of its folder.")
            sha256 = await in_thread(lambda: hashlib.sha256(data).hexdigest())
            upload = Upload(
                name=name, file_name=_plain(sent_as), received=received, size=len(data), sha256=sha256
            )
            return await self._enqueue(upload, data)

    async def restore(self, name: str, number: int) -> Upload:
        """Go back to an earlier upload, which is checked again like a new one."""
        with self._arrival(name) as received:
            uploads = await self._accounts.do(lambda accounts: accounts.uploads(name))
            old = next(
                (upload for upload in uploads if upload.id == number and upload.state == "accepted"), None
            )
            if old is None:
                raise Refusal("absent", f"you have no accepted upload {number}.")
            again = replace(old, received=received, state="queued", report=[], digest=None, restores=number)
            return await self._enqueue(again, None)

    def current(self, upload: Upload) -> Upload:
        """Return  a stored upload as it stands at this moment."""
        return next((waiting for waiting in self.queue if waiting.id == upload.id), upload)

    @contextlib.contextmanager
    def _arrival(self, name: str) -> Iterator[datetime]:
        self._refuse_if_closed(name, now := datetime.now(UTC))
        # From here on the tournament waits for it.
        self._arriving += 1
        try:
            yield now
        finally:
            self._arriving -= 1
            self._changed.send()

    async def _enqueue(self, upload: Upload, data: bytes | None) -> Upload:
        def store(accounts: Accounts) -> None:
            self._refuse_past_limits(accounts, upload.name, len(data or b""))
            accounts.add_upload(upload, data)

        # Whether or not its sender is still there, what has been stored must be queued.
        with trio.CancelScope(shield=True):
            await self._accounts.do(store)
            self.queue.append(upload)
        self._changed.send()
        return upload

    def _refuse_if_closed(self, name: str, now: datetime) -> None:
        config = self._config()
        if config.is_disqualified(name):
            raise Refusal("forbidden", "the host has disqualified your entry.")
        if config.frozen:
            raise Refusal("closed", "the host has frozen the entries.")
        if config.deadline and config.is_past_deadline(now):
            raise Refusal("closed", f"the deadline, {config.deadline.isoformat(' ')}, has passed.")

    def _refuse_past_limits(self, accounts: Accounts, name: str, size: int) -> None:
        config, uploads, now = self._config(), accounts.uploads(name), datetime.now(UTC)
        terms = config.server
        if size > terms.upload_mb * MIB:
            raise Refusal(
                "too large",
                f"that is over the limit of {terms.upload_mb} MiB. Leave out what the bot does not need.",
            )
        recent = [upload.received for upload in uploads if now - upload.received < timedelta(hours=1)]
        if len(recent) >= terms.uploads_per_hour:
            minutes = 61 - (now - recent[-terms.uploads_per_hour]).seconds // 60
            raise Refusal(
                "too many",
                f"you have made the {terms.uploads_per_hour} uploads allowed in an hour. "
                f"Try again in {minutes} min.",
            )
        if sum(upload.state in ("queued", "checking") for upload in uploads) >= MOST_WAITING:
            raise Refusal(
                "too many", f"{MOST_WAITING} of your uploads are waiting to be checked. Wait for one of them."
            )
        _refuse_past_quota(config, uploads, size)
        assert config.ladder
        if shutil.disk_usage(config.ladder).free < RESERVE_BYTES + 3 * size:
            raise DiskFull(
                f"the disk of {config.ladder} is nearly full, so uploads are refused. Free some space."
            )

    async def _settle(self, upload: Upload) -> None:
        """Check an upload. After trouble of our own it keeps its place, and is tried again."""
        attempts = 0
        while True:
            try:
                if attempts < _MOST_ATTEMPTS:
                    await self._save(await self._judge(upload))
                else:
                    await self._save(
                        replace(upload, state="refused", report=["The server failed. Tell the host."])
                    )
                return
            except Exception as error:
                # Even a bug: an upload that ended the server would do so again at each start.
                attempts += not is_disk_full(error)
                self._reporter.note(
                    f"Upload {upload.id}, from {upload.name}, could not be checked: {describe(error)}"
                )
                upload.state, upload.report = (
                    "queued",
                    ["The server had trouble of its own, and will try again."],
                )
            await trio.sleep(_RETRY_SECONDS)

    async def _save(self, verdict: Upload) -> None:
        await self._accounts.do(lambda accounts: accounts.save_upload(verdict))

    async def _judge(self, upload: Upload) -> Upload:
        upload.state, upload.report = "checking", []
        config, report = self._config(), _UploadReporter(upload, self._context.workspace.folder)
        data = await self._accounts.do(lambda accounts: accounts.content(upload))
        earlier = await self._accounts.do(lambda accounts: accounts.uploads(upload.name))
        async with self._context.with_own_folder() as context:
            try:
                source = await in_thread(_written, context.workspace.new_path(), upload, data)
                del data
                checked = await check_submission(context, source, upload.name, config, report, report.finding)
                if checked is not None:
                    verdict = await in_thread(_land, config, context, upload, checked, earlier)
                    self._landed()
                    return verdict
            except BadInput as error:
                report.note(f"FAIL  {error}")
        return replace(upload, state="refused")

    def _tidy(self) -> None:
        """Remove any half-made copy that a kill has left."""
        folder = self._config().submissions
        assert folder
        folder.mkdir(parents=True, exist_ok=True)
        for leftover in folder.glob(".incoming-*"):
            shutil.rmtree(leftover, ignore_errors=True)


def _plain(sent_as: str) -> str:
    """Return the last part of a file's name, short and harmless, with its extension."""
    name = printable(re.split(r"[/\\]", sent_as)[-1]).replace("\\", "_").strip(". ")
    return name.encode()[-120:].decode(errors="ignore") or "bot"


def _written(folder: Path, upload: Upload, data: bytes) -> Source:
    with writing_to(folder.parent):
        folder.mkdir()
        (folder / upload.file_name).write_bytes(data)
    # Under its own name, which may be what says which of its files to run.
    return from_path(
        folder / upload.file_name, file_name(folder / upload.file_name)[:MAX_NAME].strip() or "bot"
    )


def _land(
    config: Config, context: RunContext, upload: Upload, checked: Path, earlier: list[Upload]
) -> Upload:
    files = [checked] if checked.is_file() else [path for path in checked.rglob("*") if not path.is_dir()]
    verdict = replace(upload, state="accepted", unpacked_size=sum(path.lstat().st_size for path in files))
    _refuse_past_quota(config, [*earlier, verdict], 0)
    place, replaced = hand_in(config, upload.name, checked, replace=True)
    # The register takes an entry's time for when it was received.
    os.utime(place, (upload.received.timestamp(),) * 2)
    verdict.digest = context.workspace.snapshot(
        Source(upload.name, place.resolve(), submitted=True), ()
    ).digest
    # What came through the server is kept with the accounts. Anything else stays where it was set aside.
    if replaced:
        old = Source(upload.name, replaced.resolve(), submitted=True)
        with contextlib.suppress(BadInput):
            if context.workspace.snapshot(old, ()).digest in {each.digest for each in (*earlier, verdict)}:
                shutil.rmtree(replaced) if replaced.is_dir() else replaced.unlink()
    # It is about to be marked accepted, after which nothing would land it again.
    for path in (*(place.rglob("*") if place.is_dir() else ()), place, place.parent):
        if not path.is_symlink():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
    return verdict


def _refuse_past_quota(config: Config, uploads: list[Upload], more: int) -> None:
    kept = {upload.sha256: upload for upload in uploads if upload.state != "refused"}
    used = sum(upload.size + upload.unpacked_size for upload in kept.values())
    if used + more > config.server.disk_mb * MIB:
        raise Refusal(
            "too large",
            f"your uploads would take more than the {config.server.disk_mb} MiB of disk that an entrant has. "
            "Send a smaller one, or ask the host for more.",
        )
