"""Read a tournament's config file."""

import os
import re
from pathlib import Path

import msgspec

from referee.config import settings
from referee.config.model import Config, ServerSettings
from referee.config.providers import (
    PRICE_KEYS,
    PROMPTS_KEYS,
    PROVIDER_KEYS,
    model_source,
    read_prompts,
    read_providers,
    with_access,
)
from referee.config.rounds import (
    check_extensions,
    first_unfinished,
    latest_with_results,
    read_extensions,
    read_points,
    read_rounds,
    round_named,
)
from referee.config.schedule import SCHEDULES, Schedule
from referee.config.submissions import find_submissions
from referee.entries.source import Source, checked_name, from_command, from_path, from_sample, sample_names
from referee.errors import BadInput
from referee.protocol.limits import Limits
from referee.results.location import default_results, has_database, names_config, results_folder
from referee.results.marking import Points
from referee.results.rows import MAX_DEALS, FinalTerms
from referee.text import did_you_mean, name_key, printable
from referee.toml_file import Section, read_toml

_LARGEST_GROUP = 20
_BOT_KINDS = ("path", "command", "sample", "model")
# The keys of each section. The top of the file has no name.
KEYS: dict[str, tuple[str, ...]] = {
    "providers": PROVIDER_KEYS,
    "prompts": PROMPTS_KEYS,
    "bots": ("name", *_BOT_KINDS, "files", "provider", "prompt", "params", "network", "env", *PRICE_KEYS),
    "rounds": (
        "name", "deadline", "table_size", "deals", "disqualified",
        "rules", "limits", "final", "marks", "extensions",
    ),
    "marks": Points.__struct_fields__,
    "final": FinalTerms.__struct_fields__,
    "server": ServerSettings.__struct_fields__,
    "": (
        "name", "seed", "table_size", "deals", "schedule", "meetings", "challenger", "submissions", "sandbox",
        "show_names", "packages", "roster", "teams", "anchor", "frozen", "disqualified", "final",
        "apart", "deadline", "server", "rules", "limits", "bots", "rounds", "marks", "extensions", "notice",
        "providers", "prompts",
    ),
    "rules": settings.RULE_KEYS,
    "limits": Limits.__struct_fields__,
}  # fmt: skip
_PLACES = {
    "": "to the top of the file, above the first [section] or [[bots]] line",
    "bots": "below a [[bots]] line",
    "providers": "below a [providers.NAME] line",
}
# Where to move a key that stands in the wrong section.
_HOMES = {key: _PLACES.get(name, f"below a [{name}] line") for name, keys in KEYS.items() for key in keys}
_HOMES["build"] = "to a bot.toml in the bot's folder"


def load_config(
    file: Path,
    results: Path | None = None,
    submissions_may_be_missing: bool = False,
    round: str | None = None,
) -> Config:
    """Read the config of the named round, or else of the first round that has not finished."""
    top = read_toml(file)
    config = _in_round(_settings(top), round)
    config.results = results or config.results
    if not config.submissions and not top.sections("bots"):
        top.fail(None, 'no bots are listed. Add [[bots]] entries, or a folder of them: submissions = "bots"')
    folder = config.submissions
    excused = submissions_may_be_missing or config.frozen
    if folder and not os.path.isdir(folder) and (os.path.lexists(folder) or not excused):
        top.fail("submissions", f"there is no folder {folder}. Create it, or correct the path.")
    _enter_bots(top, config)
    _check_bots_to_beat(top, config)
    return config


def load_settings(file: Path, round: str | None = None) -> Config:
    """Read all but the bots, which an entrant who was sent the file does not have."""
    return _in_round(_settings(read_toml(file)), round)


def load_paid_bots(file: Path) -> list[Source]:
    """Read only the models and the agents, which an author's commands can name."""
    top = read_toml(file)
    config, keys = _settings(top), {"model", "network", "env"}
    return [_source(entry, config) for entry in top.sections("bots") if keys & entry.values.keys()]


