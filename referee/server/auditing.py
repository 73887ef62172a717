"""Audit the latest results in a worker, while the host is looking."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import trio

from referee.analysis.audit import Audit, Finding, audit
from referee.config.model import Config
from referee.errors import RefereeError
from referee.live.contest import LiveContest
from referee.results.reader import results_if_any
from referee.runners.pool import open_pool
from referee.runtime.supervisor import Supervisor
from referee.server.page_cache import PageCache

_LEAST_REST_SECONDS = 10
# An audit of a large contest takes a minute, which the games need more.
_REST_FOR_WORK = 10


class Audited(msgspec.Struct):
    # "ladder" or "tournament".
    results: str
    made: datetime
    audit: Audit


class Auditor:
    def __init__(self, contest: LiveContest, page_cache: PageCache) -> None:
        self._contest, self._page_cache = contest, page_cache
        self._latest: Audited | None = None
        self._wanted = trio.Event()

    def latest(self) -> Audited | None:
        """Return the latest audit, and ask for it to be brought up to date."""
        self._wanted.set()
        return self._latest

    async def run(self, note: Callable[[str], None]) -> None:
        audited = None
        while True:
            await self._wanted.wait()
            self._wanted = trio.Event()
            results = self._page_cache.current
            if audited == (state := self._page_cache.changes(results)):
                continue
            started = trio.current_time()
            if found := await self._audit(self._page_cache.folder(results), note):
                found.findings += self._help_by_disqualified(found)
                self._latest, audited = Audited(results, datetime.now(UTC), found), state
            await trio.sleep(max(_LEAST_REST_SECONDS, _REST_FOR_WORK * (trio.current_time() - started)))

    def _help_by_disqualified(self, found: Audit) -> list[Finding]:
        """Return earlier findings that can no longer be made, because those games have stopped counting."""
        known = [finding.bots for finding in found.findings if finding.kind == "collusion"]
        return [
            finding
            for finding in (self._latest.audit.findings if self._latest else [])
            if finding.kind == "collusion"
            and finding.bots not in known
            and any(map(self._contest.config.is_disqualified, finding.bots))
        ]

    async def _audit(self, folder: Path, note: Callable[[str], None]) -> Audit | None:
        async def ignore(item: object) -> None:
            pass

        try:
            # A worker of its own, whose memory goes with it.
            async with open_pool(
                1, str(self._contest.config.file), self._contest.context.reaper, note
            ) as pool:
                return await pool.run(_audit_folder, lambda: (folder, self._contest.config), ignore)
        except (RefereeError, OSError) as error:
            return Audit([], [f"The audit failed: {error}"])


def _audit_folder(
    folder: Path, config: Config, deliver: Callable[[object], None], supervisor: Supervisor
) -> Audit | None:
    assert config.ladder
    with results_if_any(folder) as results, results_if_any(config.ladder) as ladder:
        return audit(results, disqualified=config.disqualified, ladder=ladder) if results else None
