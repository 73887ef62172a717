"""Run a trained multilayer perceptron with numpy alone. Exported bots carry this file."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _sigmoid(values: Array) -> Array:
    return np.asarray((1 + np.tanh(values / 2)) / 2)


def _softmax(values: Array) -> Array:
    powers = np.exp(values - values.max())
    return np.asarray(powers / powers.sum())


# By PyTorch's names, in lower case and without underscores.
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
    "leakyrelu": lambda values: np.maximum(values, values / 100),
    "elu": lambda values: np.maximum(values, np.expm1(np.minimum(values, 0))),
    "silu": lambda values: values * _sigmoid(values),
    "sigmoid": _sigmoid,
    "softmax": _softmax,
    **dict.fromkeys(("identity", "flatten", "dropout"), np.asarray),
}


class Network:
    """A `Network` is a chain of layers, each an activation's name or a pair of weights and biases.

    `inputs` are the keys of an observation that it reads.
    """

    def __init__(self, inputs: list[str], layers: list[str | tuple[Array, Array]]) -> None:
        self.inputs = inputs
        self.layers = layers
        # Whether the scores are values to maximise, as DQN's are, rather than odds to sample from.
        self.greedy = False

    def __call__(self, observation: dict[str, Array] | Array) -> Array:
        """Return a score for each action."""
        if isinstance(observation, dict):
            observation = np.concatenate([observation[key] for key in self.inputs])
        values = np.ravel(observation)
        for layer in self.layers:
            values = ACTIVATIONS[layer](values) if isinstance(layer, str) else layer[0] @ values + layer[1]
        return values

    def predict(
        self,
        observation: dict[str, Array] | Array,
        state: None = None,
        episode_start: None = None,
        deterministic: bool = False,
        action_masks: Array | None = None,
    ) -> tuple[np.intp, None]:
        """Choose an action as Stable-Baselines3 does, for a policy that called the original model."""
        scores = self(observation)
        if not (deterministic or self.greedy):
            # The highest of these is a sample from the softmax of the scores.
            scores = scores + np.random.gumbel(size=scores.shape)
        if action_masks is not None:
            scores = np.where(np.ravel(action_masks), scores, -np.inf)
        return scores.argmax(), None
