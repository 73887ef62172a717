"""A tournament's config file, read and checked."""

import itertools
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from referee.bounds import bounds
from referee.contest.schedule import SCHEDULES, Schedule
from referee.contest.server_terms import ServerTerms, read_server_terms
from referee.contest.submissions import find_submissions
from referee.entries.source import Source, checked_name, from_command, from_path, from_sample
from referee.errors import BadInput
from referee.protocol.limits import SANDBOX_MODES, Limits
from referee.results.location import default_results
from referee.results.rows import MAX_DEALS, FinalTerms
from referee.rules.variants import MAX_SEATS, MIN_SEATS, Rules
from referee.text import did_you_mean, name_key, printable
from referee.toml_file import Section, read_toml

DEFAULT_TABLE_SIZE = 4
_LARGEST_GROUP = 20
_TOP_KEYS = (
    "name", "seed", "table_size", "deals", "schedule", "meetings", "challenger", "submissions", "sandbox",
    "show_names", "packages", "roster", "anchor", "frozen", "disqualified", "final",
    "apart", "deadline", "server", "rules", "limits", "bots",
)  # fmt: skip
_RULE_KEYS = ("max_turns", "play_on", "decks", "honest_count", "notice")
_BOT_KINDS = ("path", "command", "sample")
_BOT_KEYS = ("name", *_BOT_KINDS, "files")
_HOMES = (
    dict.fromkeys(_BOT_KEYS, "below a [[bots]] line")
    | dict.fromkeys(FinalTerms.__struct_fields__, "below a [final] line")
    | dict.fromkeys(ServerTerms.__struct_fields__, "below a [server] line")
    | dict.fromkeys(_TOP_KEYS, "to the top of the file, above the first [section] or [[bots]] line")
    | dict.fromkeys(_RULE_KEYS, "below a [rules] line")
    | dict.fromkeys(Limits.__struct_fields__, "below a [limits] line")
    | {"build": "to a bot.toml in the bot's folder"}
)


class Config(msgspec.Struct, kw_only=True):
    """`seed` and `table_size` are None where the stored results, or a default, decide."""

    name: str
    results: Path
    sources: list[Source]
    file: Path | None = None
    submissions: Path | None = None
    seed: str | None = None
    table_size: int | None = None
    deals: int = 24
    schedule: Schedule = Schedule()
    sandbox: str = "auto"
    show_names: bool = False
    # The names of the packages that bots may have; None allows any.
    packages: list[str] | None = []
    roster: Path | None = None
    anchor: str | None = None
    frozen: bool = False
    disqualified: list[str] = []
    # Groups of names, no two of which may share a table.
    apart: list[list[str]] = []
    final: FinalTerms | None = None
    deadline: datetime | None = None
    server: ServerTerms = ServerTerms()
    rules: Rules = Rules()
    limits: Limits = Limits()
    notes: list[str] = []
    # Submissions that cannot even be entered, by file name, each with the reason.
    refused: dict[str, str] = {}

    @property
    def ladder(self) -> Path | None:
        """Where a server keeps its practice games, accounts and uploads."""
        return self.file.with_name(f"{self.file.stem}.ladder") if self.file else None

    def host_paths(self) -> set[Path]:
        """What belongs to the host and to no bot."""
        paths = (self.file, self.results, self.submissions, self.roster, self.ladder)
        return {Path(os.path.realpath(path)) for path in paths if path}

    def is_disqualified(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.disqualified)

    def is_past_deadline(self, moment: datetime | None = None) -> bool:
        return self.deadline is not None and (moment or datetime.now(UTC)) > self.deadline

    def refuse_if_closed(self) -> None:
        self.refuse_if_frozen()
        if self.deadline and self.is_past_deadline():
            raise BadInput(
                f"the deadline, {self.deadline.isoformat(' ')}, has passed, so nothing was submitted. "
                "The host can move it, or take a late entry with referee import."
            )

    def refuse_if_frozen(self) -> None:
        if self.frozen:
            raise BadInput(
                f"{self.file} is frozen, so it takes no entries, and nothing was changed. To open it again, "
                "remove the line frozen = true."
            )

    def private_paths(self) -> set[Path]:
        """What a bot may have only if its own entry names it."""
        return self.host_paths().union(*(source.own_paths() for source in self.sources))


