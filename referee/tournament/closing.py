"""Keep a trial from deciding anything, and a finished tournament from changing by accident."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from referee.config.model import Config
from referee.config.schedule import Schedule
from referee.errors import BadInput
from referee.results.location import set_aside
from referee.results.reader import StoredResults, results_if_any
from referee.results.rows import Setup
from referee.tournament.setup import changes_between


@contextlib.contextmanager
def results_that_count(config: Config) -> Iterator[StoredResults | None]:
    """Open the config's results, unless there are none or they are only a trial's."""
    with results_if_any(config.results) as stored:
        yield None if stored is None or config.is_trial(stored.setup) else stored


def for_this_run(config: Config, fresh: bool, note: Callable[[str], None]) -> tuple[Config, bool]:
    """Return the config that a run is to play under, and whether it starts afresh."""
    if not (config.keeps_result and config.is_past_deadline()):
        return config, fresh
    # Starting afresh is the cure for damaged results, so they must not stop it.
    tolerated = [BadInput] if fresh else []
    with contextlib.suppress(*tolerated), results_if_any(config.results) as stored:
        if stored and config.is_trial(stored.setup):
            note("The stored games were played before the deadline, so they were a trial and do not count.")
            return config, True
        if stored and config.is_finished(stored):
            config = replace(config, frozen=True, closed=stored.setup.closed or datetime.now(UTC))
            if fresh:
                note(
                    "The entries that played before play again. To take today's entries instead, "
                    f"move {config.results} away."
                )
            return (config if fresh else _as_played(config, stored)), fresh
    return config, fresh


def has_other_disqualifications(config: Config, stored: StoredResults) -> bool:
    entries = (entry for entry in stored.register.entries if entry.status != "missing")
    return any(config.is_disqualified(entry.name) != (entry.status == "disqualified") for entry in entries)


def set_aside_unless_like(folder: Path, setup: Setup) -> None:
    """Set aside the locked folder's results if they were played under other settings, as a trial's may be."""
    with results_if_any(folder) as stored:
        is_other = stored is not None and bool(changes_between(stored.setup, setup))
    if is_other:
        set_aside(folder)


def _as_played(config: Config, stored: StoredResults) -> Config:
    """Return the config with the settings that the stored games were played under."""
    setup = stored.setup
    # An older release did not store the schedule's own settings.
    schedule = (
        config.schedule if setup.trial is None else Schedule(setup.schedule, setup.meetings, setup.challenger)
    )
    return replace(
        config,
        seed=None,
        table_size=setup.table_size,
        deals=setup.deals or config.deals,
        schedule=schedule,
        show_names=setup.show_names,
        anchor=None if config.is_disqualified(setup.anchor or "") else setup.anchor,
        apart=[list(pair) for pair in setup.apart],
        final=setup.final.terms if setup.final else None,
        rules=setup.rules,
        limits=setup.limits,
    )
