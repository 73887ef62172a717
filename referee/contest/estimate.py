"""What a run would play, and its cost, from a few trial matches that are not stored."""

import itertools
import math
import random
import secrets
import time

import msgspec

from referee.cancelling import in_thread
from referee.contest.audience import Audience
from referee.contest.config import Config
from referee.contest.field import gather
from referee.contest.schedule import check_scale, choose_tables, games_by_table
from referee.contest.setup import setup_for
from referee.contest.tournament import Options, stored_results
from referee.contest.venue import open_venue
from referee.results.job import MATCH_DEALS, Batch, MatchJob
from referee.results.rows import Setup
from referee.runners.runner import Admitted, Runner
from referee.runtime.cores import cores

_TRIAL_SECONDS = 3
_TRIAL_TABLES = 8
# SQLite's row and page overhead, as a share of a record and for each seat of a match.
_PAGE_SLACK = 1.15
_MATCH_BYTES_PER_SEAT = 70


class Estimate(msgspec.Struct):
    bots: int
    tables: int
    games: int
    games_to_play: int
    seconds: float = 0.0
    disk_bytes: int = 0
    trial_games: int = 0


async def estimate(config: Config, options: Options, audience: Audience) -> tuple[Estimate, int]:
    """Also returns how many matches it reckons to play at once."""
    async with open_venue(config, audience.note, options.jobs, options.cluster) as venue:
        field, _ = await gather(config, venue, audience, options.fresh, options.skip_broken)
        setup, result = await in_thread(_count, config, options, field.digests, audience)
        parallel = venue.runner.parallel if options.cluster else min(options.jobs, cores())
        if result.games_to_play:
            await _try_out(config, setup, field.bots, venue.runner, parallel, result)
    if config.final:
        audience.note(
            "The final is not counted here: how long it takes depends on how close the leaders are."
        )
    return result, parallel


def _count(
    config: Config, options: Options, digests: dict[str, str], audience: Audience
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
            chosen = choose_tables(schedule, digests, setup, stored, audience.note)
            tables, done = len(chosen), sum(played.get(tuple(table), 0) for table in chosen)
    games = tables * size * config.deals
    return setup, Estimate(len(digests), tables, games, games - done)


async def _try_out(
    config: Config,
    setup: Setup,
    admitted: dict[str, Admitted],
    runner: Runner,
    parallel: int,
    result: Estimate,
) -> None:
    """Times a match of one deal and a longer one at each trial table, to tell start-up from play."""
    size = setup.table_size
    batches: list[Batch] = []

    async def keep(batch: Batch) -> None:
        batches.append(batch)

    async def timed(bots: list[str], deals: int) -> float:
        # A throwaway key, so that no bot sees a real deal early.
        job = MatchJob(0, bots, secrets.token_bytes(32), 0, 0, deals, setup.rules, setup.limits)
        started = time.monotonic()
        await runner.play(job, [admitted[name] for name in bots], keep)
        return time.monotonic() - started

    challenger = [config.schedule.challenger] if config.schedule.challenger else []
    others = [name for name in sorted(admitted) if name not in challenger]
    rota = itertools.cycle(random.sample(others, len(others)))
    match_deals = config.deals / math.ceil(config.deals / MATCH_DEALS)
    match_seconds: list[float] = []
    deadline = time.monotonic() + _TRIAL_SECONDS
    while len(match_seconds) < _TRIAL_TABLES and time.monotonic() < deadline:
        bots = [*challenger, *itertools.islice(rota, size - len(challenger))]
        first = await timed(bots, 1)
        deals = max(2, min(config.deals, 100, int(5 / first)))
        each = max(0.0, await timed(bots, deals) - first) / (deals - 1)
        match_seconds.append(first + each * (match_deals - 1))

    matches = result.games_to_play / match_deals
    result.trial_games = sum(len(batch.records) for batch in batches)
    result.seconds = matches * sum(match_seconds) / len(match_seconds) / min(parallel, math.ceil(matches))
    record_bytes = (
        sum(len(record) + size for batch in batches for record in batch.records) / result.trial_games
    )
    result.disk_bytes = int(
        result.games_to_play * record_bytes * _PAGE_SLACK + matches * size * _MATCH_BYTES_PER_SEAT
    )
