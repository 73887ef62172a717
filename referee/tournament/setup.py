"""Work out what a run is played under, from its config and the games that are already stored."""

import secrets

import msgspec

from referee.config.model import DEFAULT_TABLE_SIZE, Config, anchor_among, apart_among
from referee.config.settings import check_decks
from referee.errors import BadInput, Option
from referee.results.reader import StoredResults
from referee.results.rows import Setup
from referee.rules.variants import MIN_SEATS
from referee.text import did_you_mean

_FRESH: dict[Option, str] = {
    "fresh": "Or start again with {}, which sets the old results aside and deletes nothing."
}


def setup_for(config: Config, names: list[str], stored: StoredResults | None) -> Setup:
    """Return the setup, and refuse any setting that would make the stored games incomparable."""
    kept = stored.setup if stored and stored.has_games else None
    size = config.table_size or (kept.table_size if kept else min(DEFAULT_TABLE_SIZE, len(names)))
    if kept and not config.table_size and 2 <= len(names) < size:
        raise BadInput(
            f"too few bots: the games in {config.results} have table_size {size}, and {len(names)} bots can "
            "play. Add bots.",
            _FRESH,
        )
    check_field(config, names, size)
    seed = config.seed or (stored.setup.seed if stored else secrets.token_hex(16))
    if config.seed and config.round:
        seed = f"{seed} round {config.round}"
    setup = Setup(
        config.name,
        seed,
        size,
        config.rules.for_seats(size),
        config.limits,
        config.show_names,
        deals=config.deals,
        anchor=anchor_among(config, names),
        apart=apart_among(config, names),
        meetings=config.schedule.meetings,
        challenger=config.schedule.challenger,
        trial=not config.is_past_deadline(),
        closed=config.closed,
        round=config.round,
    )
    if kept and (changes := changes_between(kept, setup)):
        raise BadInput(
            f"the games in {config.results} were played with other settings: {'; '.join(changes)}. Undo the "
            "change.",
            _FRESH,
        )
    return setup


def check_field(config: Config, names: list[str], size: int) -> None:
    """Raise unless the bots called `names` can play this tournament at tables of `size`."""
    where = f"{config.file}: " if config.file else ""
    if len(names) < max(size, MIN_SEATS):
        fix = 'Add more, such as a [[bots]] entry with sample = "honest"'
        fix += ", or lower table_size." if len(names) >= MIN_SEATS else "."
        raise BadInput(f"{where}too few bots: {len(names)} can play, and a table seats {max(size, 2)}. {fix}")
    check_decks(config.rules, size, where)
    challenger = config.schedule.challenger
    if challenger is not None and challenger not in names:
        raise BadInput(
            f"{where}the challenger '{challenger}' is not playing. {did_you_mean(challenger, names)}"
        )
    if config.anchor and not anchor_among(config, names):
        raise BadInput(
            f"{where}the anchor '{config.anchor}' is not playing. {did_you_mean(config.anchor, names)}"
        )


def changes_between(old: Setup, new: Setup) -> list[str]:
    def comparable(setup: Setup) -> dict[str, object]:
        values = {"table_size": setup.table_size, "show_names": setup.show_names}
        values |= msgspec.structs.asdict(setup.rules) | msgspec.structs.asdict(setup.limits)
        return {key: str(value).lower() for key, value in values.items() if key != "draw_pile"}

    before, after = comparable(old), comparable(new)
    changes = [
        f"{key} was {before[key]} and is now {after[key]}" for key in before if before[key] != after[key]
    ]
    return changes + (["the seed has changed"] if old.seed != new.seed else [])


def is_guessable(seed: str) -> bool:
    """Tell whether a bot could try seeds until one deals its own hand, and so learn every hand."""
    return len(seed) < 20 or len(set(seed)) < 8
