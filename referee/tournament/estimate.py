"""What a run would play, and its cost, from a few trial matches that are not stored."""

import itertools
import math
import random
import secrets
import time

import msgspec

from referee.bots.workshop import Workshop
from referee.match.job import MATCH_DEALS, Batch, MatchJob
from referee.tournament.config import Config
from referee.tournament.database import Settings
from referee.tournament.entry import admit, settings_for
from referee.tournament.run import Options, stored_results
from referee.tournament.schedule import choose_tables, games_by_table
from referee.tournament.workers import Runner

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


async def estimate(
    config: Config, options: Options, workshop: Workshop, runner: Runner, parallel: int
) -> Estimate:
    digests = await admit(config, workshop, runner, options.skip_broken, workshop.note)
    with stored_results(config, options) as stored:
        settings = settings_for(config, list(digests), stored)
        played = games_by_table(stored, digests, config.deals) if stored else {}
        size, schedule = settings.table_size, config.schedule
        # A large round-robin is counted rather than listed.
        if schedule.kind == "round-robin":
            tables, done = schedule.table_count(len(digests), size), sum(played.values())
        else:
            chosen = choose_tables(schedule, digests, settings, stored, workshop.note)
            tables, done = len(chosen), sum(played.get(tuple(table), 0) for table in chosen)
    games = tables * size * config.deals
    result = Estimate(len(digests), tables, games, games - done)
    if result.games_to_play:
        await _try_out(config, settings, sorted(digests), runner, parallel, result)
    return result


async def _try_out(
    config: Config, settings: Settings, names: list[str], runner: Runner, parallel: int, result: Estimate
) -> None:
    """Times a match of one deal and a longer one at each trial table, to tell start-up from play."""
    size = settings.table_size
    batches: list[Batch] = []

    async def timed(bots: list[str], deals: int) -> float:
        # A throwaway key, so that no bot sees a real deal early.
        job = MatchJob(0, bots, secrets.token_bytes(32), 0, 0, deals, settings.rules, settings.limits)
        started = time.monotonic()
        await runner.play(job, batches.append)
        return time.monotonic() - started

    challenger = [config.schedule.challenger] if config.schedule.challenger else []
    others = [name for name in names if name not in challenger]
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