def results_to_read(file: Path, round: str | None) -> tuple[Path, str | None]:
    """Return the results and the name of the named round, or else of the latest one that has results."""
    if not names_config(file):
        if round is not None:
            raise BadInput(
                f"{file} is not a config, so it has no rounds. Name the config, or leave out the round."
            )
        return results_folder(file), None
    try:
        config = _settings(read_toml(file))
    except BadInput:
        # Results with no rounds can be read whatever has become of their config.
        if round is None and has_database(default_results(file)):
            return default_results(file), None
        raise
    name = latest_with_results(config) if round is None else round_named(config, round)
    return config.in_round(name).results, name


def _in_round(config: Config, name: str | None) -> Config:
    return config.in_round(first_unfinished(config) if name is None else round_named(config, name))


def _settings(top: Section) -> Config:
    file = top.file
    top.allow_only(KEYS[""], _HOMES)
    for section in top.sections("rounds"):
        section.allow_only(KEYS["rounds"], _HOMES)
    config = Config(
        name=top.text("name") or printable(file.stem),
        results=default_results(file),
        sources=[],
        file=file,
        seed=_seed(top),
        schedule=_schedule(top),
        roster=file.parent / roster if (roster := top.text("roster")) else None,
        teams=top.text("teams"),
        anchor=top.text("anchor"),
        frozen=settings.flag(top, "frozen"),
        disqualified=top.texts("disqualified") or [],
        apart=_apart(top),
        deadline=top.moment("deadline"),
        extensions=read_extensions(top.section("extensions")),
        notice=_notice(top),
        server=_server(_section(top, "server")),
        providers=read_providers(top.section("providers")),
    )
    if "prompts" in top.values:
        config.prompts = read_prompts(_section(top, "prompts"), config)
    config = _with_settings_of(top, config)
    if config.teams and not config.roster:
        top.fail("teams", """'teams' names a column of the roster. Add a roster too: roster = "class.csv\"""")
    if folder := top.text("submissions"):
        config.submissions = file.parent / folder
    for key, schedules in (("meetings", ("balanced", "gauntlet")), ("challenger", ("gauntlet",))):
        if key in top.values and config.schedule.kind not in schedules:
            config.notes.append(
                f"{top.where(key)}: '{key}' has no effect on a {config.schedule.kind} schedule."
            )
    config.rounds = read_rounds(top, config, _with_settings_of)
    for each in config.rounds or [config]:
        check_extensions(each)
    return config


def _with_settings_of(section: Section, config: Config) -> Config:
    """Return the config with those settings that both the top of the file and a round may have."""
    config = settings.with_table_settings(
        config, section, _section(section, "rules"), _section(section, "limits")
    )
    config.deals = settings.whole(section, "deals", 1, MAX_DEALS) or config.deals
    if "final" in section.values:
        config.final = _final(_section(section, "final"), config.final or FinalTerms())
    if "marks" in section.values:
        config.marks = read_points(_section(section, "marks"), config.marks)
    return config


def _notice(top: Section) -> Path | None:
    if isinstance(top.values.get("notice"), int | float):
        top.fail("notice", "the chance 'notice' is in the wrong place. Move it below a [rules] line.")
    return top.file.parent / name if (name := top.text("notice")) else None


def _check_bots_to_beat(top: Section, config: Config) -> None:
    known = [*sample_names(), *(source.name for source in config.sources if not source.submitted)]
    for section in (top, *top.sections("rounds")):
        beats = section.section("marks").section("beats")
        for name in beats.values:
            if name_key(name) not in map(name_key, known):
                beats.fail(
                    name,
                    f"'{name[:80]}' is no sample and no [[bots]] entry. {did_you_mean(name[:80], known)}",
                )


def _seed(top: Section) -> str | None:
    seed = top.values.get("seed")
    if type(seed) is int and abs(seed) >= 10**100:
        top.fail("seed", "'seed' has over 100 digits. Put it in quotes.")
    return str(seed) if type(seed) in (int, float) else top.text("seed")


