"""Play what marks and extensions need after a tournament's own games, and store what they show."""

from msgspec.structs import replace

from referee.cancelling import in_thread
from referee.config.model import Config
from referee.course.extensions import Extended
from referee.course.marks import marked_entries
from referee.entries.source import Source
from referee.errors import BadInput
from referee.results.marking import LateResult, Marking
from referee.results.reader import StoredResults
from referee.results.rows import Register, Setup
from referee.results.store import Store
from referee.runners.runner import Admitted
from referee.tournament.admission import Field, admit_one
from referee.tournament.async_store import AsyncStore
from referee.tournament.beats import digest_to_beat, play_beats
from referee.tournament.context import RunContext
from referee.tournament.extensions import LateVersion, current_extensions, late_version
from referee.tournament.late import folder_for, rate_late, source_of, stored_late_source
from referee.tournament.reporter import Reporter


async def mark(
    config: Config,
    async_store: AsyncStore[Store],
    field: Field,
    earlier: Marking,
    context: RunContext,
    reporter: Reporter,
) -> None:
    """Bring the stored marking up to date.

    `earlier` is that of the finished tournament that this run repeats.
    """
    setup, register, stored, marked = await async_store.do(lambda store: _read(store.read()))
    extensions = await in_thread(current_extensions, config, register)
    marking = Marking(
        points=config.marks,
        is_trial=bool(setup.trial and config.deadline),
        extensions={name: each.deadline for name, each in extensions.items()},
    )
    late_bots = []
    for name, extended in extensions.items() if config.closed else ():
        version = await in_thread(late_version, config, extended)
        marking.seen[name] = version.sign if version else ""
        found = await _late_bot(
            config, extended, version, register, earlier.late.get(name), context, reporter
        )
        if found:
            result, source, bot = found
            if bot:
                result = await rate_late(config, setup, field, (source, bot), result, context, reporter)
                reporter.note(
                    f"The late version of {name} has a rating of {result.elo:.0f}, and rank {result.rank}."
                )
                late_bots.append(bot)
            marking.late[name] = result
    wanted = list(config.marks.beats) if config.marks else []
    digests = {field.digests[name]: name for name in marked} | {bot.snapshot.digest: "" for bot in late_bots}
    for name in wanted:
        # A finished tournament keeps the version that its marks were given against.
        marking.against[name] = earlier.against.get(name) or await in_thread(
            digest_to_beat, config, name, context.workspace
        )
    unchanged = [name for name in wanted if stored.against.get(name) == marking.against[name]]
    for digest in digests:
        known = stored.beats.get(digest, {})
        marking.beats[digest] = {name: known[name] for name in unchanged if name in known}
    missing = {digest: [bot for bot in wanted if bot not in marking.beats[digest]] for digest in digests}
    entries = await field.seated(name for digest, name in digests.items() if name and missing[digest])
    entries += [bot for bot in late_bots if missing[bot.snapshot.digest]]
    if entries:
        reporter.note(f"For the marks, each entry now plays against {', '.join(wanted)}.")
        played = await play_beats(config, setup, entries, missing, marking.against, context, reporter)
        for digest, results in played.items():
            marking.beats[digest] |= results
    await async_store.do(lambda store: store.save_marking(marking))


def _read(results: StoredResults) -> tuple[Setup, Register, Marking, list[str]]:
    return results.setup, results.register, results.marking, marked_entries(results)


async def _late_bot(
    config: Config,
    extended: Extended,
    version: LateVersion | None,
    register: Register,
    earlier: LateResult | None,
    context: RunContext,
    reporter: Reporter,
) -> tuple[LateResult, Source, Admitted | None] | None:
    """Admit the newest late version that can start. Return None if there is none but the one that played."""
    name, workspace = extended.entry, context.workspace
    on_time = next((entry for entry in register.entries if entry.name == name), None)
    private = await in_thread(config.private_paths)
    broken = None
    if version:
        source = await in_thread(source_of, config, version, name, workspace)
        entry, bot = await admit_one(source, config, private, context, {})
        if on_time and entry.digest and entry.digest == on_time.digest:
            return None
        result = LateResult(
            digest=entry.digest,
            received=version.received,
            folder=folder_for(name),
            newcomers=extended.newcomers,
        )
        if bot:
            return result, source, bot
        reporter.note(f"The late version of {name} cannot start, so it is not marked: {entry.reason}")
        broken = replace(result, problem=entry.reason), source, None
    if earlier and (kept := await in_thread(stored_late_source, config, name, earlier, workspace)):
        entry, bot = await admit_one(kept, config, private, context, {}, earlier.digest)
        if bot is None:
            raise BadInput(
                f"the late version of {name} has been marked, and now cannot start: {entry.reason}"
            )
        return earlier, kept, bot
    return broken
