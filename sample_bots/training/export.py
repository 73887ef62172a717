"""Writes a trained policy as the weight files that the champion reads."""

import importlib
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

    from sample_bots.training.networks import Centred, Head, Policy

CHAMPION = Path(__file__).parent.parent / "champion"
DIGITS = 3


def champion_modules(*names: str) -> list[ModuleType]:
    """A bot's modules import each other by bare names, which must not stay behind in this process."""
    sys.path.insert(0, str(CHAMPION))
    try:
        return [importlib.import_module(name) for name in names]
    finally:
        sys.path.remove(str(CHAMPION))
        for file in CHAMPION.glob("*.py"):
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
    return list(asked.describe(0)), list(play), list(asked.describe_call(mind.claim, False, False))


def numbers(tensor: "Tensor") -> Any:
    return tensor.detach().double().round(decimals=DIGITS).tolist()


def named_layer(layer: "Centred", names: Sequence[str]) -> tuple[dict[str, list[float]], list[float]]:
    weights, biases = layer.plain()
    # Features are not centred, so the biases make up for what rounding takes from the weights.
    biases = biases + (weights - weights.round(decimals=DIGITS)) @ layer.centre
    return dict(zip(names, numbers(weights.T), strict=True)), numbers(biases)


def head(network: "Head", names: Sequence[str]) -> dict[str, Any]:
    choice, first_biases = named_layer(network.choice, names)
    return {
        "summary": numbers(network.summary.weight.T),
        "choice": choice,
        "first_biases": first_biases,
        "second_layer": numbers(network.second.weight.T),
        "second_biases": numbers(network.second.bias),
        "output": numbers(network.output.weight[0]),
        "output_bias": numbers(network.output.bias[0]),
    }


def export(policy: "Policy", folder: Path) -> None:
    situation, play, call = feature_names()
    features, biases = named_layer(policy.situation, situation)
    parts = {
        "situation": {"features": features, "biases": biases},
        "play": head(policy.play, play),
        "call": head(policy.call, call),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, weights in parts.items():
        # One line for each list of numbers.
        text = re.sub(r"\[[^\[\]]*\]", lambda row: "".join(row[0].split()), json.dumps(weights, indent=2))
        (folder / f"{name}.json").write_text(text + "\n")