def _schedule(top: Section) -> Schedule:
    kind = settings.choice(top, "schedule", SCHEDULES) or "round-robin"
    meetings, challenger = settings.whole(top, "meetings", 1, 1000) or 6, top.text("challenger")
    if kind == "round-robin":
        return Schedule(kind)
    if kind == "balanced":
        return Schedule(kind, meetings)
    if challenger is None:
        top.fail("schedule", 'a gauntlet needs a challenger. Add a line: challenger = "its name"')
    try:
        return Schedule(kind, meetings, checked_name(challenger))
    except BadInput as error:
        top.fail("challenger", str(error))


def _section(top: Section, name: str) -> Section:
    section = top.section(name)
    section.allow_only(KEYS[name], _HOMES)
    return section


def _server(section: Section) -> ServerSettings:
    url = section.text("public_url")
    if url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", url):
        section.refuse("public_url", 'an address with no path, such as "https://club.example"')
    texts = ServerSettings(public_url=url and url.rstrip("/").lower(), join_code=section.text("join_code"))
    return settings.overridden(texts, section)


def _apart(top: Section) -> list[list[str]]:
    try:
        groups = msgspec.convert(top.values.get("apart", []), list[list[str]])
    except msgspec.ValidationError:
        groups = [[]]
    if not all(2 <= len(set(map(name_key, group))) == len(group) <= _LARGEST_GROUP for group in groups):
        example = 'apart = [["ana", "bo"]]'
        top.fail(
            "apart",
            f"'apart' must be a list of lists of 2 to {_LARGEST_GROUP} different names, such as {example}.",
        )
    return groups


def _final(section: Section, inherited: FinalTerms) -> FinalTerms:
    terms = settings.overridden(inherited, section)
    if "prizes" in section.values and terms.prizes > terms.top:
        section.fail(
            "prizes", f"there are more prizes than the {terms.top} finalists. Raise 'top', or give fewer."
        )
    return terms


def _enter_bots(top: Section, config: Config) -> None:
    first_places: dict[str, str] = {}
    for entry in top.sections("bots"):
        source = _source(entry, config)
        if (key := name_key(source.name)) in first_places:
            raise BadInput(
                f"{entry.where()}: two bots are called '{source.name}' (case does not count); the other is "
                f'at {first_places[key]}. Give one a line name = "something else".'
            )
        first_places[key] = entry.where()
        config.sources.append(source)
    _enter_submissions(config)


def with_current_submissions(config: Config) -> Config:
    """Return the same config, with what its submissions folder holds now."""
    hosts = [source for source in config.sources if not source.submitted]
    config = msgspec.structs.replace(config, sources=hosts, notes=[], refused={})
    _enter_submissions(config)
    return config


def _enter_submissions(config: Config) -> None:
    if config.submissions and config.submissions.is_dir():
        taken = {name_key(source.name) for source in config.sources}
        found = find_submissions(config.submissions, config.host_paths(), bool(config.prompts))
        found = found.without_clashes(taken)
        config.sources += found.sources
        config.notes += found.notes
        config.refused = found.refused


def _source(entry: Section, config: Config) -> Source:
    entry.allow_only(KEYS["bots"], _HOMES)
    kinds = [kind for kind in _BOT_KINDS if kind in entry.values]
    if len(kinds) != 1:
        found = f"has {' and '.join(kinds)}" if kinds else "has none"
        entry.fail(
            kinds[-1] if kinds else None,
            f"a bot needs exactly one of path, command, sample and model; this one {found}. "
            "Start each bot with its own [[bots]] line.",
        )
    if "model" in kinds:
        return model_source(entry, config)
    return with_access(_program_source(entry, config, kinds[0]), entry, config)


def _program_source(entry: Section, config: Config, kind: str) -> Source:
    name, path, sample = entry.text("name"), entry.text("path"), entry.text("sample")
    command, files = entry.command("command"), entry.texts("files")
    if files is not None and command is None:
        entry.fail("files", "'files' goes only with 'command'. For several files, make 'path' their folder.")
    base = entry.file.parent
    try:
        if command:
            return from_command(command, base, name, files, config.host_paths())
        return from_path(base / path, name) if path else from_sample(sample or "", name)
    except BadInput as error:
        entry.fail(kind, str(error))
