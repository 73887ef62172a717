"""Find a bot's habits, and measure each by playing the same deals again with those moves mended.

Only the games of the bot as it is are stored. Of a mended game, nothing is kept but who won it.
"""

import contextlib
import itertools
import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np
import trio

from referee.analysis.gains import Gain, deals_after_next_round, in_doubt, judge_gain, next_round
from referee.analysis.outcomes import Floats
from referee.analysis.sightings import Sighting
from referee.cancelling import entered_in_thread, in_thread
from referee.config.model import Config
from referee.errors import only_first_error
from referee.lab.review_games import Mishap, ReviewGames
from referee.results.location import lock_results, set_aside
from referee.results.rows import Setup
from referee.tournament.admission import Field, admit
from referee.tournament.async_store import open_async_store
from referee.tournament.context import RunContext, open_context
from referee.tournament.reporter import Reporter

DEFAULT_GAMES = 10_000
# Habits are looked for in the games of this many deals.
_STUDIED_DEALS = 60


class ReviewedHabit(msgspec.Struct):
    sighting: Sighting
    gain: Gain


class Review(msgspec.Struct):
    """A `Review` is the answer so far."""

    # Mended games included.
    games: int
    # These two are of the bot as it is.
    own_games: int
    win_share: float
    mishaps: list[Mishap]
    # The greatest gain comes first.
    habits: list[ReviewedHabit]
    # More games might change the advice or its order.
    in_doubt: bool

    @property
    def advice(self) -> list[ReviewedHabit]:
        return [habit for habit in self.habits if habit.gain.is_clear]


class Games(Protocol):
    """`Games` are what a review is made from."""

    seats: int

    async def play(self, habit: str | None, start: int, stop: int) -> Floats:
        """Play these deals with `habit` mended, or with none. Return the shares that `judge_gain` takes."""

    async def sightings(self) -> list[Sighting]: ...

    async def mishaps(self) -> list[Mishap]: ...


async def review(
    config: Config, most_games: int, jobs: int, reporter: Reporter, so_far: Callable[[Review], None]
) -> Review:
    """Review the first of `config.sources` against the others, and keep its games in `config.results`."""
    async with open_context(config, reporter.note, jobs) as context:
        field = await admit(config, context, doing=reporter.doing)
        field.require_all()
        names = [source.name for source in config.sources]
        return await review_admitted(
            context, config, field, names, config.results, so_far, most_games, reporter
        )


async def review_admitted(
    context: RunContext,
    config: Config,
    field: Field,
    names: Sequence[str],
    folder: Path | None,
    so_far: Callable[[Review], None],
    most_games: int = DEFAULT_GAMES,
    reporter: Reporter | None = None,
) -> Review:
    """Review the first of `names` against the others. `field` holds these bots, and no others.

    `config` gives the rules, the limits and the seed. The games that the examples refer to are kept in
    `folder`, where any other results are set aside. Without a folder, nothing is kept.
    """
    reporter = reporter or Reporter()
    table = [names[0], *sorted(names[1:])]
    seed, rules = config.seed or secrets.token_hex(16), config.rules.for_seats(len(table))
    setup = Setup(config.name, seed, len(table), rules, config.limits, show_names=False)
    async with contextlib.AsyncExitStack() as stack:
        if folder is None:
            folder = (await stack.enter_async_context(context.with_own_folder())).workspace.new_path()
        await stack.enter_async_context(entered_in_thread(lock_results(folder)))
        if aside := await in_thread(set_aside, folder):
            reporter.note(f"The old results are now in {aside}.")
        store = await stack.enter_async_context(open_async_store(folder))
        return await measure(
            ReviewGames(store, setup, field, table, context.runner, reporter), most_games, so_far
        )


async def measure(games: Games, most_games: int, so_far: Callable[[Review], None]) -> Review:
    """Play in rounds until nothing is in doubt, or until the next round would pass `most_games`.

    Each habit that is seen gets a first round, even if that takes more games.
    """
    rounds = _Rounds(games, so_far)
    await rounds.play_own(deals_after_next_round(0))
    while True:
        first_rounds = {each.habit: deals_after_next_round(0) for each in rounds.untried()}
        deals_left = (most_games - rounds.review().games) // games.seats
        chosen = first_rounds or next_round(rounds.gains, len(rounds.own), deals_left)
        if chosen:
            await rounds.play_own(max(chosen.values()))
            await rounds.play_mended(chosen)
        elif len(rounds.own) < _STUDIED_DEALS <= len(rounds.own) + deals_left:
            # A rare habit may not have shown yet.
            await rounds.play_own(_STUDIED_DEALS)
        else:
            return rounds.review()


class _Rounds:
    """A `_Rounds` holds the outcome of every round that has been played."""

    def __init__(self, games: Games, so_far: Callable[[Review], None]) -> None:
        self._games, self._so_far = games, so_far
        self.own: Floats = np.empty((0, games.seats))
        self._mended: dict[str, Floats] = {}
        self._sightings: list[Sighting] = []
        self._mishaps: list[Mishap] = []

    @property
    def gains(self) -> dict[str, Gain]:
        tried = len(self._sightings)
        return {habit: judge_gain(shares, self.own, tried) for habit, shares in self._mended.items()}

    def untried(self) -> list[Sighting]:
        return [each for each in self._sightings if each.habit not in self._mended]

    async def play_own(self, stop: int) -> None:
        if stop <= len(self.own):
            return
        self.own = np.concatenate([self.own, await self._games.play(None, len(self.own), stop)])
        if stop <= _STUDIED_DEALS:
            self._sightings = await self._games.sightings()
        self._mishaps = await self._games.mishaps()
        self._so_far(self.review())

    async def play_mended(self, stops: Mapping[str, int]) -> None:
        # Two at a time keep the cores busy, and still give the first answers soon.
        waiting = iter(stops.items())

        async def play_each() -> None:
            for habit, stop in waiting:
                before = self._mended.get(habit, self.own[:0])
                self._mended[habit] = np.concatenate(
                    [before, await self._games.play(habit, len(before), stop)]
                )
                self._so_far(self.review())

        with only_first_error():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(play_each)
                nursery.start_soon(play_each)

    def review(self) -> Review:
        gains = self.gains
        habits = [ReviewedHabit(each, gains[each.habit]) for each in self._sightings if each.habit in gains]
        habits.sort(key=lambda each: -each.gain.verdict.gap if each.gain.verdict else np.inf)
        games = sum(shares.size for shares in itertools.chain([self.own], self._mended.values()))
        win_share = float(np.nan_to_num(self.own).mean())
        return Review(
            games, self.own.size, win_share, self._mishaps, habits, bool(in_doubt(gains) or self.untried())
        )
