"""A small neural network that turns the named features of a choice into one score."""

import json
from collections.abc import Iterable, Sequence
from math import dist, hypot
from operator import itemgetter, mul
from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"


def rectified(values: list[float]) -> list[float]:
    return [value if value > 0 else 0.0 for value in values]


class Layer:
    def __init__(self, weights_by_unit: Iterable[Sequence[float]]) -> None:
        self.units = [(tuple(weights), hypot(*weights) ** 2) for weights in weights_by_unit]

    def added_to(self, biases: list[float], inputs: Sequence[float]) -> list[float]:
        """Each unit's weighted sum of `inputs`, plus its bias.

        Python 3.11 has no dot product in C, but it has a distance, and 2ab = a² + b² - (a - b)².
        That is several times faster than multiplying in a loop.
        """
        point = tuple(map(float, inputs))
        square = hypot(*point) ** 2
        return [
            bias + (weights_square + square - dist(weights, point) ** 2) / 2
            for bias, (weights, weights_square) in zip(biases, self.units, strict=True)
        ]


class Network:
    """Two hidden layers of rectified linear units. The first has weights by the name of the feature."""

    def __init__(self, name: str) -> None:
        weights = json.loads((WEIGHTS / f"{name}.json").read_bytes())
        self.situation_inputs = itemgetter(*weights["situation"])
        self.situation_layer = Layer(zip(*weights["situation"].values(), strict=True))
        self.choice_inputs = itemgetter(*weights["choice"])
        self.choice_layer = Layer(zip(*weights["choice"].values(), strict=True))
        self.first_biases: list[float] = weights["first_biases"]
        self.second_layer = Layer(weights["second_layer"])
        self.second_biases: list[float] = weights["second_biases"]
        self.output: list[float] = weights["output"]
        self.output_bias: float = weights["output_bias"]

    def scores(self, situation: dict[str, float], choices: list[dict[str, float]]) -> list[float]:
        shared = self.situation_layer.added_to(self.first_biases, self.situation_inputs(situation))
        scores = []
        for choice in choices:
            first = rectified(self.choice_layer.added_to(shared, self.choice_inputs(choice)))
            second = rectified(self.second_layer.added_to(self.second_biases, first))
            scores.append(self.output_bias + sum(map(mul, self.output, second)))
        return scores
