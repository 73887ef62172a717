"""Read a config's rounds, marks and extensions, and choose the round that a command means."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from referee.config import settings
from referee.config.model import Config, Extension
from referee.errors import BadInput
from referee.results.location import has_database
from referee.results.marking import Points
from referee.results.reader import results_if_any
from referee.text import did_you_mean, name_key
from referee.toml_file import Section

MAX_ROUNDS = 50
_MOST_POINTS = 1_000_000
# It names a folder and a gradebook's column. Canvas would read a number in brackets as an assignment's id.
_ROUND_NAME = re.compile(r"\w(?:[\w .-]{0,38}\w)?")
# Canvas's import skips a column whose name holds one of these.
_CANVAS_TOTALS = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade)")
_RESERVED = re.compile(r"beats|late|old-\d+|results\.sqlite.*|con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def read_points(section: Section, inherited: Points | None) -> Points:
    """Read a [marks] section. A key that it leaves out keeps its `inherited` value."""
    points = inherited or Points()
    given = {key: settings.number(section, key, 0, _MOST_POINTS) for key in ("working", "rank")}
    points = replace(points, **{key: value for key, value in given.items() if value is not None})
    if "beats" not in section.values:
        return points
    if not isinstance(section.values["beats"], dict):
        section.refuse("beats", "the points for each bot, such as beats = { honest = 20, planner = 20 }")
    beats = section.section("beats")
    return replace(
        points, beats={bot: settings.number(beats, bot, 0, _MOST_POINTS) or 0.0 for bot in beats.values}
    )


def read_extensions(section: Section) -> list[Extension]:
    for name, value in section.values.items():
        if isinstance(value, dict):
            section.fail(name, 'a name with a dot in it needs quotes, such as "ann@example.org" = ...')
    return [
        Extension(name, moment, section.where(name))
        for name in section.values
        if (moment := section.moment(name))
    ]


def check_extensions(config: Config) -> None:
    for extension in config.extensions:
        if config.deadline is None:
            raise BadInput(
                f"{extension.where}: there is no deadline to extend. Add one at the top of the file."
            )
        if extension.deadline <= config.deadline:
            raise BadInput(
                f"{extension.where}: the extension for '{extension.name}' must be later than the deadline, "
                f"which is {config.deadline.isoformat(' ')}."
            )


def read_rounds(top: Section, base: Config, settings_of: Callable[[Section, Config], Config]) -> list[Config]:
    """Return each round's config. `settings_of` puts a round's own settings in place of those of `base`."""
    sections = top.sections("rounds")
    if sections and base.deadline:
        top.fail("deadline", "each round has a deadline of its own. Remove this one.")
    if len(sections) > MAX_ROUNDS:
        top.fail("rounds", f"there are more than {MAX_ROUNDS} rounds. Start a new config for the rest.")
    rounds: list[Config] = []
    for section in sections:
        config = settings_of(section, base)
        name, deadline = _round_name(section, rounds), section.moment("deadline")
        if deadline is None:
            section.fail(
                None, f"the round '{name}' needs a deadline, such as deadline = 2027-03-01T18:00:00+01:00"
            )
        if rounds and not rounds[-1].is_past_deadline(deadline):
            section.fail(
                "deadline",
                f"the deadline of '{name}' must be later than that of '{rounds[-1].round}'. "
                "List the rounds in the order of their deadlines.",
            )
        rounds.append(
            replace(
                config,
                round=name,
                deadline=deadline,
                results=base.results / name,
                disqualified=[*base.disqualified, *(section.texts("disqualified") or [])],
                extensions=read_extensions(section.section("extensions")),
            )
        )
    # An extension at the top of the file is for the last round whose deadline comes before it.
    for extension in base.extensions if rounds else ():
        passed = [each for each in rounds if each.is_past_deadline(extension.deadline)]
        (passed or rounds[:1])[-1].extensions.append(extension)
    return rounds


def first_unfinished(config: Config) -> str | None:
    """Return the name of the first round that has not finished, or else that of the last."""
    for each in config.rounds:
        if not each.is_past_deadline():
            return each.round
        with results_if_any(each.results) as stored:
            if not each.is_finished(stored):
                return each.round
    return config.rounds[-1].round if config.rounds else None


def latest_with_results(config: Config) -> str | None:
    """Return the name of the last round that has results, or else that of the first."""
    played = [each for each in config.rounds if has_database(each.results)]
    return (played or config.rounds[:1])[-1].round if config.rounds else None


def round_named(config: Config, name: str) -> str:
    """Return the round's name as the config spells it."""
    names = [each.round or "" for each in config.rounds]
    if not names:
        raise BadInput(f"{config.file} has no [[rounds]], so there is no round '{name}'.")
    for each in names:
        if name_key(each) == name_key(name):
            return each
    raise BadInput(f"{config.file} has no round '{name}'. {did_you_mean(name, names)}")


def _round_name(section: Section, earlier: list[Config]) -> str:
    name = section.text("name")
    if name is None:
        section.fail(None, 'this round needs a name, such as name = "week 3"')
    if not _ROUND_NAME.fullmatch(name):
        section.refuse("name", "at most 40 letters and digits, with spaces, dots or dashes between them")
    if _RESERVED.fullmatch(name) or _CANVAS_TOTALS.search(name):
        section.fail(
            "name", f"'{name}' cannot name a round's folder and its column of marks. Choose another name."
        )
    if any(name_key(name) == name_key(each.round or "") for each in earlier):
        section.fail("name", f"two rounds are called '{name}'. Give each a name of its own.")
    return name