def load_config(file: Path, results: Path | None = None, submissions_may_be_missing: bool = False) -> Config:
    top = read_toml(file)
    config = _settings(top, results)
    if not config.submissions and not top.sections("bots"):
        top.fail(None, 'no bots are listed. Add [[bots]] entries, or a folder of them: submissions = "bots"')
    folder = config.submissions
    excused = submissions_may_be_missing or config.frozen
    if folder and not os.path.isdir(folder) and (os.path.lexists(folder) or not excused):
        top.fail("submissions", f"there is no folder {folder}. Create it, or correct the path.")
    _enter_bots(top, config)
    return config


def load_settings(file: Path) -> Config:
    """All but the bots, which an entrant who was sent the file does not have."""
    return _settings(read_toml(file), None)


def _settings(top: Section, results: Path | None) -> Config:
    file = top.file
    top.allow_only(_TOP_KEYS, _HOMES)
    config = Config(
        name=top.text("name") or printable(file.stem),
        results=results or default_results(file),
        sources=[],
        file=file,
        seed=_seed(top),
        table_size=top.whole("table_size", MIN_SEATS, MAX_SEATS),
        deals=top.whole("deals", 1, MAX_DEALS) or 24,
        schedule=_schedule(top),
        sandbox=top.choice("sandbox", SANDBOX_MODES) or "auto",
        show_names=top.flag("show_names") or False,
        packages=_packages(top),
        roster=file.parent / roster if (roster := top.text("roster")) else None,
        anchor=top.text("anchor"),
        frozen=top.flag("frozen") or False,
        disqualified=top.texts("disqualified") or [],
        apart=_apart(top),
        final=_final(top.section("final")) if "final" in top.values else None,
        deadline=top.moment("deadline"),
        server=read_server_terms(top.section("server"), _HOMES),
        rules=_rules(top.section("rules")),
        limits=_limits(top.section("limits")),
    )
    if folder := top.text("submissions"):
        config.submissions = file.parent / folder
    for key, schedules in (("meetings", ("balanced", "gauntlet")), ("challenger", ("gauntlet",))):
        if key in top.values and config.schedule.kind not in schedules:
            config.notes.append(
                f"{top.where(key)}: '{key}' has no effect on a {config.schedule.kind} schedule."
            )
    return config


def check_field(config: Config, names: list[str], size: int) -> None:
    """Raises unless the bots called `names` can play this tournament at tables of `size`."""
    where = f"{config.file}: " if config.file else ""
    if len(names) < max(size, MIN_SEATS):
        fix = 'Add more, such as a [[bots]] entry with sample = "honest"'
        fix += ", or lower table_size." if len(names) >= MIN_SEATS else "."
        raise BadInput(f"{where}too few bots: {len(names)} can play, and a table seats {max(size, 2)}. {fix}")
    if size == 2 and config.rules.decks > 2:
        raise BadInput(f"{where}two players always use two decks. Remove 'decks', or seat three or more.")
    challenger = config.schedule.challenger
    if challenger is not None and challenger not in names:
        raise BadInput(
            f"{where}the challenger '{challenger}' is not playing. {did_you_mean(challenger, names)}"
        )
    if config.anchor and name_key(config.anchor) not in map(name_key, names):
        raise BadInput(
            f"{where}the anchor '{config.anchor}' is not playing. {did_you_mean(config.anchor, names)}"
        )


def anchor_among(config: Config, names: Iterable[str]) -> str | None:
    """The anchor's name as its bot spells it."""
    return next((name for name in names if config.anchor and name_key(name) == name_key(config.anchor)), None)


