"""Show stored results as a config now wants them shown."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from referee.config.file import load_config
from referee.config.model import Config, anchor_among, apart_among
from referee.course.directory import enrol
from referee.course.register import NO_ENTRY, as_played, with_people, with_public_names
from referee.errors import RefereeError
from referee.platform import PLATFORM
from referee.results.reader import StoredResults
from referee.results.rows import Entry, Register
from referee.tournament.closing import has_other_disqualifications
from referee.tournament.drift import describe_drift
from referee.tournament.extensions import current_extensions, is_marked


def apply_config(
    file: Path, results: StoredResults, note: Callable[[str], None], round: str | None = None
) -> None:
    """Apply the config in `file`, and note where it has moved on from the results."""
    try:
        config = load_config(file, round=round)
        differences = view_through(config, results)
    except (RefereeError, OSError) as error:
        note(f"Note: the config could not be compared with these results, which are shown as stored. {error}")
        return
    if differences:
        advice = f"To bring them up to date: referee tournament {PLATFORM.quote(str(file))}"
        if round:
            advice += f" --round {PLATFORM.quote(round)}"
        advice = "It is frozen, so a run plays only stored revisions." if config.frozen else advice
        note(f"Note: {file} differs from these results: {'; '.join(differences)}. {advice}")


def view_through(config: Config, results: StoredResults) -> list[str]:
    """Show `results` as the config says, and return what else differs."""
    notes = []
    is_finished = config.keeps_result and config.is_finished(results)
    if is_finished and has_other_disqualifications(config, results):
        notes.append("its 'disqualified' has changed")
    if is_finished and config.extensions and not is_marked(config, results):
        notes.append("an extension, its late version or the points have changed")
    show_as_configured(config, results)
    if is_finished and config.round:
        return notes
    if config.anchor and not results.setup.anchor:
        notes.append(f"the anchor '{config.anchor}' is not in the standings")
    if drift := describe_drift(config, results):
        notes.append(f"its entries are not the stored ones ({drift})")
    if apart_among(config, (bot.name for bot in results.entrants)) != results.setup.apart:
        notes.append("its 'apart' has changed")
    if config.final != (results.setup.final.terms if results.setup.final else None):
        notes.append("its [final] has changed")
    return notes


def show_as_configured(config: Config, results: StoredResults) -> None:
    """Give `results` the config's roster, anchor, points and extensions, which change no game."""
    show_names_of(config, results)
    if not (config.round and config.is_finished(results)):
        results.setup = replace(
            results.setup, anchor=anchor_among(config, (bot.name for bot in results.entrants))
        )
    extensions = {name: each.deadline for name, each in current_extensions(config, results.register).items()}
    late = {name: each for name, each in results.marking.late.items() if name in extensions}
    results.marking = replace(results.marking, points=config.marks, extensions=extensions, late=late)


def show_names_of(config: Config, results: StoredResults) -> None:
    """Match the stored entries to the config's roster as it is now."""
    stored = results.register
    if results.is_ladder:
        # A ladder stores no register, and those who have yet to upload are not missing from it.
        stored = Register(
            [Entry(name, "playing") for name in sorted({bot.name for bot in results.bots.values()})]
        )
    samples = {bot.name for bot in results.bots.values() if (kept := results.provenance(bot)) and kept.sample}
    names = [entry.name for entry in stored.entries if entry.reason != NO_ENTRY and entry.name not in samples]
    enrolment = enrol(config, names, stored, salt=f"names {results.setup.seed}")
    if results.is_ladder:
        results.register = with_public_names(config, enrolment, stored, samples)
    elif config.round and config.is_finished(results):
        results.register = as_played(config, enrolment, stored)
    else:
        results.register = with_people(config, enrolment, stored.entries).register
