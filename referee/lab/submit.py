"""Check a bot, and copy it into the submissions folder in a form that runs there."""

import os
import shutil
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.config.submissions import INCOMING, find_submissions, is_stray_name, locked, set_aside
from referee.course.directory import enrol
from referee.course.extensions import extensions_of
from referee.entries.source import Source, checked_name, file_name
from referee.entries.submission import as_submission
from referee.errors import BadInput, Option, RefereeError
from referee.lab.check import check_at
from referee.match.checks import CheckResult
from referee.platform import PLATFORM
from referee.protocol.faults import BrokenBot
from referee.text import name_key
from referee.tournament.context import RunContext, open_context
from referee.tournament.reporter import Reporter

_OTHER_NAME: dict[Option, str] = {"name": "Choose another with {}."}


class Receipt(msgspec.Struct):
    name: str
    place: Path
    # Where the version that it replaced has gone.
    replaced: Path | None


class FailedChecks(RefereeError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} was not submitted. Mend what failed above, and submit it again.")
        self.name = name


async def submit_bot(
    source: Source,
    config: Config,
    name: str | None,
    replace: bool,
    reporter: Reporter,
    report: Callable[[CheckResult], None],
) -> Receipt:
    """Check the bot under the config's rules, and enter it if it passes."""
    config.refuse_if_frozen()
    refuse_arguments(source)
    config.require_submissions().mkdir(parents=True, exist_ok=True)
    wanted = checked_name(name or (file_name(source.path) if source.path else source.name))
    await in_thread(_refuse_if_closed, config, wanted)
    name, _ = await in_thread(free_name, config, wanted, replace)
    async with open_context(config, reporter.note, own_bots=True) as context:
        if not (checked := await check_submission(context, source, name, config, reporter, report)):
            raise FailedChecks(name)
        return Receipt(name, *await in_thread(hand_in, config, name, checked, replace))


async def check_submission(
    context: RunContext,
    source: Source,
    name: str,
    config: Config,
    reporter: Reporter,
    report: Callable[[CheckResult], None],
) -> Path | None:
    """Check a copy of the bot, and return that copy for `hand_in`, or None if it failed.

    The copy lasts as long as `context`.
    """
    try:
        snapshot = await in_thread(context.workspace.snapshot, source, config.private_paths())
    except BrokenBot as error:
        report(CheckResult("build", "FAIL", str(error)))
        return None
    copy = await in_thread(as_submission, source, snapshot, name)
    failures = await check_at(context, Source(name, copy, submitted=True), config, reporter, report)
    return None if failures else copy


def _refuse_if_closed(config: Config, name: str) -> None:
    deadline = config.deadline
    if deadline and config.extensions:
        extensions = extensions_of(config, enrol(config, [name]).directory, others=[name])
        deadline = max(
            [deadline, *(each.deadline for each in extensions if name_key(each.source) == name_key(name))]
        )
    if deadline and datetime.now(UTC) > deadline:
        raise BadInput(
            f"the deadline, {deadline.isoformat(' ')}, has passed, so nothing was submitted. "
            "The host can move it, grant an extension, or take a late entry with referee import."
        )


def free_name(config: Config, name: str, replace: bool) -> tuple[str, Path | None]:
    """Return the name as it will be spelt, and the submission that it replaces."""
    assert config.submissions
    if "/" in name or is_stray_name(name):
        raise BadInput(f"'{name}' cannot be a submission's file name.", _OTHER_NAME)
    for source in find_submissions(config.submissions, config.host_paths(), bool(config.prompts)).sources:
        if name_key(source.name) == name_key(name):
            if not replace:
                raise BadInput(
                    f"the name '{source.name}' is in use, by {source.path}.",
                    {"replace": "Pass {} to replace it.", "name": "Or choose another name with {}."},
                )
            return source.name, source.path
    if any(name_key(source.name) == name_key(name) for source in config.sources):
        raise BadInput(f"the name '{name}' belongs to an entry in {config.file}.", _OTHER_NAME)
    return name, None


def refuse_arguments(source: Source) -> None:
    if source.arguments:
        raise BadInput(
            f"a submission runs with no arguments. Make these the defaults in {source.name}'s own code, and "
            f"submit it without them: {' '.join(source.arguments)}"
        )


def hand_in(config: Config, name: str, checked: Path, replace: bool) -> tuple[Path, Path | None]:
    """Copy the bot in. Return where it now is, and where the one that it replaced has gone."""
    folder = config.submissions
    assert folder
    with locked(folder):
        name, old = free_name(config, name, replace)
        target = folder / PLATFORM.disk_name(name if checked.is_dir() else name + checked.suffix)
        if os.path.lexists(target) and target.resolve() != old:
            raise BadInput(f"{target} is in the way. Move it.", {"name": "Or choose another name with {}."})
        # Renamed into place, so that a tournament never sees half a bot.
        with tempfile.TemporaryDirectory(prefix=INCOMING, dir=folder) as staging:
            copy = Path(staging, "bot")
            if checked.is_dir():
                shutil.copytree(checked, copy, symlinks=True)
            else:
                shutil.copy(checked, copy)
            kept = set_aside(old) if old else None
            PLATFORM.move(copy, target)
        return target, kept
