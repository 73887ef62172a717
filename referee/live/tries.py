"""Build entrants' drafts, and play or review them on deals of their own."""

import collections
import contextlib
import secrets
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.entries.samples import is_sample, with_samples
from referee.entries.source import Source, from_sample, samples_folder
from referee.entries.submission import uploaded_source
from referee.errors import BadInput, ProviderTrouble, describe, only_first_error
from referee.lab.review import Review, review_admitted
from referee.live.refusal import Refusal
from referee.live.tokens import charged_to
from referee.live.try_games import play_with_prints, shift_of
from referee.live.try_record import GAMES, Try, TryGame, played_game
from referee.live.try_turns import OutOfTime, TurnRunner, Turns
from referee.protocol.faults import BrokenBot
from referee.protocol.limits import Limits
from referee.results.job import Batch, MatchJob
from referee.results.reader import results_if_any
from referee.runners.runner import Admitted
from referee.runtime.language_table import LANGUAGES
from referee.text import counted, printable, shorten
from referee.tournament.admission import Field, admit_one
from referee.tournament.context import RunContext

REVIEW_GAMES = 2000
# In turns, with the builds.
SECONDS = 120
PER_HOUR = 120
FORFEITS_IN_A_ROW = 3
KEPT_FOR_ENTRY = 5
KEPT_HOURS = 24
KEPT_CHARACTERS = 100_000_000
DEFAULT_OPPONENTS = ("honest", "counter", "planner")
DRAFT = "your draft"
_PAUSED = "tries are paused while the tournament is played. Try again when it is over."

# Gives an upload's file name and bytes. It is called only when they are needed, since they may be large.
Fetch = Callable[[], Awaitable[tuple[str, bytes]]]


class OwnBot(msgspec.Struct):
    """An `OwnBot` is the draft, or one of the entry's versions."""

    name: str
    fetch: Fetch


