"""Estimate what a run would play and cost, from a few trial matches that are not stored."""

import collections
import itertools
import math
import random
import secrets
import time
from statistics import fmean

import msgspec
import trio

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.errors import only_first_error
from referee.results.codecs import decode_record
from referee.results.job import MATCH_DEALS, Batch, MatchJob, TokenUsage
from referee.results.rows import Setup
from referee.rules.record import Tally
from referee.runners.runner import Runner
from referee.runtime.cores import cores
from referee.tournament.admission import Field
from referee.tournament.context import open_context
from referee.tournament.field import gather
from referee.tournament.reporter import Reporter
from referee.tournament.run import Options, settled, stored_results
from referee.tournament.schedule import check_scale, choose_tables, games_by_table
from referee.tournament.setup import setup_for

# No trial match starts after the first of these, and each plays for about the second.
_TRIAL_SECONDS, _MATCH_SECONDS = 3, 1
_LEAST_TABLES = 8
_SLOW_MS = 50
# Taken for a game's length where no trial game got to its end.
_USUAL_TURNS = 50
# SQLite's row and page overhead, as a share of a record and for each seat of a match.
_PAGE_SLACK = 1.15
_MATCH_BYTES_PER_SEAT = 70


class UsageEstimate(msgspec.Struct):
    requests: int
    tokens_in: int
    tokens_out: int
    cost: float | None


class Estimate(msgspec.Struct):
    bots: int
    tables: int
    games: int
    games_to_play: int
    seconds: float = 0.0
    disk_bytes: int = 0
    trial_games: int = 0
    trial_bots: int = 0
    # By name, slowest first: the milliseconds of a mean decision.
    slow_bots: dict[str, int] = {}
    # By the name of each model and agent.
    usage: dict[str, UsageEstimate] = {}


class _Trial(msgspec.Struct):
    """A `_Trial` is one trial match."""

    bots: list[str]
    batches: list[Batch]
    seconds: float

    def match_seconds(self, deals: float, usual_turns: float, max_turns: int) -> tuple[float, float]:
        """Return how long a whole match would take, and for how much of that it would keep a core busy."""
        playing = sum(batch.seconds for batch in self.batches)
        whole, turns = self.lengths(max_turns)
        per_game = playing / max(1, turns) * (fmean(whole) if whole else max(turns, usual_turns))
        starting = max(0.0, self.seconds - playing)
        busy_share = min(1.0, sum(batch.busy_seconds for batch in self.batches) / playing) if playing else 1.0
        return starting + deals * per_game, starting + deals * per_game * busy_share

    def lengths(self, max_turns: int) -> tuple[list[int], int]:
        """Return the turns of each game that was not cut short, and of all the games together."""
        records = [decode_record(data) for batch in self.batches for data in batch.records]
        whole = [len(game.turns) for game in records if not game.stopped or len(game.turns) == max_turns]
        return whole, sum(len(game.turns) for game in records)


async def estimate(config: Config, options: Options, reporter: Reporter) -> tuple[Estimate, int]:
    """Return the estimate, and how many matches it expects to be played at once."""
    config, options = await in_thread(settled, config, options, reporter)
    if not (config.refused or config.frozen or options.skip_broken):
        await in_thread(_refuse_too_large, config, options)
    async with open_context(config, reporter.note, options.jobs, options.cluster) as context:
        field, _ = await gather(
            config, context, reporter, options.fresh, options.skip_broken, postpone=False, save=False
        )
        reporter.doing("Choosing the tables")
        setup, result = await in_thread(_count, config, options, field.digests, reporter)
        parallel = context.runner.parallel
        # Bots that wait leave their core to other matches, so more matches than cores can be of use.
        usable_cores = parallel if options.cluster else min(parallel, cores())
        if result.games_to_play:
            reporter.doing("Playing trial games")
            trials = await _try_out(config, setup, field, context.runner, usable_cores)
            _extrapolate(trials, config.deals, setup, parallel, usable_cores, result)
            result.usage = _usage(trials, field, config, setup, result.games_to_play)
    if config.final:
        reporter.note(
            "The final is not counted here: how long it takes depends on how close the leaders are."
        )
    if config.marks and config.marks.beats:
        reporter.note("The games for the marks are not counted here: they go on until each result is clear.")
    return result, parallel


def _refuse_too_large(config: Config, options: Options) -> None:
    names = [source.name for source in config.sources if not config.is_disqualified(source.name)]
    with stored_results(config, options) as stored:
        size = setup_for(config, names, stored).table_size
    check_scale(config.schedule, len(names), size, config.deals, confirmed=True)


def _count(
    config: Config, options: Options, digests: dict[str, str], reporter: Reporter
) -> tuple[Setup, Estimate]:
    with stored_results(config, options) as stored:
        setup = setup_for(config, list(digests), stored)
        played = games_by_table(stored, digests, config.deals) if stored else {}
        size, schedule = setup.table_size, config.schedule
        check_scale(schedule, len(digests), size, config.deals, confirmed=True)
        # A large round-robin is counted rather than listed.
        if schedule.kind == "round-robin" and not setup.apart:
            tables, done = schedule.table_count(len(digests), size), sum(played.values())
        else:
            chosen = choose_tables(schedule, digests, setup, stored, reporter.note)
            tables, done = len(chosen), sum(played.get(tuple(table), 0) for table in chosen)
    games = tables * size * config.deals
    return setup, Estimate(len(digests), tables, games, games - done)


