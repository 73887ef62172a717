"""Keep the latest pages of the ladder and of each round, and make them anew as games come in."""

import functools
from collections.abc import Callable
from pathlib import Path

import trio

from referee.config.model import Config
from referee.errors import RefereeError
from referee.live.contest import LiveContest, results_key
from referee.live.refusal import Refusal
from referee.live.signal import Signal
from referee.runners.pool import Pool
from referee.server.publishing import Published, publish

_FIRST_SECONDS = 20
_LEAST_REST_SECONDS = 1
# Publishing rests this many times as long as it works, which leaves the machine to the games.
_REST_FOR_WORK = 3


class PageCache:
    """A `PageCache` knows results by their `results_key`, or as "ladder".

    "tournament" always means the current round.
    """

    def __init__(self, contest: LiveContest, pool: Pool, note: Callable[[str], None]) -> None:
        self._contest, self._pool, self._note = contest, pool, note
        self._published: dict[str, Published | None] = {}
        self._seen: dict[str, int] = {}
        self._trouble = ""
        self._refreshed = Signal()
        # Replays are read on demand, and must not take every thread.
        self.reading = trio.Semaphore(2)

    @property
    def current(self) -> str:
        """This names the results that the standings show: the ladder's until the tournament starts."""
        return "tournament" if self.of("tournament") else "ladder"

    @property
    def phase(self) -> str:
        """This is the contest's phase, except that it is not finished before the result can be seen."""
        is_behind = self._key("tournament") in self._stale()
        return "tournament" if self._contest.phase == "finished" and is_behind else self._contest.phase

    def of(self, results: str) -> Published | None:
        # Whatever an earlier run left in the results folder is not the contest's result.
        key = self._key(results)
        return self._published.get(key) if key == "ladder" or key in self._contest.shown_rounds() else None

    def changes(self, results: str) -> tuple[str, int]:
        """Return a value that differs whenever the results have changed."""
        return self._key(results), self._contest.changes[self._key(results)]

    def config(self, results: str) -> Config:
        return self._contest.shown_rounds().get(self._key(results), self._contest.config)

    async def standings(self) -> Published:
        """Return the current standings, waiting a moment if the server has only just started."""
        with trio.move_on_after(_FIRST_SECONDS):
            while (published := self.of(self.current)) is None:
                await self._refreshed.wait()
            return published
        raise Refusal("busy", "there are no standings yet. Try again in a moment.")

    def folder(self, results: str) -> Path:
        config = self.config(results)
        assert config.ladder
        return config.ladder if results == "ladder" else config.results

    async def run(self) -> None:
        while True:
            await self._contest.changed.until(self._stale)
            started = trio.current_time()
            await self._refresh()
            await trio.sleep(max(_LEAST_REST_SECONDS, _REST_FOR_WORK * (trio.current_time() - started)))

    def _key(self, results: str) -> str:
        return results_key(self._contest.config) if results == "tournament" else results

    def _stale(self) -> list[str]:
        wanted = ["ladder", *self._contest.shown_rounds()]
        return [results for results in wanted if self._seen.get(results) != self._contest.changes[results]]

    async def _refresh(self) -> None:
        async def ignore(item: object) -> None:
            pass

        for results in self._stale():
            changes, order = self._contest.changes[results], (self.folder(results), self.config(results))
            try:
                self._published[results] = await self._pool.run(
                    publish, functools.partial(tuple, order), ignore
                )
                self._seen[results] = changes
                self._refreshed.send()
            except (RefereeError, OSError) as error:
                if str(error) != self._trouble:
                    self._trouble = str(error)
                    self._note(f"The pages of '{results}' could not be brought up to date: {error}")
