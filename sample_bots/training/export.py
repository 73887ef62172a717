"""Turns a policy into the champion's weights, and back."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sample_bots.training.networks import Centred, Head, Policy
from sample_bots.training.weights import Weights, as_array, feature_names

DIGITS = 3


def numbers(tensor: Tensor) -> Any:
    return tensor.detach().double().round(decimals=DIGITS).tolist()


def named_layer(layer: Centred, names: Sequence[str]) -> tuple[dict[str, list[float]], list[float]]:
    weights, biases = layer.plain()
    # Features are not centred, so the biases make up for what rounding takes from the weights.
    biases = biases + (weights - weights.round(decimals=DIGITS)) @ layer.centre
    return dict(zip(names, numbers(weights.T), strict=True)), numbers(biases)


def head(network: Head, names: Sequence[str]) -> dict[str, Any]:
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


def export(policy: Policy) -> Weights:
    situation, play, call = feature_names()
    features, biases = named_layer(policy.situation, situation)
    return {
        "situation": {"features": features, "biases": biases},
        "play": head(policy.play, play),
        "call": head(policy.call, call),
    }


@torch.no_grad()
def restore(policy: Policy, weights: Weights) -> Policy:
    """Fills a new `policy`. Its guesses at lies and wins are not among the weights, and start afresh."""
    places = [policy.situation.weight.T, policy.situation.bias]
    for part in policy.play, policy.call:
        places += [part.summary.weight.T, part.choice.weight.T, part.choice.bias]
        places += [part.second.weight.T, part.second.bias, part.output.weight[0], part.output.bias[0]]
    for place, layer in zip(
        places, (layer for part in weights.values() for layer in part.values()), strict=True
    ):
        place.copy_(torch.from_numpy(as_array(layer)))
    return policy
