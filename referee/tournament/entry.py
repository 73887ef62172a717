"""Everything before the first game: the settings, and which bots can play."""

import os
import secrets
from collections.abc import Callable
from pathlib import Path

import msgspec
import trio

from referee.bots.faults import BrokenBot
from referee.bots.snapshot import Snapshot
from referee.bots.workshop import Workshop
from referee.errors import BadInput
from referee.tournament.config import Config, check_field
from referee.tournament.database import Settings
from referee.tournament.results import Results
from referee.tournament.workers import Runner

DEFAULT_TABLE_SIZE = 4


def settings_for(config: Config, names: list[str], stored: Results | None) -> Settings:
    """The settings of this run. Refuses any that would make the stored games incomparable."""
    kept = stored.settings if stored and any(stored.matches(counted_only=False)) else None
    size = config.table_size or (kept.table_size if kept else min(DEFAULT_TABLE_SIZE, len(names)))
    if kept and not config.table_size and 2 <= len(names) < size:
        raise BadInput(
            f"too few bots: the games in {config.results} have table_size {size}, and {len(names)} bots can "
            "play. Add bots, or start again with --fresh, which sets the old results aside."
        )
    check_field(config, names, size)
    seed = config.seed or (stored.settings.seed if stored else secrets.token_hex(16))
    settings = Settings(
        config.name, seed, size, config.rules.for_seats(size), config.limits, config.show_names
    )
    if kept and (changes := _changes(kept, settings)):
        raise BadInput(
            f"the games in {config.results} were played with other settings: {'; '.join(changes)}. Undo the "
            "change, or start again with --fresh, which sets the old results aside and deletes nothing."
        )
    return settings


def _changes(old: Settings, new: Settings) -> list[str]:
    def comparable(settings: Settings) -> dict[str, object]:
        values = {"table_size": settings.table_size, "show_names": settings.show_names}
        values |= msgspec.structs.asdict(settings.rules) | msgspec.structs.asdict(settings.limits)
        return {key: str(value).lower() for key, value in values.items() if key != "draw_pile"}

    before, after = comparable(old), comparable(new)
    changes = [
        f"{key} was {before[key]} and is now {after[key]}" for key in before if before[key] != after[key]
    ]
    return changes + (["the seed has changed"] if old.seed != new.seed else [])


def is_guessable(seed: str) -> bool:
    """A bot can try seeds until one deals the hand that it holds, and then knows every hand."""
    return len(seed) < 20 or len(set(seed)) < 8


def hidden_paths(config: Config) -> list[Path]:
    """What the sandbox must cover even where it lies inside a toolchain's folder."""
    hidden = config.private_paths()
    # The config's folder may hold backups of it, but /usr/local and its like cannot be spared.
    if config.file and len((folder := Path(os.path.realpath(config.file)).parent).parts) > 3:
        hidden.add(folder)
    return sorted(hidden)


async def admit(
    config: Config, workshop: Workshop, runner: Runner, skip_broken: bool, note: Callable[[str], None]
) -> dict[str, str]:
    """Snapshot, build and try every bot. Returns the digest of each that can play, by name."""
    private = config.private_paths()
    problems = dict(config.refused)
    snapshots: list[Snapshot] = []
    for source in config.sources:
        try:
            snapshots.append(workshop.snapshot(source, private))
        except BrokenBot as error:
            problems[source.name] = str(error)
    waiting = iter(snapshots)

    async def try_each() -> None:
        for snapshot in waiting:
            try:
                await runner.admit(snapshot, config.limits)
            except BrokenBot as error:
                problems[snapshot.name] = str(error)

    async with trio.open_nursery() as nursery:
        for _ in range(runner.slots):
            nursery.start_soon(try_each)
    reports = [f"{name} cannot start: {problem}" for name, problem in sorted(problems.items())]
    if reports and not skip_broken:
        choice = " Mend it, or leave it out with --skip-broken." if config.file else ""
        raise BadInput("\n".join([*reports, f"No game was played.{choice}"]))
    for report in reports:
        note(f"Skipped, because {report}")
    return {snapshot.name: snapshot.digest for snapshot in snapshots if snapshot.name not in problems}
