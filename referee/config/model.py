"""Hold the settings and the bots of one tournament, wherever they came from."""

import itertools
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from referee.config.schedule import Schedule
from referee.entries.model_bot import Provider
from referee.entries.source import Source
from referee.errors import BadInput
from referee.protocol.limits import Limits
from referee.results.location import default_results
from referee.results.marking import Points
from referee.results.reader import StoredResults
from referee.results.rows import FinalTerms, ModelSpec, Setup
from referee.rules.variants import Rules
from referee.text import name_key

DEFAULT_TABLE_SIZE = 4
MAX_NOTICE_BYTES = 64 * 1024


class ServerSettings(msgspec.Struct, frozen=True):
    """`ServerSettings` are the keys of a config's [server] section."""

    public_url: str | None = None
    join_code: str | None = None
    upload_mb: Annotated[int, Meta(ge=1, le=256)] = 50
    uploads_per_hour: Annotated[int, Meta(ge=1, le=10_000)] = 20
    challenges_per_hour: Annotated[int, Meta(ge=0, le=10_000)] = 30
    # For each entrant: all uploads, as sent and as unpacked.
    disk_mb: Annotated[int, Meta(ge=1, le=1_000_000)] = 500
    open_tables: Annotated[int, Meta(ge=0, le=16)] = 8
    max_entrants: Annotated[int, Meta(ge=1, le=10_000)] = 500
    # For each version of a bot. Once all have played this many, the ladder rests.
    ladder_games: Annotated[int, Meta(ge=1, le=100_000)] = 400


class PromptSettings(msgspec.Struct, frozen=True):
    """`PromptSettings` are a config's [prompts] section. `model` is what plays each entrant's prompt."""

    model: ModelSpec
    max_characters: int = 4000
    # The tokens that each entrant may use for checks, tries, reviews and challenges on a server.
    allowance: int = 2_000_000


class Extension(msgspec.Struct, frozen=True):
    """An `Extension` is a later deadline for the person, team or entry that `name` means."""

    name: str
    deadline: datetime
    # Its file and line, for errors.
    where: str


class Config(msgspec.Struct, kw_only=True):
    """A `Config` holds all that a tournament is told.

    `seed` and `table_size` are None where the stored results, or a default, decide.
    """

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
    # The roster's column of team names.
    teams: str | None = None
    anchor: str | None = None
    frozen: bool = False
    disqualified: list[str] = []
    # Groups of names, no two of which may share a table.
    apart: list[list[str]] = []
    final: FinalTerms | None = None
    deadline: datetime | None = None
    marks: Points | None = None
    extensions: list[Extension] = []
    # The host's Markdown for the server's pages.
    notice: Path | None = None
    # The name of the round that this is the config of, and the configs of all the rounds.
    round: str | None = None
    rounds: "list[Config]" = []
    server: ServerSettings = ServerSettings()
    providers: dict[str, Provider] = {}
    prompts: PromptSettings | None = None
    rules: Rules = Rules()
    limits: Limits = Limits()
    # A server is running this config, and keeps its directory up to date.
    is_served: bool = False
    # Set for a run that only brings a finished tournament up to date: when that was played.
    closed: datetime | None = None
    notes: list[str] = []
    # Submissions that cannot even be entered, by file name, each with the reason.
    refused: dict[str, str] = {}

    @property
    def ladder(self) -> Path | None:
        """This folder holds the directory of people, and a server's uploads and practice games."""
        return self.file.with_name(f"{self.file.stem}.ladder") if self.file else None

    @property
    def keeps_result(self) -> bool:
        """This tells whether a trial decides nothing, and a finished tournament changes only on request."""
        return self.is_served or self.round is not None or bool(self.extensions)

    def in_round(self, name: str | None) -> "Config":
        """Return the config of the round called `name`, with the entries that this one has."""
        chosen = next((each for each in self.rounds if each.round == name), None)
        if chosen is None:
            return self
        shared = ("sources", "refused", "notes", "rounds", "sandbox", "is_served")
        return msgspec.structs.replace(chosen, **{key: getattr(self, key) for key in shared})

    def each_round(self) -> "list[Config]":
        """Return the config of each round. A config with no rounds is its own only round."""
        return [self.in_round(each.round) for each in self.rounds] or [self]

    def all_results(self) -> list[Path]:
        return [each.results for each in self.rounds] or [self.results]

    def host_paths(self) -> set[Path]:
        """Return the files and folders that belong to the host and to no bot."""
        paths = (
            self.file,
            self.results,
            self.submissions,
            self.roster,
            self.ladder,
            self.file and default_results(self.file),
        )
        return {Path(os.path.realpath(path)) for path in paths if path}

    def listed_bot(self, like: Source) -> Source | None:
        """Return the [[bots]] entry of a stored revision. A bot's first copy is called NAME/1."""
        names = () if like.submitted else (name_key(like.name), name_key(like.name.removesuffix("/1")))
        paid = (each for each in self.sources if each.access or each.model)
        return next((each for each in paid if name_key(each.name) in names), None)

    def key_variables(self) -> set[str]:
        """Return the names of the variables that no bot may see unless it has been granted them."""
        granted = {name for source in self.sources if source.access for name in source.access.env}
        return granted | {each.key_env for each in self.providers.values() if each.key_env}

    @property
    def has_models(self) -> bool:
        """This tells whether a model or an agent may play."""
        return bool(self.prompts) or any(source.model or source.access for source in self.sources)

    def is_trial(self, setup: Setup) -> bool:
        """Tell whether results that were played under `setup` came before the deadline as it now stands."""
        is_reopened = setup.closed is not None and not self.is_past_deadline(setup.closed)
        return bool(setup.trial) or is_reopened or not self.is_past_deadline()

    def is_finished(self, stored: StoredResults | None) -> bool:
        """Tell whether these results have all been played after the deadline."""
        if stored is None or self.is_trial(stored.setup):
            return False
        return stored.finished if stored.setup.trial is None else stored.setup.closed is not None

    def is_disqualified(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.disqualified)

    def is_past_deadline(self, moment: datetime | None = None) -> bool:
        return self.deadline is not None and (moment or datetime.now(UTC)) > self.deadline

    def require_submissions(self) -> Path:
        if self.submissions is None:
            raise BadInput(
                f'{self.file} takes no submissions. Add this line at its top: submissions = "bots"'
            )
        return self.submissions

    def refuse_if_frozen(self) -> None:
        if self.frozen:
            raise BadInput(
                f"{self.file} is frozen, so it takes no entries, and nothing was changed. To open it again, "
                "remove the line frozen = true."
            )

    def private_paths(self) -> set[Path]:
        """Return the paths that a bot may have only if its own entry names them."""
        return self.host_paths().union(*(source.own_paths() for source in self.sources))


def anchor_among(config: Config, names: Iterable[str]) -> str | None:
    """Return the anchor's name as its bot spells it."""
    return next((name for name in names if config.anchor and name_key(name) == name_key(config.anchor)), None)


def apart_among(config: Config, names: Iterable[str]) -> list[tuple[str, str]]:
    """Return the pairs of these bots that are kept apart, as they spell their names."""
    spelt = {name_key(name): name for name in names}
    groups = (sorted(spelt[key] for key in map(name_key, group) if key in spelt) for group in config.apart)
    return sorted({pair for group in groups for pair in itertools.combinations(group, 2)})
