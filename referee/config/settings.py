"""Check settings and put them in force, whether they come from a file, from flags or from Python."""

import numbers
import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn, Protocol, TypeVar, cast

import msgspec

from referee.bounds import bounds
from referee.config.model import Config
from referee.errors import BadInput
from referee.protocol.limits import SANDBOX_MODES
from referee.rules.variants import MAX_SEATS, MIN_SEATS, Rules

S = TypeVar("S", bound=msgspec.Struct)
T = TypeVar("T")

# `draw_pile` is no setting, since it follows from the number of seats.
RULE_KEYS = ("max_turns", "play_on", "decks", "honest_count", "notice")


class Given(Protocol):
    """A `Given` holds the values that a user gave, and can say where a wrong one stands."""

    @property
    def values(self) -> Mapping[str, Any]: ...

    def refuse(self, key: str, expected: str) -> NoReturn: ...


class Arguments:
    """`Arguments` are values from flags or from a Python call. `spell` gives the user's name for a key."""

    def __init__(self, values: Mapping[str, Any], spell: Callable[[str], str] = str) -> None:
        self.values = {key: value for key, value in values.items() if value is not None}
        self._spell = spell

    def refuse(self, key: str, expected: str) -> NoReturn:
        raise BadInput(f"{self._spell(key)} is {reprlib.repr(self.values.get(key))}. Make it {expected}.")


def with_table_settings(config: Config, table: Given, rules: Given, limits: Given) -> Config:
    """Return the config with the given settings in place of its own."""
    return msgspec.structs.replace(
        config,
        table_size=whole(table, "table_size", MIN_SEATS, MAX_SEATS) or config.table_size,
        sandbox=choice(table, "sandbox", SANDBOX_MODES) or config.sandbox,
        show_names=flag(table, "show_names", config.show_names),
        packages=allowed_packages(table) if "packages" in table.values else config.packages,
        rules=overridden(config.rules, rules),
        limits=overridden(config.limits, limits),
    )


def check_decks(rules: Rules, seats: int, where: str = "") -> None:
    if seats == 2 and rules.decks > 2:
        raise BadInput(
            f"{where}two players always use two decks. Leave out the setting 'decks', or seat three or more."
        )


def overridden(defaults: S, given: Given) -> S:
    """Return `defaults` with each given number or flag, checked against the range in the struct."""
    changes: dict[str, object] = {}
    for key in defaults.__struct_fields__:
        if key not in given.values:
            continue
        default = getattr(defaults, key)
        if isinstance(default, bool):
            changes[key] = flag(given, key, default)
        elif isinstance(default, int):
            changes[key] = whole(given, key, *bounds(type(defaults), key))
        elif isinstance(default, float):
            changes[key] = number(given, key, *bounds(type(defaults), key))
    return msgspec.structs.replace(defaults, **changes)


def allowed_packages(given: Given) -> list[str] | None:
    """Return the names of the packages that bots may have, or None if they may have any."""
    value = given.values["packages"]
    if isinstance(value, list | tuple | set) and all(isinstance(name, str) for name in value):
        return list(value)
    if value not in ("any", "none"):
        given.refuse("packages", '"none", "any", or a list of names, such as ["numpy"]')
    return None if value == "any" else []


def whole(given: Given, key: str, low: int, high: int) -> int | None:
    if (value := given.values.get(key)) is None:
        return None
    if isinstance(value, bool) or not (isinstance(value, numbers.Integral) and low <= int(value) <= high):
        given.refuse(key, f"a whole number from {low} to {high}")
    return int(value)


def number(given: Given, key: str, low: float, high: float) -> float | None:
    if (value := given.values.get(key)) is None:
        return None
    # The range comes first, because a huge whole number has no float.
    if isinstance(value, bool) or not (isinstance(value, numbers.Real) and not value < low and value <= high):
        given.refuse(key, f"a number from {low} to {high}")
    return float(value)


def flag(given: Given, key: str, default: bool = False) -> bool:
    value = given.values.get(key, default)
    if value not in (True, False):
        given.refuse(key, "true or false")
    return bool(value)


def choice(given: Given, key: str, choices: Collection[T]) -> T | None:
    if (value := given.values.get(key)) is None:
        return None
    if value not in list(choices):
        given.refuse(key, "one of " + ", ".join(f'"{each}"' for each in choices if each is not None))
    return cast(T, value)
