"""Proximal policy optimisation over a round's experience, in small batches."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sample_bots.training.experience import Choices, Experience, Positions
from sample_bots.training.networks import Critic, Policy

Rows = TypeVar("Rows", Choices, Positions)

BATCHES = 8
CLIP = 0.2
# Brings advantages to a spread of about 1.
ADVANTAGE_SCALE = 8
VARIETY = 0.3
# The weight of the policy's guesses at lies and wins.
SIDE_LESSONS = 0.3


class Optimiser:
    """Muon for the hidden layers and Adam for the rest. PyTorch's Muon needs bfloat16, slow on most CPUs."""

    MOMENTUM = 0.9

    def __init__(self, network: nn.Module) -> None:
        self.parameters = list(network.parameters())
        self.momenta = {p: torch.zeros_like(p) for p in self.parameters if p.dim() == 2 and len(p) > 8}
        self.adam = torch.optim.Adam([p for p in self.parameters if p not in self.momenta], betas=(0.9, 0.99))

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            if parameter in self.momenta:
                direction = self.momenta[parameter].lerp_(gradient, 1 - self.MOMENTUM)
                parameter.mul_(1 - rate * 0.02)
                parameter.sub_(orthogonal(direction), alpha=rate * 0.2 * max(parameter.shape) ** 0.5)
            else:
                parameter.grad = gradient
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()


def orthogonal(matrix: Tensor) -> Tensor:
    """Roughly the nearest orthogonal matrix, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def batches(table: Rows) -> Iterator[Rows]:
    for rows in torch.randperm(len(table[0])).tensor_split(BATCHES):
        yield type(table)(*(column.index_select(0, rows) for column in table))


def choice_loss(scores: Tensor, choices: Choices, exploration: float) -> Tensor:
    log_chances = scores.log_softmax(1)
    ratio = (log_chances.gather(1, choices.choice[:, None].long())[:, 0] - choices.log_chance).exp()
    advantage = choices.advantage * ADVANTAGE_SCALE
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(log_chances.exp() * log_chances).sum(1)
    # Entropy cannot bring back a choice that has died out, and that may be right against a new opponent.
    offered = scores > -1e3
    variety = (log_chances * offered).sum(1) / offered.sum(1) * (choices.options > 0)
    return -((gain + exploration * (entropy + VARIETY * variety)) * choices.weight).sum()


def imitation_loss(scores: Tensor, wanted: Tensor) -> Tensor:
    """Random play never wins, so learning starts from a rule of thumb, loosely held."""
    chances = (scores > -1e3) * 0.03 + torch.nn.functional.one_hot(wanted, scores.shape[1])
    return -(chances * scores.log_softmax(1)).sum()


def policy_loss(policy: Policy, plays: Choices, calls: Choices, exploration: float | None) -> Tensor:
    """With no `exploration`, the policy learns to play truthfully and to call likely lies."""
    play_scores = policy.weigh_plays(plays.situations, plays.features, plays.options)
    call_scores, lie, worth = policy.weigh_calls(calls.situations, calls.features)
    lessons = cross_entropy(lie, calls.lie.float(), calls.weight, reduction="sum")
    lessons += cross_entropy(worth, calls.worth, calls.weight, reduction="sum")
    if exploration is None:
        loss = imitation_loss(play_scores, torch.zeros(len(play_scores), dtype=torch.long))
        loss += imitation_loss(call_scores, (calls.features[:, 0] > 0.7).long())
    else:
        loss = choice_loss(play_scores, plays, exploration) + choice_loss(call_scores, calls, exploration)
    return (loss + SIDE_LESSONS * lessons) / (len(plays.weight) + calls.weight.sum())


class Learner:
    def __init__(self, policy: Policy, critic: Critic) -> None:
        self.policy, self.critic = policy, critic
        self.optimisers = Optimiser(policy), Optimiser(critic)

    def learn(
        self,
        experiences: Sequence[Experience],
        rates: tuple[float, float],
        exploration: float | None,
        threads: Executor,
    ) -> None:
        """`experiences` has one item for each of the `threads`. `rates` are for the policy and critic."""
        streams = [zip(*map(batches, experience), strict=True) for experience in experiences]

        def gradients(stream: Iterator[Experience]) -> list[tuple[Tensor, ...]]:
            plays, calls, positions = next(stream)
            losses = (
                policy_loss(self.policy, plays, calls, exploration),
                cross_entropy(self.critic(positions.situations, positions.secrets), positions.worth),
            )
            return [
                torch.autograd.grad(loss, o.parameters)
                for loss, o in zip(losses, self.optimisers, strict=True)
            ]

        def step(optimiser: Optimiser, rate: float, *shares: Sequence[Tensor]) -> None:
            optimiser.step([sum(parts) / len(shares) for parts in zip(*shares, strict=True)], rate)

        for _ in range(BATCHES):
            list(threads.map(step, self.optimisers, rates, *threads.map(gradients, streams)))
