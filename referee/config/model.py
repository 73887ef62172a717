"""Hold the settings and the bots of one tournament, wherever they came from."""

import itertools
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from referee.config.schedule import Schedule
from referee.config.server import ServerSettings
from referee.entries.source import Source
from referee.errors import BadInput
from referee.protocol.limits import Limits
from referee.results.rows import FinalTerms
from referee.rules.variants import MIN_SEATS, Rules
from referee.text import did_you_mean, name_key

DEFAULT_TABLE_SIZE = 4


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
    server: ServerSettings = ServerSettings()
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