class Tries:
    """`Tries` run in a context with workers of its own, so that they take no slot from anything else."""

    def __init__(
        self, context: RunContext, turns: Turns, nursery: trio.Nursery, note: Callable[[str], None]
    ) -> None:
        self._context, self.turns, self._nursery, self._note = context, turns, nursery, note
        # By id, oldest first.
        self._kept: dict[str, Try] = {}
        self._asked: dict[str, collections.deque[datetime]] = {}
        self._is_paused = False
        self._samples: dict[tuple[str, Limits], Admitted] = {}
        self._preparing = collections.defaultdict[str, trio.Lock](trio.Lock)
        # By the settings that matter, and then by language: whether its starter builds and starts here.
        self._starters: dict[tuple[Limits, str], dict[str, bool]] = {}

    def find(self, id: str) -> Try | None:
        return self._kept.get(id)

    def of(self, name: str) -> list[Try]:
        """Return the entry's tries, newest first."""
        return [each for each in reversed(self._kept.values()) if each.name == name]

    def start(self, config: Config, attempt: Try, bots: Sequence[OwnBot | Source]) -> None:
        """Start a try of the first of `bots`, and cancel the entry's last."""
        if self._is_paused:
            raise Refusal("closed", _PAUSED)
        asked = self._asked.setdefault(attempt.name, collections.deque(maxlen=PER_HOUR))
        if len(asked) == PER_HOUR and (wait := asked[0] + timedelta(hours=1) - attempt.asked) > timedelta():
            raise Refusal(
                "too many",
                f"you have had the {PER_HOUR} tries allowed in an hour. "
                f"Try again in {wait.seconds // 60 + 1} min.",
            )
        asked.append(attempt.asked)
        earlier = self.of(attempt.name)
        for each in earlier:
            each.end("failed", "This try was cancelled, because you or a teammate started a newer one.")
        if like := next((each for each in earlier if each.is_like(attempt)), None):
            attempt.previous = like.score if like.state == "done" else like.previous
        for each in earlier[KEPT_FOR_ENTRY - 1 :]:
            del self._kept[each.id]
        self._kept[attempt.id] = attempt
        self._drop_old()
        self._nursery.start_soon(self._run, config, attempt, bots)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop every try, and take no new one."""
        self._is_paused = True
        for each in self._kept.values():
            each.end("failed", f"This try was stopped, because {_PAUSED}")
        try:
            yield
        finally:
            self._is_paused = False

    def languages(self, config: Config) -> tuple[list[str], bool]:
        """Return the languages whose starters work here, and whether all of them have been tried yet."""
        names = [language.name for language in LANGUAGES if language.has_starter]
        if (settings := (config.limits, repr(config.packages))) not in self._starters:
            self._starters[settings] = {}
            self._nursery.start_soon(self._try_starters, config, names, self._starters[settings])
        works = self._starters[settings]
        return [name for name in works if works[name]], len(works) == len(names)

    async def prepare_samples(self, config: Config) -> None:
        """Get the usual opponents ready, so that the first try is as quick as the others."""
        runner = TurnRunner(self.turns, self._context, SECONDS)
        # A try that needs them meets the same trouble, and reports it.
        with contextlib.suppress(Exception):
            for name in DEFAULT_OPPONENTS:
                await self._sample(from_sample(name), config, runner)

    async def _try_starters(self, config: Config, names: list[str], works: dict[str, bool]) -> None:
        for name in names:
            source = Source(name, samples_folder() / "starters" / name, submitted=True)
            if works:
                await self.turns.make_way()
            try:
                async with self._context.with_own_folder() as context:
                    await _admitted(source, config, context)
                works[name] = True
            except Exception as error:
                works[name] = False
                why = shorten(describe(error).partition("\n")[0], 300)
                self._note(f"The starter in {name} is not offered, because it does not work here: {why}")

    async def _run(self, config: Config, attempt: Try, bots: Sequence[OwnBot | Source]) -> None:
        try:
            with only_first_error():
                async with self._context.with_own_folder() as context:
                    with attempt.scope:
                        await self._build_and_play(context, config, attempt, bots)
        except OutOfTime:
            games = attempt.score.games
            when = f"after {counted(games, 'game')}" if games else "before it had any result"
            attempt.end("done" if games else "failed", f"It reached the limit of {SECONDS} s, {when}.")
        except ProviderTrouble as error:
            self._note(f"A try of {attempt.name} was stopped: {error}")
            attempt.end("failed", "The model cannot be used at the moment. The host has been told why.")
        except BadInput as error:
            why = self._context.workspace.without_paths(str(error))
            attempt.end("failed", shorten(printable(why, keep="\n"), 20_000))
        except Exception as error:
            self._note(f"A try of {attempt.name} failed: {describe(error)}")
            attempt.end("failed", "The server had trouble of its own, which it has told the host of.")
        attempt.end("done")
        self._drop_old()

    async def _build_and_play(
        self, context: RunContext, config: Config, attempt: Try, bots: Sequence[OwnBot | Source]
    ) -> None:
        runner = TurnRunner(self.turns, self._context, SECONDS, attempt.begin)
        context, field = replace(context, runner=runner), Field()
        for bot in bots:
            if isinstance(bot, OwnBot):
                source = await in_thread(uploaded_source, context.workspace, *await bot.fetch())
                source = replace(source, submitted=True)
                admitted = await _admitted(source, config, context, bot.name)
            else:
                source, admitted = bot, await self._sample(bot, config, runner)
            field.sources[bot.name], field.bots[bot.name] = source, charged_to(attempt.name, config, admitted)
        if attempt.kind == "review":
            await _review(context, config, attempt, field)
        else:
            await _play(runner, attempt, field)

    async def _sample(self, source: Source, config: Config, runner: TurnRunner) -> Admitted:
        assert source.path and is_sample(source)
        key = (source.path.name, config.limits)
        async with self._preparing[source.path.name]:
            if key not in self._samples:
                self._samples[key] = await _admitted(source, config, replace(self._context, runner=runner))
        return self._samples[key]

    def _drop_old(self) -> None:
        for each in tries_to_drop(list(self._kept.values()), datetime.now(UTC)):
            del self._kept[each.id]


def tries_to_drop(tries: Sequence[Try], now: datetime) -> Iterator[Try]:
    """Yield those that are too old or take too much room. `tries` has the oldest first.

    An entry's latest goes last, and large ones go first, so that a flood of prints costs only its owner.
    """
    latest = {each.name: each for each in tries}
    excess = sum(each.size for each in tries) - KEPT_CHARACTERS
    for each in sorted(tries, key=lambda each: (each is latest[each.name], -each.size)):
        if each.is_over and (excess > 0 or now - each.asked > timedelta(hours=KEPT_HOURS)):
            excess -= each.size
            yield each


def filled_table(bots: Sequence[OwnBot | Source], seats: int) -> list[OwnBot | Source]:
    """Fill the empty seats with samples, and give each bot a name of its own."""
    sources = with_samples([bot if isinstance(bot, Source) else Source(bot.name) for bot in bots], seats)
    table: list[OwnBot | Source] = list(sources)
    for position, bot in enumerate(bots):
        table[position] = replace(bot, name=sources[position].name)
    return table


async def _admitted(source: Source, config: Config, context: RunContext, name: str | None = None) -> Admitted:
    private = await in_thread(config.private_paths)
    entry, admitted = await admit_one(source, config, private, context, {})
    if admitted is None:
        who = name.capitalize() if name else source.name
        raise BrokenBot(f"{who} cannot start: {entry.reason}")
    return admitted


async def _play(runner: TurnRunner, attempt: Try, field: Field) -> None:
    # A random key has nothing in common with the seed of the ladder or of any tournament.
    job = MatchJob(0, list(field.bots), secrets.token_bytes(32), 0, 0, GAMES, attempt.rules, attempt.limits)
    in_a_row, have_forfeited = 0, set[int]()

    async def deliver(batch: Batch) -> None:
        nonlocal in_a_row
        if attempt.is_over:
            return
        attempt.add(game := played_game(job, batch))
        in_a_row = in_a_row + 1 if game.forfeit else 0
        for seat, why in game.explanations.items():
            if (position := game.stored.positions[seat]) not in have_forfeited:
                have_forfeited.add(position)
                text = why.describe(job.bots[position].capitalize(), game.stored.number)
                # An opponent's traceback would be taken for the draft's.
                attempt.report.append(text.partition("\n")[0] if position else text)
        if in_a_row == FORFEITS_IN_A_ROW:
            attempt.end("failed", f"It forfeited {FORFEITS_IN_A_ROW} games in a row, so the try was stopped.")

    bots = list(field.bots.values())
    if not any(bot.snapshot.billing for bot in bots):
        await runner.play(job, bots, deliver, play_with_prints)
        return
    # A model's games are slow and are paid for, so it gets one in each seat, side by side.
    attempt.planned_games = len(bots)
    async with trio.open_nursery() as nursery:
        for deal in range(len(bots)):
            one_game = replace(job, start=deal, stop=deal + 1, shift=shift_of(deal, len(bots)))
            nursery.start_soon(runner.play, one_game, bots, deliver)


async def _review(context: RunContext, config: Config, attempt: Try, field: Field) -> None:
    def so_far(answer: Review) -> None:
        attempt.review = answer

    folder, unseeded = context.workspace.new_path(), replace(config, seed=None)
    try:
        so_far(
            await review_admitted(context, unseeded, field, list(field.bots), folder, so_far, REVIEW_GAMES)
        )
    finally:
        if answer := attempt.review:
            for mishap in answer.mishaps:
                if mishap.explanation:
                    attempt.report.append(mishap.explanation.describe("Your draft", mishap.game))
            for game in await in_thread(_example_games, folder, answer):
                attempt.add(game)


def _example_games(folder: Path, answer: Review) -> list[TryGame]:
    numbers = {mishap.game for mishap in answer.mishaps}
    numbers |= {example.game for habit in answer.habits for example in habit.sighting.examples}
    games = []
    with results_if_any(folder) as results:
        assert results
        for number in numbers:
            stored = results.game(number)
            seat_of, places = stored.positions.index, stored.record().places
            by_position = bytes(places[seat_of(position)] for position in range(len(places)))
            notes, log = results.notes(number).get(seat_of(0), {}), results.logs(number).get(seat_of(0), "")
            games.append(TryGame(stored, by_position, {}, notes, log, results.explanations(number)))
    return games
