"""Stored results as a config now wants them shown."""

from msgspec.structs import replace

from referee.contest.config import Config, anchor_among, apart_among
from referee.contest.drift import describe_drift
from referee.contest.register import roster_of, with_roster
from referee.results.reader import Results
from referee.results.rows import Entry


def view_through(config: Config, results: Results) -> list[str]:
    """Give `results` the config's anchor and roster, which change no game. Returns what else differs."""
    notes = []
    anchor = anchor_among(config, (bot.name for bot in results.entrants))
    if config.anchor and not anchor:
        notes.append(f"the anchor '{config.anchor}' is not in the standings")
    results.setup = replace(results.setup, anchor=anchor)
    show_names_of(config, results)
    if drift := describe_drift(config, results):
        notes.append(f"its entries are not the stored ones ({drift})")
    if apart_among(config, (bot.name for bot in results.entrants)) != results.setup.apart:
        notes.append("its 'apart' has changed")
    if config.final != (results.setup.final.terms if results.setup.final else None):
        notes.append("its [final] has changed")
    return notes


def show_names_of(config: Config, results: Results) -> None:
    """Match the stored entries to the config's roster as it is now."""
    entries = results.register.entries
    if results.is_ladder:
        # A ladder stores no register, and those who have yet to upload are not missing from it.
        names = sorted({bot.name for bot in results.bots.values()})
        entries = [Entry(name, "playing") for name in names]
    register = with_roster(config, roster_of(config), entries).register
    if results.is_ladder:
        register = replace(
            register, entries=[entry for entry in register.entries if entry.status == "playing"]
        )
    results.register = register
