"""The latest published form of the ladder and of the tournament, made anew as their games come in."""

import functools
from collections.abc import Callable
from pathlib import Path

import trio

from referee.errors import RefereeError
from referee.live.contest import LiveContest
from referee.live.refusal import Refusal
from referee.runners.pool import Pool
from referee.server.publishing import Published, publish

RESULTS = ("ladder", "tournament")
_FIRST_SECONDS = 20
_LEAST_REST_SECONDS = 1
# Publishing rests this many times as long as it works, which leaves the machine to the games.
_REST_FOR_WORK = 3


class PageCache:
    def __init__(self, contest: LiveContest, pool: Pool, note: Callable[[str], None]) -> None:
        self._contest, self._pool, self._note = contest, pool, note
        self._published: dict[str, Published | None] = {}
        self._seen: dict[str, int] = {}
        self._trouble = ""
        # Replays are read on demand, and must not take every thread.
        self.reading = trio.Semaphore(2)

    @property
    def current(self) -> str:
        """Which results the standings are: the ladder's until the tournament starts."""
        return "tournament" if self.of("tournament") else "ladder"

    @property
    def phase(self) -> str:
        """The club's, but not finished before the result can be seen."""
        is_behind = self._seen.get("tournament") != self._contest.changes["tournament"]
        return "tournament" if self._contest.phase == "finished" and is_behind else self._contest.phase

    def of(self, results: str) -> Published | None:
        # Whatever an earlier run left in the results folder is not the contest's result.
        if results == "tournament" and not self._contest.has_tournament:
            return None
        return self._published.get(results)

    async def standings(self) -> Published:
        """A server that has just started needs a moment for its first."""
        with trio.move_on_after(_FIRST_SECONDS):
            while (published := self.of(self.current)) is None:
                await trio.sleep(0.1)
            return published
        raise Refusal("busy", "there are no standings yet. Try again in a moment.")

    def folder(self, results: str) -> Path:
        config = self._contest.config
        assert config.ladder
        return config.ladder if results == "ladder" else config.results

    async def run(self) -> None:
        while True:
            started = trio.current_time()
            worked = await self._refresh()
            rest = max(_LEAST_REST_SECONDS, _REST_FOR_WORK * (trio.current_time() - started))
            await trio.sleep(rest if worked else 0.2)

    async def _refresh(self) -> bool:
        async def ignore(item: object) -> None:
            pass

        wanted = RESULTS if self._contest.has_tournament else RESULTS[:1]
        stale = [results for results in wanted if self._seen.get(results) != self._contest.changes[results]]
        for results in stale:
            changes, order = self._contest.changes[results], (self.folder(results), self._contest.config)
            try:
                self._published[results] = await self._pool.run(
                    publish, functools.partial(tuple, order), ignore
                )
                self._seen[results] = changes
            except (RefereeError, OSError) as error:
                if str(error) != self._trouble:
                    self._trouble = str(error)
                    self._note(f"The {results}'s pages could not be brought up to date: {error}")
        return bool(stale)
