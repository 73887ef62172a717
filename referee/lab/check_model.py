"""Check a model or an agent with one very short game, since each of its answers is paid for."""

import secrets
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from referee.config.model import Config
from referee.entries.samples import with_samples
from referee.entries.snapshot import Snapshot
from referee.match.checks import CheckResult
from referee.results.job import Batch, MatchJob
from referee.text import counted
from referee.tournament.admission import admit
from referee.tournament.context import RunContext

_SEATS = 3


async def check_model(
    context: RunContext, snapshot: Snapshot, config: Config, report: Callable[[CheckResult], Awaitable[None]]
) -> None:
    """Play one turn for each seat, which takes at most three decisions."""
    assert snapshot.billing
    if not config.is_served:
        snapshot = replace(snapshot, billing=replace(snapshot.billing, folder=None))
    bot = await context.runner.admit(snapshot, config.limits)
    await report(CheckResult("ran", "note", bot.program.ran))
    if snapshot.submitted and config.is_served:
        # A prompt that is handed in must not depend on a provider, a budget or an allowance.
        await report(CheckResult("prompt", "ok", "it is text within the limit"))
        return
    samples = await admit(replace(config, sources=with_samples([], _SEATS - 1), refused={}), context)
    samples.require_all()
    rules = replace(config.rules, max_turns=_SEATS)
    job = MatchJob(0, [snapshot.name, *samples.bots], secrets.token_bytes(32), 0, 0, 1, rules, config.limits)

    async def judge(batch: Batch) -> None:
        used = batch.usage[0].usage
        if why := next((each.explanation for each in batch.faults if each.position == 0), None):
            await report(CheckResult("a short game", "FAIL", f"it {why.problem}", why))
            return
        remark = (
            f"{counted(used.requests, 'request')}, {counted(used.bad_answers, 'bad answer')}, "
            f"{used.tokens_in:,} tokens in and {used.tokens_out:,} out"
        )
        await report(CheckResult("a short game", "ok", remark))

    await context.runner.play(job, [bot, *samples.bots.values()], judge)
