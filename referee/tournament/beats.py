"""Play each entry against copies of the bots that the marks name, on the same deals for everybody."""

import functools
import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

import trio

from referee.analysis.beats import deals_at_looks, judge_beats
from referee.cancelling import entered_in_thread, in_thread
from referee.config.model import Config
from referee.entries.source import Source, from_sample
from referee.entries.workspace import Workspace
from referee.errors import BadInput, only_first_error
from referee.protocol.faults import BrokenBot
from referee.results.job import Batch
from referee.results.location import lock_results
from referee.results.marking import BeatsResult, beats_folder
from referee.results.reader import results_if_any
from referee.results.rows import BEATS, Bot, Setup
from referee.results.store import Store
from referee.runners.runner import Admitted
from referee.text import name_key
from referee.tournament.admission import Field, admit_one, keep_revisions, stored_pins
from referee.tournament.async_store import AsyncStore, open_async_store
from referee.tournament.closing import set_aside_unless_like
from referee.tournament.context import RunContext
from referee.tournament.frozen import stored_source
from referee.tournament.reporter import Reporter


async def beats_test(seats: int, wins_after: Callable[[int], Awaitable[float]]) -> BeatsResult:
    """Play until the verdict is clear. `wins_after` plays up to that many deals, and counts all the wins."""
    for deals in deals_at_looks(seats):
        wins = await wins_after(deals)
        if (verdict := judge_beats(wins, deals, seats)) is not None:
            break
    return BeatsResult(bool(verdict), deals * seats, round(wins, 4))


def wins_of_first(places: bytes, seats: int) -> float:
    """Count the wins of the bot at a table's first position. A shared win counts as its share."""
    games = (places[start : start + seats] for start in range(0, len(places), seats))
    return sum(1 / game.count(1) for game in games if game[0] == 1)


def bot_to_beat(config: Config, name: str) -> Source:
    """Return the config's own bot of that name, or else the sample."""
    hosts = (source for source in config.sources if not source.submitted)
    return next((source for source in hosts if name_key(source.name) == name_key(name)), None) or from_sample(
        name.lower()
    )


def digest_to_beat(config: Config, name: str, workspace: Workspace) -> str:
    try:
        return workspace.snapshot(bot_to_beat(config, name), config.private_paths()).digest
    except BrokenBot as error:
        raise _cannot_start(name, str(error)) from None


def _cannot_start(name: str, reason: str) -> BadInput:
    return BadInput(f"the marks name '{name}' as a bot to beat, and it cannot start: {reason}")


async def play_beats(
    config: Config,
    main: Setup,
    entries: Sequence[Admitted],
    missing: Mapping[str, Sequence[str]],
    against: Mapping[str, str],
    context: RunContext,
    reporter: Reporter,
) -> dict[str, dict[str, BeatsResult]]:
    """Test each entry against the bots that `missing` names for its digest, and return the results so too.

    `against` has the digest of each bot to beat.
    """
    folder, seats = beats_folder(config.results), main.table_size
    # No bot is told any name, so that an entry's own can make no difference.
    setup = Setup(main.name, f"{main.seed} beats", seats, main.rules, main.limits, False, BEATS)
    results: dict[str, dict[str, BeatsResult]] = {bot.snapshot.digest: {} for bot in entries}
    alike: dict[str, list[Admitted]] = {}
    for bot in entries:
        alike.setdefault(await in_thread(_code_of, bot), []).append(bot)
    tests = [
        (group, name)
        for group in alike.values()
        for name in sorted({name for bot in group for name in missing[bot.snapshot.digest]})
    ]
    async with entered_in_thread(lock_results(folder)):
        await in_thread(set_aside_unless_like, folder, setup)
        names = {name for _, name in tests}
        targets = {name: await _admit_target(config, name, against[name], context) for name in names}
        async with open_async_store(folder) as async_store:
            firsts = [group[0] for group in alike.values()]
            bots = await async_store.do(lambda store: _enrol(store, setup, firsts, targets))
            waiting = enumerate(tests, start=1)

            async def test_each() -> None:
                for number, (group, name) in waiting:
                    reporter.doing(f"Playing for the marks: test {number:,} of {len(tests):,}")
                    names = [_stored_name(group[0]), *_copies(name, seats)]
                    players = [group[0], *(targets[name][1] for _ in names[1:])]
                    table = [bots[each] for each in names]
                    play = functools.partial(
                        _wins_after, async_store, context, table, players, f"beats {name}"
                    )
                    result = await beats_test(seats, play)
                    for bot in group:
                        results[bot.snapshot.digest][name] = result

            with only_first_error():
                async with trio.open_nursery() as nursery:
                    for _ in range(context.runner.slots):
                        nursery.start_soon(test_each)
    return results


