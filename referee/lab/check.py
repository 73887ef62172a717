"""Test a bot against the protocol, step by step."""

import textwrap
from collections.abc import Callable

import msgspec

from referee.cancelling import in_thread
from referee.config.model import DEFAULT_TABLE_SIZE, Config
from referee.config.providers import connected
from referee.entries.packages.terms import PackageTerms
from referee.entries.source import Source
from referee.match.checks import CheckResult, examine
from referee.protocol.faults import BrokenBot
from referee.text import printable
from referee.tournament.context import RunContext, open_context
from referee.tournament.reporter import Reporter


async def check_bot(
    source: Source, config: Config, reporter: Reporter, report: Callable[[CheckResult], None]
) -> int:
    """Check the bot under the config's rules and limits, and return the number of steps that failed."""
    async with open_context(config, reporter.note) as context:
        return await check_at(context, source, config, reporter, report)


async def check_at(
    context: RunContext,
    source: Source,
    config: Config,
    reporter: Reporter,
    report: Callable[[CheckResult], None],
) -> int:
    failed: set[str] = set()

    async def take(item: CheckResult | str) -> None:
        if isinstance(item, str):
            reporter.note(item)
            return
        if item.result == "FAIL":
            failed.add(item.step)
        report(item)

    try:
        snapshot = await in_thread(lambda: context.workspace.snapshot(source, config.private_paths()))
        snapshot = msgspec.structs.replace(snapshot, packages=PackageTerms(config.packages))
        if (snapshot := connected(snapshot, source, config)).billing:
            from referee.lab.check_model import check_model

            await check_model(context, snapshot, config, take)
            return len(failed)
        table = (config.rules, config.table_size or DEFAULT_TABLE_SIZE, config.limits)
        await context.pool.run(examine, lambda: (context.workspace, snapshot, *table), take)
    except BrokenBot as error:
        await take(CheckResult("build", "FAIL", str(error)))
    return len(failed)


def describe_finding(finding: CheckResult) -> str:
    remark = printable(finding.remark, keep="\n")
    line = f"{finding.result:<4}  {finding.step}{': ' if remark else ''}{remark}"
    return (
        f"{line}\n{textwrap.indent(finding.explanation.details(), '    ')}" if finding.explanation else line
    )