def apart_among(config: Config, names: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of these bots that are kept apart, as they spell their names."""
    spelt = {name_key(name): name for name in names}
    groups = (sorted(spelt[key] for key in map(name_key, group) if key in spelt) for group in config.apart)
    return sorted({pair for group in groups for pair in itertools.combinations(group, 2)})


def _seed(top: Section) -> str | None:
    seed = top.values.get("seed")
    if type(seed) is int and abs(seed) >= 10**100:
        top.fail("seed", "'seed' has over 100 digits. Put it in quotes.")
    return str(seed) if type(seed) in (int, float) else top.text("seed")


def _schedule(top: Section) -> Schedule:
    kind = top.choice("schedule", SCHEDULES) or "round-robin"
    meetings, challenger = top.whole("meetings", 1, 1000) or 6, top.text("challenger")
    if kind != "gauntlet":
        return Schedule(kind) if kind == "round-robin" else Schedule(kind, meetings)
    if challenger is None:
        top.fail("schedule", 'a gauntlet needs a challenger. Add a line: challenger = "its name"')
    try:
        return Schedule(kind, meetings, checked_name(challenger))
    except BadInput as error:
        top.fail("challenger", str(error))


def _rules(section: Section) -> Rules:
    section.allow_only(_RULE_KEYS, _HOMES)
    given = {
        "max_turns": section.whole("max_turns", *bounds(Rules, "max_turns")),
        "play_on": section.flag("play_on"),
        "decks": section.whole("decks", *bounds(Rules, "decks")),
        "honest_count": section.flag("honest_count"),
        "notice": section.number("notice", *bounds(Rules, "notice")),
    }
    return msgspec.convert({key: value for key, value in given.items() if value is not None}, Rules)


def _limits(section: Section) -> Limits:
    section.allow_only(Limits.__struct_fields__, _HOMES)
    return msgspec.convert({key: section.whole(key, *bounds(Limits, key)) for key in section.values}, Limits)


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


def _final(section: Section) -> FinalTerms:
    section.allow_only(FinalTerms.__struct_fields__, _HOMES)
    given = {key: section.whole(key, *bounds(FinalTerms, key)) for key in section.values}
    terms = msgspec.convert(given, FinalTerms)
    if "prizes" in given and terms.prizes > terms.top:
        section.fail(
            "prizes", f"there are more prizes than the {terms.top} finalists. Raise 'top', or give fewer."
        )
    return terms


def _packages(top: Section) -> list[str] | None:
    value = top.values.get("packages", "none")
    if isinstance(value, list):
        return top.texts("packages")
    if value not in ("none", "any"):
        top.fail("packages", """'packages' must be "none", "any", or a list of names, such as ["numpy"].""")
    return None if value == "any" else []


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
    """The same config, with what its submissions folder holds now."""
    hosts = [source for source in config.sources if not source.submitted]
    config = msgspec.structs.replace(config, sources=hosts, notes=[], refused={})
    _enter_submissions(config)
    return config


def _enter_submissions(config: Config) -> None:
    if config.submissions and config.submissions.is_dir():
        taken = {name_key(source.name) for source in config.sources}
        found = find_submissions(config.submissions, config.host_paths()).without_clashes(taken)
        config.sources += found.sources
        config.notes += found.notes
        config.refused = found.refused


def _source(entry: Section, config: Config) -> Source:
    entry.allow_only(_BOT_KEYS, _HOMES)
    kinds = [kind for kind in _BOT_KINDS if kind in entry.values]
    if len(kinds) != 1:
        found = f"has {' and '.join(kinds)}" if kinds else "has none"
        entry.fail(
            kinds[-1] if kinds else None,
            f"a bot needs exactly one of path, command and sample; this one {found}. "
            "Start each bot with its own [[bots]] line.",
        )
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
        entry.fail(kinds[0], str(error))
