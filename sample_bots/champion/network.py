"""A small neural network that turns named features into one score for each choice.

One layer sums up the situation. A head for plays, and another for calls, weighs each choice against that.
"""

import json
import struct
from collections.abc import Iterable, Sequence
from operator import itemgetter, mul
from pathlib import Path
from typing import Any

WEIGHTS = Path(__file__).parent / "weights"
# Weights and inputs count in thousandths, which leaves room for sums of up to 2,147.
STEPS = 1000
UNIT = 1 / STEPS**2
LIFT = 2**31


def rectified(values: list[float]) -> list[float]:
    return [value if value > 0 else 0.0 for value in values]


class Layer:
    """Weighted sums, many at a time.

    Python has no arrays to multiply, but it has integers of any length. So the weights of one input, as
    whole thousandths, are packed side by side in one integer, 32 bits for each unit. One multiplication
    then serves every unit, which is many times faster than a loop.
    """

    def __init__(self, weights_by_input: Iterable[Sequence[float]]) -> None:
        rows = list(weights_by_input)
        self.lanes = struct.Struct(f"<{len(rows[0])}I")
        # Added to each lane, so that a negative sum does not borrow from its neighbour.
        self.lift = self._pack([0] * len(rows[0]))
        self.rows = [self._pack([round(weight * STEPS) for weight in row]) - self.lift for row in rows]

    def added_to(self, biases: list[float], inputs: Sequence[float]) -> list[float]:
        """Each unit's weighted sum of `inputs`, plus its bias."""
        total = self.lift
        for value, row in zip(inputs, self.rows, strict=True):
            if value:
                total += int(value * STEPS + (0.5 if value > 0 else -0.5)) * row
        sums = self.lanes.unpack_from(total.to_bytes(self.lanes.size + 8, "little", signed=True))
        return [bias + (lane - LIFT) * UNIT for bias, lane in zip(biases, sums, strict=True)]

    def _pack(self, numbers: list[int]) -> int:
        return int.from_bytes(self.lanes.pack(*[number + LIFT for number in numbers]), "little")


class NamedLayer:
    """A layer with weights by the name of the feature."""

    def __init__(self, weights: dict[str, list[float]]) -> None:
        self.inputs = itemgetter(*weights)
        self.layer = Layer(weights.values())

    def added_to(self, biases: list[float], features: dict[str, float]) -> list[float]:
        return self.layer.added_to(biases, self.inputs(features))


class Head:
    def __init__(self, weights: dict[str, Any]) -> None:
        self.summary_layer = Layer(weights["summary"])
        self.choice_layer = NamedLayer(weights["choice"])
        self.first_biases: list[float] = weights["first_biases"]
        self.second_layer = Layer(weights["second_layer"])
        self.second_biases: list[float] = weights["second_biases"]
        self.output: list[float] = weights["output"]
        self.output_bias: float = weights["output_bias"]

    def scores(self, summary: list[float], choices: list[dict[str, float]]) -> list[float]:
        shared = self.summary_layer.added_to(self.first_biases, summary)
        scores = []
        for choice in choices:
            first = rectified(self.choice_layer.added_to(shared, choice))
            second = rectified(self.second_layer.added_to(self.second_biases, first))
            scores.append(self.output_bias + sum(map(mul, self.output, second)))
        return scores


class Network:
    def __init__(self) -> None:
        situation, play, call = (
            json.loads((WEIGHTS / f"{part}.json").read_bytes()) for part in ("situation", "play", "call")
        )
        self.situation_layer = NamedLayer(situation["features"])
        self.biases: list[float] = situation["biases"]
        self.play = Head(play)
        self.call = Head(call)

    def sum_up(self, situation: dict[str, float]) -> list[float]:
        return rectified(self.situation_layer.added_to(self.biases, situation))
