"""A config made from flags, for the commands that need no config file."""

import argparse
import itertools
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from referee.bounds import bounds
from referee.cli.arguments import number, whole_number
from referee.config.file import load_settings
from referee.config.model import DEFAULT_TABLE_SIZE, Config
from referee.errors import BadInput
from referee.protocol.limits import SANDBOX_MODES, Limits
from referee.rules.variants import MAX_SEATS, MIN_SEATS, Rules
from referee.text import printable

BOT_HELP = 'a file, a folder, an archive or sample:NAME, with any arguments ("v1 call=0.9"), or a command'
S = TypeVar("S", bound=msgspec.Struct)


def add_table_arguments(parser: argparse.ArgumentParser, with_seed: bool = True, same_if: str = "") -> None:
    """`same_if` says what, besides the seed, the deals depend on."""
    group = parser.add_argument_group("the table")
    group.add_argument(
        "--config", type=Path, help="start from this tournament's rules, limits and table size"
    )
    group.add_argument("--seats", metavar="N", type=whole_number(MIN_SEATS, MAX_SEATS), help="default: 4")
    if with_seed:
        group.add_argument("--seed", help=f"any text, to get the same deals again{same_if} (default: random)")
    group.add_argument("--sandbox", choices=SANDBOX_MODES, help="default: auto")
    group.add_argument("--packages", metavar="WHICH", help="any, none, or names with commas (default: any)")
    group.add_argument("--play-on", action="store_const", const=True, help="play on for every place")
    group.add_argument("--decks", metavar="N", type=whole_number(*bounds(Rules, "decks")), help="default: 1")
    group.add_argument(
        "--hidden-cards", dest="honest_count", action="store_const", const=False, help="honest_count = false"
    )
    group.add_argument(
        "--notice", metavar="CHANCE", type=number(*bounds(Rules, "notice")), help="of seeing a hidden card"
    )
    group.add_argument(
        "--max-turns", metavar="N", type=whole_number(*bounds(Rules, "max_turns")), help="default: 1000"
    )
    for key in Limits.__struct_fields__:
        group.add_argument(f"--{key.replace('_', '-')}", metavar="N", type=whole_number(*bounds(Limits, key)))


def table_flags(arguments: argparse.Namespace) -> list[str]:
    """Those of `add_table_arguments` that were given, but for the seed."""
    keys = (
        "config",
        "seats",
        "sandbox",
        "packages",
        "decks",
        "notice",
        "max_turns",
        *Limits.__struct_fields__,
    )
    given = {key.replace("_", "-"): getattr(arguments, key) for key in keys}
    flags = [f"--{key}={value}" for key, value in given.items() if value is not None]
    return (
        flags
        + ["--play-on"] * bool(arguments.play_on)
        + ["--hidden-cards"] * (arguments.honest_count is False)
    )


def quick_config(arguments: argparse.Namespace, name: str) -> Config:
    """With no bots yet. `table_size` is always set."""
    config = Config(
        name=name,
        results=getattr(arguments, "results", None) or _unused_folder(name),
        sources=[],
        packages=None,
    )
    if arguments.config:
        given = load_settings(arguments.config)
        config.rules, config.limits, config.sandbox = given.rules, given.limits, given.sandbox
        config.table_size, config.packages = given.table_size, given.packages
    config.table_size = arguments.seats or config.table_size or DEFAULT_TABLE_SIZE
    config.sandbox = arguments.sandbox or config.sandbox
    if arguments.packages:
        config.packages = allowed_packages(arguments.packages)
    config.seed = printable(getattr(arguments, "seed", None) or "") or None
    config.rules, config.limits = _overridden(config.rules, arguments), _overridden(config.limits, arguments)
    if config.table_size == 2 and config.rules.decks > 2:
        raise BadInput("two players always use two decks. Leave out --decks, or seat three or more.")
    return config


def allowed_packages(which: str) -> list[str] | None:
    names = which.replace(",", " ").split()
    return None if names == ["any"] else [] if names == ["none"] else names


def _overridden(settings: S, arguments: argparse.Namespace) -> S:
    given = {key: getattr(arguments, key, None) for key in settings.__struct_fields__}
    return msgspec.structs.replace(
        settings, **{key: value for key, value in given.items() if value is not None}
    )


def _unused_folder(name: str) -> Path:
    return next(path for n in itertools.count(1) if not os.path.lexists(path := Path(f"{name}-{n}.results")))
