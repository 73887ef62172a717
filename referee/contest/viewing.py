"""Stored results as a config now wants them shown."""

from msgspec.structs import replace

from referee.contest.config import Config, anchor_among
from referee.contest.drift import describe_drift
from referee.contest.register import roster_of, with_roster
from referee.results.reader import Results


def view_through(config: Config, results: Results) -> list[str]:
    """Give `results` the config's anchor and roster, which change no game. Returns what else differs."""
    notes = []
    anchor = anchor_among(config, (bot.name for bot in results.entrants))
    if config.anchor and not anchor:
        notes.append(f"the anchor '{config.anchor}' is not in the standings")
    results.setup = replace(results.setup, anchor=anchor)
    results.register = with_roster(config, roster_of(config), results.register.entries).register
    if drift := describe_drift(config, results):
        notes.append(f"its entries are not the stored ones ({drift})")
    if config.final != (results.setup.final.terms if results.setup.final else None):
        notes.append("its [final] has changed")
    return notes
