"""Choose the ladder that fits a config's rules: the current one, one that was set aside, or a new one."""

import hashlib
import secrets
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from referee.config.model import DEFAULT_TABLE_SIZE, Config
from referee.errors import BadInput
from referee.results.location import bring_back, set_aside
from referee.results.reader import results_if_any
from referee.results.rows import LADDER, Setup
from referee.tournament.closing import results_that_count
from referee.tournament.setup import changes_between


def table_size(config: Config) -> int:
    """Return the table size of the tournament, as far as it is known."""
    with results_that_count(config) as stored:
        return config.table_size or (stored.setup.table_size if stored else DEFAULT_TABLE_SIZE)


def ladder_id(setup: Setup) -> str:
    return hashlib.sha256(f"ladder id {setup.seed}".encode()).hexdigest()[:16]


def stored_setup(folder: Path) -> Setup | None:
    with results_if_any(folder) as stored:
        return stored.setup if stored else None


def choose_ladder(config: Config, note: Callable[[str], None]) -> Setup:
    """Put the ladder that fits the config in place, and return its setup. The caller holds the lock."""
    folder, size = config.ladder, table_size(config)
    assert folder
    rules = config.rules.for_seats(size)
    setup = Setup(config.name, secrets.token_hex(16), size, rules, config.limits, config.show_names, LADDER)

    def changes_since(old: Setup) -> list[str]:
        return changes_between(old, replace(setup, seed=old.seed))

    current = stored_setup(folder)
    if current and config.is_past_deadline():
        # Practice goes on after the end, on the ladder as it stood.
        return current
    if current and not changes_since(current):
        return replace(setup, seed=current.seed)
    if current:
        aside = set_aside(folder)
        note(f"The ladder is set aside, since {'; '.join(changes_since(current))}. Its games are in {aside}.")
    for aside in sorted(folder.glob("old-*"), key=lambda path: (len(path.name), path.name), reverse=True):
        try:
            old = stored_setup(aside)
        except BadInput:
            continue
        if old and not changes_since(old):
            bring_back(aside)
            note("An earlier ladder had these settings, so it goes on.")
            return replace(setup, seed=old.seed)
    return setup
