"""The champion's weights as files: named JSON for the Python bot, and the same numbers for the C++ one."""

import importlib
import json
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

CHAMPION_FOLDER = Path(__file__).parent.parent / "champion"
PARTS = "situation", "play", "call"

# By part, then by layer, in the order of `Network` in network.hpp.
Weights = dict[str, dict[str, Any]]


def champion_modules(*names: str) -> list[ModuleType]:
    """A bot's modules import each other by bare names, which must not stay behind in this process."""
    sys.path.insert(0, str(CHAMPION_FOLDER))
    try:
        return [importlib.import_module(name) for name in names]
    finally:
        sys.path.remove(str(CHAMPION_FOLDER))
        for file in CHAMPION_FOLDER.glob("*.py"):
            sys.modules.pop(file.stem, None)


def feature_names() -> tuple[list[str], list[str], list[str]]:
    """The names of the situation's, a play's and a call's features, in the simulator's order."""
    features, habits, memory, options = champion_modules("features", "habits", "memory", "options")
    rules = {"decks": 1, "play_on": False, "honest_count": True, "notice": 0, "draw_pile": False}
    hand = [rank + "S" for rank in "A23456789TJQK"]
    start = {"seat": 0, "first": 0, "players": "abcd", "hand": hand, "hand_sizes": [13] * 4, "rules": rules}
    mind = memory.Memory(start, [habits.Habits() for _ in start["players"]])
    play = features.Features(mind).describe_play(options.list_options(mind.hand, mind.table)[0])
    mind.watch([{"type": "played", "player": 1, "rank": "2", "count": 1}], mind.hand)
    asked = features.Features(mind)
    return list(asked.describe(0)), list(play), list(asked.describe_call(mind.claim, False))


def read(folder: Path) -> Weights:
    """From a bot's or a run's folder, fitted to today's features: a new one has no weight yet."""
    weights = {part: json.loads((folder / "weights" / f"{part}.json").read_bytes()) for part in PARTS}
    for part, layer, names in zip(PARTS, ["features", "choice", "choice"], feature_names(), strict=True):
        rows = weights[part][layer]
        nothing = [0.0] * len(next(iter(rows.values())))
        weights[part][layer] = {name: rows.get(name, nothing) for name in names}
    return weights


def as_array(layer: Any) -> np.ndarray:
    return np.array(list(layer.values()) if isinstance(layer, dict) else layer)


def rows_in_thousandths(weights: Weights) -> list[np.ndarray]:
    layers = [as_array(layer) for part in weights.values() for layer in part.values()]
    return [row for layer in layers for row in np.atleast_2d(layer * 1000).round().astype("i4")]


def in_thousandths(weights: Weights) -> np.ndarray:
    """A `Network`, as the simulator takes it."""
    return np.concatenate(rows_in_thousandths(weights))


def write(weights: Weights, folder: Path) -> None:
    """Makes weights/ and weights.inc."""
    (folder / "weights").mkdir(parents=True, exist_ok=True)
    for name, part in weights.items():
        # One line for each list of numbers.
        text = re.sub(r"\[[^\[\]]*\]", lambda row: "".join(row[0].split()), json.dumps(part, indent=2))
        (folder / "weights" / f"{name}.json").write_text(text + "\n")
    rows = "".join(",".join(map(str, row)) + ",\n" for row in rows_in_thousandths(weights))
    (folder / "weights.inc").write_text(
        f"// Written by the trainer: the champion's weights, in thousandths.\n{rows}"
    )