def _code_of(bot: Admitted) -> str:
    """Return a key that is equal for entries with the same code, even in files of different names."""
    if bot.snapshot.model:
        return bot.snapshot.digest
    files = [path for path in Path(bot.snapshot.folder).rglob("*") if path.is_file()]
    if len(files) != 1 or not bot.snapshot.submitted:
        return bot.snapshot.digest
    return hashlib.sha256(files[0].read_bytes()).hexdigest() + files[0].suffix


def _stored_name(bot: Admitted) -> str:
    """Name a version by its digest too, so that a late one can be stored beside the first."""
    return f"{bot.snapshot.name} {bot.snapshot.digest[:8]}"


def _copies(name: str, seats: int) -> list[str]:
    return [f"{name}/{number}" for number in range(1, seats)]


async def _admit_target(
    config: Config, name: str, wanted: str, context: RunContext
) -> tuple[Source, Admitted]:
    """Admit a bot to beat. If the version with the `wanted` digest is stored, its files are used."""

    def find() -> tuple[Source, dict[tuple[str, str], list[str]], str | None]:
        with results_if_any(beats_folder(config.results)) as stored:
            bot = (
                next((each for each in stored.entrants if each.name == f"{name}/1"), None) if stored else None
            )
            if (
                stored
                and bot
                and bot.digest == wanted
                and (source := stored_source(stored, bot, context.workspace))
            ):
                return source, stored_pins(stored), bot.digest
        return bot_to_beat(config, name), {}, None

    source, pins, digest = await in_thread(find)
    entry, admitted = await admit_one(
        source, config, await in_thread(config.private_paths), context, pins, digest
    )
    if admitted is None:
        raise _cannot_start(name, entry.reason)
    return source, admitted


def _enrol(
    store: Store, setup: Setup, entries: Sequence[Admitted], targets: Mapping[str, tuple[Source, Admitted]]
) -> dict[str, Bot]:
    with store.transaction():
        before = store.read_if_any()
        digests = {bot.name: bot.digest for bot in before.entrants} if before else {}
        digests |= {_stored_name(bot): bot.snapshot.digest for bot in entries}
        for name, (_, bot) in targets.items():
            digests |= dict.fromkeys(_copies(name, setup.table_size), bot.snapshot.digest)
        enrolled = store.enrol(setup, digests)
        # The entries' own files are stored with the tournament.
        bots = {f"{name}/1": bot for name, (_, bot) in targets.items()}
        sources = {f"{name}/1": source for name, (source, _) in targets.items()}
        keep_revisions(store, Field(bots, {}, sources), before)
        return enrolled


async def _wins_after(
    async_store: AsyncStore[Store],
    context: RunContext,
    bots: list[Bot],
    players: list[Admitted],
    label: str,
    deals: int,
) -> float:
    table, jobs = await async_store.do(lambda store: store.plan_table(bots, label, deals))

    async def deliver(batch: Batch) -> None:
        await async_store.do(lambda store: store.add(batch, table))

    for job in jobs:
        await context.runner.play(job, players, deliver)
    return wins_of_first(await async_store.do(lambda store: store.places(table, deals)), len(bots))