async def _try_out(config: Config, setup: Setup, field: Field, runner: Runner, parallel: int) -> list[_Trial]:
    """Play trial matches, which seat every bot if there is time."""
    challenger = [config.schedule.challenger] if config.schedule.challenger else []
    others = [name for name in field.digests if name not in challenger]
    others = sorted(
        random.sample(others, len(others)), key=lambda name: not field.bots[name].snapshot.billing
    )
    rota, seats = itertools.cycle(others), setup.table_size - len(challenger)
    tables = iter(range(max(_LEAST_TABLES, math.ceil(len(others) / seats))))
    trials: list[_Trial] = []
    deadline = time.monotonic() + _TRIAL_SECONDS

    async def play(bots: list[str]) -> _Trial:
        # A throwaway key, so that no bot sees a real deal early.
        key, deals = secrets.token_bytes(32), min(config.deals, MATCH_DEALS)
        job = MatchJob(0, bots, key, 0, 0, deals, setup.rules, setup.limits, seconds=_MATCH_SECONDS)
        batches: list[Batch] = []

        async def keep(batch: Batch) -> None:
            batches.append(batch)

        started = time.monotonic()
        await runner.play(job, await field.seated(bots), keep)
        return _Trial(bots, batches, time.monotonic() - started)

    async def play_tables() -> None:
        for _ in tables:
            trials.append(await play([*challenger, *itertools.islice(rota, seats)]))
            if time.monotonic() > deadline:
                return

    with only_first_error():
        async with trio.open_nursery() as nursery:
            for _ in range(parallel):
                nursery.start_soon(play_tables)
    return trials


def _extrapolate(
    trials: list[_Trial], deals: int, setup: Setup, parallel: int, usable_cores: int, result: Estimate
) -> None:
    size, max_turns = setup.table_size, setup.rules.max_turns
    lengths = [trial.lengths(max_turns) for trial in trials]
    usual_turns = fmean([turns for whole, _ in lengths for turns in whole] or [min(_USUAL_TURNS, max_turns)])
    match_deals = deals / math.ceil(deals / MATCH_DEALS)
    matches = result.games_to_play / match_deals
    times = [trial.match_seconds(match_deals, usual_turns, max_turns) for trial in trials]
    each, busy = map(fmean, zip(*times, strict=True))
    result.seconds = matches * max(each / min(parallel, math.ceil(matches)), busy / usable_cores)
    records = [record for trial in trials for batch in trial.batches for record in batch.records]
    result.trial_games = len(records)
    result.trial_bots = len({name for trial in trials for name in trial.bots})
    # A record is its hands, and then about five bytes for each turn.
    missing_turns = usual_turns - sum(turns for _, turns in lengths) / len(records)
    record_bytes = fmean(map(len, records)) + size + 5 * max(0.0, missing_turns)
    result.disk_bytes = int(
        result.games_to_play * record_bytes * _PAGE_SLACK + matches * size * _MATCH_BYTES_PER_SEAT
    )
    result.slow_bots = _slow_bots(trials)


def _usage(
    trials: list[_Trial], field: Field, config: Config, setup: Setup, games: int
) -> dict[str, UsageEstimate]:
    """Scale up what the trial games would have asked of each model. A stand-in made its moves in them."""
    by_game: dict[str, list[TokenUsage]] = collections.defaultdict(list)
    for trial in trials:
        for used in (used for batch in trial.batches for used in batch.usage):
            by_game[trial.bots[used.position]].append(used.usage)
    everyone = [used for each in by_game.values() for used in each]
    challengers = int(config.schedule.challenger is not None)
    share = (setup.table_size - challengers) / (len(field.digests) - challengers)
    estimates = {}
    for name, bot in sorted(field.bots.items()):
        if (billing := bot.snapshot.billing) and (seen := by_game[name] or everyone):
            scale = games * (1 if name == config.schedule.challenger else share) / len(seen)
            total, prices = sum(seen, TokenUsage()), billing.provider.prices
            tokens = round(total.tokens_in * scale), round(total.tokens_out * scale)
            cost = round(prices.cost(*tokens), 2) if prices else None
            estimates[name] = UsageEstimate(round(total.requests * scale), *tokens, cost)
    return estimates


def _slow_bots(trials: list[_Trial]) -> dict[str, int]:
    thinking: dict[str, float] = collections.defaultdict(float)
    tallies: dict[str, Tally] = collections.defaultdict(Tally)
    for trial in trials:
        for batch, (position, name) in itertools.product(trial.batches, enumerate(trial.bots)):
            thinking[name] += batch.thinking.get(position, 0.0)
            tallies[name] += batch.tallies[position]
    means = {
        name: round(
            1000 * thinking[name] / max(1, tally.plays + tally.fouls + tally.asked + tally.forfeits())
        )
        for name, tally in tallies.items()
    }
    return {
        name: means[name] for name in sorted(means, key=lambda name: -means[name]) if means[name] >= _SLOW_MS
    }
