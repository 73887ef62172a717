"""Take uploads, check each in the sandbox, and put those that pass in the submissions folder.

An upload is stored before it is acknowledged, and is marked accepted only once it has landed. So after a kill
it is checked and landed again. One entrant's uploads are checked in order, which leaves the latest playing.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import trio
from msgspec.structs import replace

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.entries.submission import uploaded_source
from referee.entries.workspace import Workspace
from referee.errors import BadInput, RefereeError, describe, is_disk_full, only_first_error
from referee.lab.check import describe_finding
from referee.lab.submit import check_submission
from referee.live import landing
from referee.live.check_slots import CheckSlots
from referee.live.drafts import whole_upload
from referee.live.refusal import Refusal
from referee.live.signal import Signal
from referee.live.upload_limits import refuse_past_limits, refuse_past_quota, save_within_quota
from referee.match.checks import CheckResult
from referee.results.accounts import Accounts, Upload
from referee.text import printable, shorten
from referee.tournament.async_store import AsyncStore
from referee.tournament.context import RunContext
from referee.tournament.reporter import Reporter

_RETRY_SECONDS = 10
_MOST_ATTEMPTS = 3


class _UploadReporter(Reporter):
    def __init__(self, upload: Upload, workspace: Workspace) -> None:
        self._lines, self._workspace = upload.report, workspace

    def note(self, text: str) -> None:
        self._lines.append(shorten(printable(self._workspace.without_paths(text), keep="\n"), 20_000))

    def finding(self, finding: CheckResult) -> None:
        self.note(describe_finding(finding))


class UploadQueue:
    def __init__(
        self,
        config: Callable[[], Config],
        open_round: Callable[[str, datetime], Config],
        accounts: AsyncStore[Accounts],
        context: RunContext,
        reporter: Reporter,
        landed: Callable[[], None],
    ) -> None:
        """Make an empty queue.

        `config` gives the one in force. `open_round` gives the round that an entry's upload at some moment is
        checked for, or raises if there is none. `landed` is called when the submissions folder has changed.
        """
        self._config, self._accounts, self._context = config, accounts, context
        self._open_round, self._reporter, self._landed = open_round, reporter, landed
        # In order of arrival. These very objects show how their checks are getting on.
        self.queue: list[Upload] = []
        # By entry, for the host: why it could not be put back.
        self.lost: dict[str, str] = {}
        self._arriving = 0
        self._changed = Signal()
        self.slots = CheckSlots(context.runner.slots)
        # By an upload's id, until it is about to land.
        self._cancellable: dict[int, trio.CancelScope] = {}
        self._landing = trio.Lock()

    async def wait_until_idle(self) -> None:
        await self._changed.until(lambda: not (self.queue or self._arriving))

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        await in_thread(landing.remove_half_copies, self._config())
        await self.put_back_missing()
        async with trio.open_nursery() as self._nursery:
            for upload in await self._accounts.do(Accounts.unchecked_uploads):
                self._queue_up(upload)
            task_status.started()
            await trio.sleep_forever()

    async def put_back_missing(self) -> None:
        """Put back each accepted upload whose entry has gone from the submissions folder."""
        async with self._landing:
            config = self._config()
            for upload in await self._accounts.do(lambda accounts: landing.missing_uploads(config, accounts)):
                try:
                    data = await self._accounts.do(functools.partial(Accounts.content, upload=upload))
                    async with self._context.with_own_folder() as context:
                        await in_thread(landing.put_back, config, context.workspace, upload, data)
                except BadInput as error:
                    self.lost[upload.name] = (
                        f"The entry of {upload.name} is gone, and cannot be put back: {error}"
                    )
                    continue
                self.lost.pop(upload.name, None)
                self._reporter.note(
                    f"The entry of {upload.name} was gone, so upload {upload.id} was put back."
                )
                self._landed()

    async def cancel(self, name: str, number: int) -> Upload:
        """Stop the check of one of the entry's uploads, which then counts as refused."""
        upload = next((each for each in self.queue if (each.name, each.id) == (name, number)), None)
        if upload is None or number not in self._cancellable:
            raise Refusal(
                "conflict", f"upload {number} is not waiting or being checked, so it cannot be cancelled."
            )
        self._cancellable[number].cancel()
        await self._changed.until(lambda: upload not in self.queue)
        return await self._accounts.do(lambda accounts: accounts.upload(number)) or upload

    async def refuse_early(self, name: str, size: int) -> None:
        """Raise if an upload of about `size` bytes would be refused, so that it need not be sent."""
        self._open_round(name, datetime.now(UTC))
        await self._accounts.do(lambda accounts: refuse_past_limits(self._config(), accounts, name, size))

    async def receive(self, name: str, sender: str, sent_as: str, file: BinaryIO) -> Upload:
        """Store and queue an upload. Call it as the last byte arrives, which is the moment that counts."""
        with self._arrival(name) as (received, round):
            data = await in_thread(file.read)
            if not data:
                raise BadInput("the file is empty. Choose your bot's source file, or a zip of its folder.")
            file_name, data = await in_thread(whole_upload, _plain(sent_as), data)
            sha256 = await in_thread(lambda: hashlib.sha256(data).hexdigest())
            upload = Upload(
                name=name,
                file_name=file_name,
                received=received,
                size=len(data),
                sha256=sha256,
                sent_by=sender,
                round=round,
            )
            return await self._enqueue(upload, data)

    async def restore(self, name: str, sender: str, number: int) -> Upload:
        """Go back to an earlier upload, which is checked again like a new one."""
        with self._arrival(name) as (received, round):
            uploads = await self._accounts.do(lambda accounts: accounts.uploads(name))
            old = next(
                (upload for upload in uploads if upload.id == number and upload.state == "accepted"), None
            )
            if old is None:
                raise Refusal("absent", f"you have no accepted upload {number}.")
            if old.sha256 not in await self._accounts.do(lambda accounts: accounts.kept_contents(name)):
                raise Refusal(
                    "absent", f"the files of upload {number} were removed to make room for later ones."
                )
            again = replace(old, received=received, state="queued", report=[], digest=None, restores=number)
            again.sent_by, again.round, again.dropped = sender, round, False
            return await self._enqueue(again, None)

    def current(self, upload: Upload) -> Upload:
        """Return a stored upload as it stands at this moment."""
        return next((waiting for waiting in self.queue if waiting.id == upload.id), upload)

    @contextlib.contextmanager
    def _arrival(self, name: str) -> Iterator[tuple[datetime, str | None]]:
        config = self._open_round(name, now := datetime.now(UTC))
        # From here on the tournament waits for it.
        self._arriving += 1
        try:
            yield now, config.round
        finally:
            self._arriving -= 1
            self._changed.send()

    async def _enqueue(self, upload: Upload, data: bytes | None) -> Upload:
        def store(accounts: Accounts) -> None:
            refuse_past_limits(self._config(), accounts, upload.name, len(data or b""))
            accounts.add_upload(upload, data)

        # Whether or not its sender is still there, what has been stored must be queued.
        with trio.CancelScope(shield=True):
            await self._accounts.do(store)
            self._queue_up(upload)
        return upload

    def _queue_up(self, upload: Upload) -> None:
        self.queue.append(upload)
        self._cancellable[upload.id] = trio.CancelScope()
        self._nursery.start_soon(self._work_on, upload)

    async def _work_on(self, upload: Upload) -> None:
        def is_first_of_its_entry() -> bool:
            return next(each for each in self.queue if each.name == upload.name) is upload

        with self._cancellable[upload.id] as scope:
            await self._changed.until(is_first_of_its_entry)
            await self._settle(upload)
        if scope.cancelled_caught:
            report = [*upload.report, "FAIL  The upload was cancelled before its check had ended."]
            with contextlib.suppress(RefereeError):
                await self._save(replace(upload, state="refused", report=report))
        self._cancellable.pop(upload.id, None)
        self.queue.remove(upload)
        self._changed.send()

    async def _settle(self, upload: Upload) -> None:
        """Check an upload. After trouble of our own it keeps its place, and is tried again."""
        attempts = 0
        while True:
            try:
                if attempts < _MOST_ATTEMPTS:
                    with only_first_error():
                        await self.slots.run(lambda: self._judge(upload), lambda: _wait_for_slow_slot(upload))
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
        await self._accounts.do(lambda accounts: save_within_quota(self._config(), accounts, verdict))

    async def _judge(self, upload: Upload) -> None:
        upload.state, upload.report = "checking", []
        config = self._config().in_round(upload.round)
        report = _UploadReporter(upload, self._context.workspace)
        data = await self._accounts.do(lambda accounts: accounts.content(upload))
        async with self._context.with_own_folder() as context:
            try:
                source = await in_thread(uploaded_source, context.workspace, upload.file_name, data)
                del data
                checked = await check_submission(context, source, upload.name, config, report, report.finding)
                if checked is not None:
                    await self._accept(upload, checked, context)
                    return
            except BadInput as error:
                report.note(f"FAIL  {error}")
        await self._save(replace(upload, state="refused"))

    async def _accept(self, upload: Upload, checked: Path, context: RunContext) -> None:
        config, size = self._config(), await in_thread(landing.size_on_disk, checked)
        verdict = replace(upload, state="accepted", unpacked_size=size)
        await self._accounts.do(lambda accounts: refuse_past_quota(config, accounts, verdict))
        known = [
            each.digest for each in await self._accounts.do(lambda accounts: accounts.uploads(upload.name))
        ]
        # Once it starts to land, nothing may keep it from being marked as accepted.
        async with self._landing:
            with trio.CancelScope(shield=True):
                self._cancellable.pop(upload.id, None)
                verdict.digest = await in_thread(
                    landing.land, config, context.workspace, upload, checked, known
                )
                self._landed()
                await self._save(verdict)


def _wait_for_slow_slot(upload: Upload) -> None:
    upload.state = "queued"
    upload.report = ["This build is slow, so it waits until another slow build has ended."]


def _plain(sent_as: str) -> str:
    """Return the last part of a file's name, short and harmless, with its extension."""
    name = printable(re.split(r"[/\\]", sent_as)[-1]).replace("\\", "_").strip(". ")
    return name.encode()[-120:].decode(errors="ignore") or "bot"
