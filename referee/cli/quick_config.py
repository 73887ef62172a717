"""A config made from flags, for the commands that need no config file."""

import argparse
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from referee.bots.limits import LIMIT_RANGES
from referee.bots.sandbox import SANDBOX_MODES
from referee.bots.source import MAX_NAME, Source, from_sample, name_key
from referee.cli.arguments import number, whole_number
from referee.errors import BadInput
from referee.rules.settings import MAX_DECKS, MAX_SEATS, MAX_TURNS, MIN_SEATS
from referee.text import printable
from referee.tournament.config import Config, load_config
from referee.tournament.entry import DEFAULT_TABLE_SIZE

BOT_HELP = "a file, a folder, a zip, sample:NAME or a quoted command"
# Fixed, because a comparison's deals are keyed on its opponents.
_FILLERS = ("counter", "bluffer", "honest", "skeptic", "planner")

S = TypeVar("S", bound=msgspec.Struct)


def add_table_arguments(parser: argparse.ArgumentParser, with_seed: bool = True) -> None:
    group = parser.add_argument_group("the table")
    group.add_argument(
        "--config", type=Path, help="start from this tournament's rules, limits and table size"
    )
    group.add_argument("--seats", metavar="N", type=whole_number(MIN_SEATS, MAX_SEATS), help="default: 4")
    if with_seed:
        group.add_argument("--seed", help="any text, to get the same deals again (default: random)")
    group.add_argument("--sandbox", choices=SANDBOX_MODES, help="default: auto")
    group.add_argument("--play-on", action="store_const", const=True, help="play on for every place")
    group.add_argument("--decks", metavar="N", type=whole_number(1, MAX_DECKS), help="default: 1")
    group.add_argument(
        "--hidden-cards", dest="honest_count", action="store_const", const=False, help="honest_count = false"
    )
    group.add_argument("--notice", metavar="CHANCE", type=number(0, 1), help="of seeing a hidden card")
    group.add_argument("--max-turns", metavar="N", type=whole_number(1, MAX_TURNS), help="default: 1000")
    for key, bounds in LIMIT_RANGES.items():
        group.add_argument(f"--{key.replace('_', '-')}", metavar="N", type=whole_number(*bounds))


def quick_config(arguments: argparse.Namespace, name: str) -> Config:
    """With no bots yet. `table_size` is always set."""
    config = Config(
        name=name, results=getattr(arguments, "results", None) or _unused_folder(name), sources=[]
    )
    if arguments.config:
        given = load_config(arguments.config)
        config.rules, config.limits, config.sandbox = given.rules, given.limits, given.sandbox
        config.table_size = given.table_size
    config.table_size = arguments.seats or config.table_size or DEFAULT_TABLE_SIZE
    config.sandbox = arguments.sandbox or config.sandbox
    config.seed = printable(getattr(arguments, "seed", None) or "") or None
    config.rules, config.limits = _overridden(config.rules, arguments), _overridden(config.limits, arguments)
    if config.table_size == 2 and config.rules.decks > 2:
        raise BadInput("two players always use two decks. Leave out --decks, or seat three or more.")
    return config


def with_samples(sources: Sequence[Source], count: int) -> list[Source]:
    """`sources`, then samples up to `count`, all with names of their own."""
    taken = {name_key(source.name) for source in sources}
    fillers = itertools.chain((name for name in _FILLERS if name not in taken), itertools.cycle(_FILLERS))
    filled = [*sources, *map(from_sample, itertools.islice(fillers, max(0, count - len(sources))))]
    return with_distinct_names(filled)


def with_distinct_names(sources: Sequence[Source]) -> list[Source]:
    taken: set[str] = set()
    renamed = []
    for source in sources:
        names = itertools.chain(
            [source.name], (f"{source.name[: MAX_NAME - 4]}-{n}" for n in itertools.count(2))
        )
        name = next(name for name in names if name_key(name) not in taken)
        taken.add(name_key(name))
        renamed.append(msgspec.structs.replace(source, name=name))
    return renamed


def _overridden(settings: S, arguments: argparse.Namespace) -> S:
    given = {key: getattr(arguments, key, None) for key in settings.__struct_fields__}
    return msgspec.structs.replace(
        settings, **{key: value for key, value in given.items() if value is not None}
    )


def _unused_folder(name: str) -> Path:
    return next(path for n in itertools.count(1) if not os.path.lexists(path := Path(f"{name}-{n}.results")))
