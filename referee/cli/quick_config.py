"""Make a config from flags, for the commands that need no config file."""

import argparse
import itertools
import os
from pathlib import Path

from referee.cli.console import note_round
from referee.config import settings
from referee.config.file import load_paid_bots, load_settings
from referee.config.model import DEFAULT_TABLE_SIZE, Config
from referee.entries.source import Source, from_argument
from referee.errors import BadInput
from referee.protocol.limits import SANDBOX_MODES, Limits
from referee.text import name_key, printable

BOT_HELP = 'a file, a folder, an archive or sample:NAME, with any arguments ("v1 call=0.9"), or a command'
_LIMIT_HELP = {
    "startup_ms": "the milliseconds that a bot has to start",
    "move_ms": "the milliseconds that a bot has for each decision",
    "bank_ms": "the milliseconds that a bot may add to its slow decisions in one game",
    "memory_mb": "the MiB of memory that a bot may use",
}


def add_table_arguments(parser: argparse.ArgumentParser, with_seed: bool = True, same_if: str = "") -> None:
    """Add the flags for a table's rules and limits. `same_if` says what else the deals depend on."""
    add = parser.add_argument_group("the table").add_argument
    add("--config", help="start from the rules, limits and table size of this config, or of this server")
    add(
        "--round",
        metavar="NAME",
        help="take them from this round of the config (default: the first that has not finished)",
    )
    add("--seats", metavar="N", type=int, help="how many play at a table (default: 4)")
    if with_seed:
        add("--seed", help=f"any text, to get the same deals again{same_if} (default: random)")
    add("--sandbox", choices=SANDBOX_MODES, help="whether bots run in the sandbox (default: auto)")
    add(
        "--packages",
        metavar="WHICH",
        help="the packages allowed: any, none, or names with commas (default: any)",
    )
    add("--play-on", action="store_const", const=True, help="play on after the first win, for every place")
    add("--decks", metavar="N", type=int, help="how many decks are dealt (default: 1)")
    add(
        "--hidden-cards",
        dest="honest_count",
        action="store_const",
        const=False,
        help="let a player put down more cards than it announces",
    )
    add("--notice", metavar="CHANCE", type=float, help="the chance of seeing a hidden card (default: 0.25)")
    add("--max-turns", metavar="N", type=int, help="stop a game after this many turns (default: 1000)")
    for key, text in _LIMIT_HELP.items():
        add(_flag_of(key), metavar="N", type=int, help=f"{text} (default: {getattr(Limits(), key)})")


def table_flags(arguments: argparse.Namespace) -> list[str]:
    """Return the flags of `add_table_arguments` that were given, apart from the seed."""
    keys = ("config", "round", "seats", "sandbox", "packages", "decks", "notice", "max_turns", *_LIMIT_HELP)
    flags = [f"{_flag_of(key)}={value}" for key in keys if (value := getattr(arguments, key)) is not None]
    if arguments.play_on:
        flags.append("--play-on")
    if arguments.honest_count is False:
        flags.append("--hidden-cards")
    return flags


def quick_config(arguments: argparse.Namespace, name: str) -> Config:
    """Return a config that has no bots yet. Its `table_size` is always set."""
    results = getattr(arguments, "results", None) or _unused_folder(name)
    seed = printable(getattr(arguments, "seed", None) or "") or None
    config = Config(name=name, results=results, sources=[], seed=seed, packages=None)
    if arguments.round is not None and not arguments.config:
        raise BadInput("--round names a round of a config. Give --config too.")
    if _is_address(arguments.config):
        config = _with_settings_of_server(config, arguments.config, arguments.round)
    elif arguments.config:
        given = load_settings(Path(arguments.config), arguments.round)
        note_round(given.round)
        config.rules, config.limits, config.sandbox = given.rules, given.limits, given.sandbox
        config.table_size, config.packages = given.table_size, given.packages
        config.providers, config.prompts = given.providers, given.prompts
    spelt = {"table_size": arguments.seats, "packages": _package_names(arguments.packages)}
    flags = settings.Arguments(vars(arguments) | spelt, _flag_of)
    config = settings.with_table_settings(config, flags, flags, flags)
    config.table_size = config.table_size or DEFAULT_TABLE_SIZE
    settings.check_decks(config.rules, config.table_size)
    return config


def named_bot(argument: str, config: str | None) -> Source:
    """Return the bot that a command line names, which may be a model or an agent of the config."""
    if config and not _is_address(config):
        for source in load_paid_bots(Path(config)):
            if name_key(source.name) == name_key(argument):
                return source
    return from_argument(argument)


def _is_address(config: str | None) -> bool:
    return (config or "").lower().startswith(("http://", "https://"))


def _with_settings_of_server(config: Config, url: str, round: str | None) -> Config:
    # Imported only now, since it is slow.
    from referee.server.client import table_settings

    served = table_settings(url)
    if round is not None and round != served.round:
        raise BadInput("a server gives only the rules of its current round. Leave out --round.")
    note_round(served.round and printable(served.round))
    # This follows from the number of seats, which a flag may change.
    served.rules.pop("draw_pile", None)
    # A server has no say in anything else, least of all in whether this machine uses its sandbox.
    table, rules, limits = (
        settings.Arguments(values, lambda key: f"the server's {key}")
        for values in ({"table_size": served.table_size}, served.rules, served.limits)
    )
    return settings.with_table_settings(config, table, rules, limits)


def allowed_packages(which: str) -> list[str] | None:
    return settings.allowed_packages(settings.Arguments({"packages": _package_names(which)}))


def _package_names(which: str | None) -> str | list[str] | None:
    if not which:
        return None
    names = which.replace(",", " ").split()
    return names[0] if names in (["any"], ["none"]) else names


def _flag_of(key: str) -> str:
    return "--seats" if key == "table_size" else f"--{key.replace('_', '-')}"


def _unused_folder(name: str) -> Path:
    return next(path for n in itertools.count(1) if not os.path.lexists(path := Path(f"{name}-{n}.results")))
