"""Make a table of a caller's bots and settings, for `simulate` and the environments."""

import contextlib
import functools
import os
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

import msgspec

from referee.api import arguments
from referee.api.arguments import AnyPath
from referee.api.background import entered
from referee.api.notes import LoggingReporter
from referee.config.file import load_settings
from referee.config.model import DEFAULT_TABLE_SIZE, Config
from referee.config.settings import Arguments, check_decks, with_table_settings
from referee.entries.samples import with_samples
from referee.entries.source import MAX_NAME, Source, checked_name, from_argument, from_path
from referee.errors import BadInput
from referee.lab.function_seat import Function
from referee.lab.simulation import LABEL, Finished, Simulation, built, line_up
from referee.reports.export import game_fields
from referee.rules.variants import MAX_SEATS, MIN_SEATS
from referee.text import did_you_mean, printable
from referee.tournament.reporter import Reporter

Bot: TypeAlias = AnyPath | Function
# A mapping gives them names.
Bots: TypeAlias = Iterable[Bot] | Mapping[str, Bot]


class Settings(TypedDict, total=False):
    """`Settings` are named as in a config. They override those of the file that `config` names."""

    config: AnyPath
    round: str
    decks: int
    max_turns: int
    play_on: bool
    honest_count: bool
    notice: float
    startup_ms: int
    move_ms: int
    bank_ms: int
    memory_mb: int
    show_names: bool
    sandbox: Literal["auto", "required", "off"]
    packages: Literal["any", "none"] | Sequence[str]


class SimulatedTable:
    """A `SimulatedTable` has been checked, but nothing of it is built or started yet.

    The first positions are kept for `guests`.
    """

    def __init__(
        self, bots: Bots | Bot, seats: int | None, settings: Settings, guests: Sequence[str] = ()
    ) -> None:
        self.config = configured(settings)
        entries = [*((Source(name), None) for name in guests), *_entries(bots)]
        if not 0 < len(entries) <= MAX_SEATS:
            raise BadInput(f"there are {len(entries)} bots. A table takes 1 to {MAX_SEATS}.")
        usual = len(entries) if len(entries) >= MIN_SEATS else DEFAULT_TABLE_SIZE
        seats = max(self.config.table_size or usual, len(entries)) if seats is None else seats
        size = arguments.whole("seats", seats, max(MIN_SEATS, len(entries)), MAX_SEATS)
        check_decks(self.config.rules, size)
        sources = with_samples([source for source, _ in entries], size)
        self.names = [source.name for source in sources]
        self.config.sources = [source for source in sources if source.path or source.command]
        self._functions = {n: function for n, (_, function) in enumerate(entries) if function is not None}

    def open(
        self, stack: contextlib.ExitStack, guests: Sequence[Function] = (), reporter: Reporter | None = None
    ) -> Simulation:
        """Start the table. Once `stack` is closed, every process and temporary file is gone."""
        reporter, lineup = reporter or LoggingReporter(), None
        if self.config.sources:
            programs = stack.enter_context(entered(built(self.config, reporter)))
            lineup = line_up(stack, programs, self.config, self.names, alone=not (self._functions or guests))
        return Simulation(self.config, self.names, reporter, self._functions, lineup, dict(enumerate(guests)))


def seed_text(seed: int | str | None) -> str:
    if seed is None:
        return secrets.token_hex(16)
    return printable(seed) if isinstance(seed, str) else str(arguments.whole("seed", seed, -(2**128), 2**128))


def exported(game: Finished) -> dict[str, Any]:
    revisions = [1] * len(game.names)
    return game_fields(game.deal + 1, LABEL, game.deal, game.names, revisions, game.record, game.replay)


def _entries(bots: Bots | Bot) -> list[tuple[Source, Function | None]]:
    if isinstance(bots, Mapping):
        return [_entry(bot, checked_name(str(name))) for name, bot in bots.items()]
    if isinstance(bots, str) or not isinstance(bots, Iterable):
        return [_entry(bots)]
    return [_entry(bot) for bot in bots]


def _entry(bot: object, name: str | None = None) -> tuple[Source, Function | None]:
    if isinstance(bot, type):
        arguments.refuse("a bot", bot, "an instance, or one of its methods, rather than the class")
    if callable(bot):
        return Source(name or _function_name(bot)), bot
    if not isinstance(bot, str | os.PathLike):
        arguments.refuse("a bot", bot, 'a function of one message, a path, or text such as "sample:honest"')
    source = from_argument(bot) if isinstance(bot, str) else from_path(arguments.path("a bot", bot))
    return msgspec.structs.replace(source, name=name or source.name), None


def _function_name(function: object) -> str:
    if isinstance(function, functools.partial):
        return _function_name(function.func)
    name = str(getattr(function, "__name__", type(function).__name__))
    return printable(name).strip("<> ")[:MAX_NAME] or "function"


def configured(settings: Settings) -> Config:
    for key in settings:
        if key not in Settings.__optional_keys__:
            advice = did_you_mean(key, ["seats", *Settings.__annotations__])
            raise BadInput(f"there is no setting '{key}'. {advice}")
    given = Arguments(settings)
    if "config" in given.values:
        file = arguments.path("config", given.values["config"]).absolute()
        config = load_settings(file, arguments.round_name(given.values.get("round")))
    elif "round" in given.values:
        raise BadInput("round names a round of a config. Give config too.")
    else:
        config = Config(name=LABEL, results=Path(f"{LABEL}.results"), sources=[], packages=None)
    # Nobody is barred from a table of the caller's own.
    config.disqualified = []
    return with_table_settings(config, given, given, given)
