"""Tests a bot against the protocol, step by step."""

import textwrap
from collections.abc import Callable

import msgspec

from referee.cancelling import in_thread
from referee.contest.audience import Audience
from referee.contest.config import DEFAULT_TABLE_SIZE, Config
from referee.contest.venue import Venue, open_venue
from referee.entries.packages.terms import PackageTerms
from referee.entries.source import Source
from referee.match.checks import Finding, examine
from referee.protocol.faults import BrokenBot
from referee.text import printable


async def check_bot(
    source: Source, config: Config, audience: Audience, report: Callable[[Finding], None]
) -> int:
    """Under the config's rules and limits. Returns the number of steps that failed."""
    async with open_venue(config, audience.note) as venue:
        return await check_at(venue, source, config, audience, report)


async def check_at(
    venue: Venue, source: Source, config: Config, audience: Audience, report: Callable[[Finding], None]
) -> int:
    failed: set[str] = set()

    async def take(item: Finding | str) -> None:
        if isinstance(item, str):
            audience.note(item)
            return
        if item.result == "FAIL":
            failed.add(item.step)
        report(item)

    try:
        snapshot = await in_thread(lambda: venue.workshop.snapshot(source, config.private_paths()))
        snapshot = msgspec.structs.replace(snapshot, packages=PackageTerms(config.packages))
        table = (config.rules, config.table_size or DEFAULT_TABLE_SIZE, config.limits)
        await venue.pool.run(examine, lambda: (venue.workshop, snapshot, *table), take)
    except BrokenBot as error:
        await take(Finding("build", "FAIL", str(error)))
    return len(failed)


def describe_finding(finding: Finding) -> str:
    remark = printable(finding.remark, keep="\n")
    line = f"{finding.result:<4}  {finding.step}{': ' if remark else ''}{remark}"
    return (
        f"{line}\n{textwrap.indent(finding.explanation.details(), '    ')}" if finding.explanation else line
    )
