"""Lets networks play a round in the simulator, and works out how well each of the learner's choices went."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sample_bots.training.networks import Critic, Policy
from sample_bots.training.pool import LEARNING
from sample_bots.training.simulator import Hall

# How far a choice is judged by what followed, rather than by the critic's next estimate.
TRACE = 0.8
# Of the calls and passes made with more than this confidence, which teach little, only some are kept.
CONFIDENT = 0.97
KEPT = 0.25


class Choices(NamedTuple):
    """Plays or calls, a row each. A row stands for `weight` like it."""

    situations: torch.Tensor
    features: torch.Tensor
    options: torch.Tensor
    choice: torch.Tensor
    log_chance: torch.Tensor
    advantage: torch.Tensor
    worth: torch.Tensor
    lie: torch.Tensor
    weight: torch.Tensor


class Positions(NamedTuple):
    situations: torch.Tensor
    secrets: torch.Tensor
    worth: torch.Tensor


Experience = tuple[Choices, Choices, Positions]


def pick(scores: Tensor) -> tuple[np.ndarray, np.ndarray]:
    log_chances = scores.log_softmax(1)
    choices = (log_chances - torch.empty_like(scores).exponential_().log()).argmax(1)
    return choices.numpy(), log_chances.gather(1, choices[:, None])[:, 0].numpy()


@torch.no_grad()
def play_round(hall: Hall, policies: Sequence[Policy]) -> tuple[np.ndarray, Tensor]:
    """Returns the log chance of each choice, and the options of the learner's plays."""
    log_chances = np.zeros(hall.decisions.shape, "f4")
    offered = []
    for step in hall.round():
        decisions = hall.decisions[step]
        for number, policy in enumerate(policies):
            own = decisions["network"] == number
            for playing in True, False:
                [rows] = np.nonzero(own & ((decisions["options"] > 0) == playing))
                if not len(rows):
                    continue
                situations = torch.from_numpy(hall.situations[step, rows])
                if playing:
                    plays = torch.from_numpy(hall.plays[rows])
                    counts = torch.from_numpy(decisions["options"][rows])
                    scores = policy.weigh_plays(situations, plays, counts)
                    if number == LEARNING:
                        offered.append(plays)
                else:
                    scores, _, _ = policy.weigh_calls(situations, torch.from_numpy(hall.calls[step, rows]))
                decisions["choice"][rows], log_chances[step, rows] = pick(scores)
    return log_chances.ravel(), torch.cat(offered)


def advantages(hall: Hall, values: np.ndarray, discount: float) -> np.ndarray:
    """Generalised advantage estimation, along each seat's chain of decisions."""
    found = np.zeros_like(values)
    for step in reversed(range(hall.steps)):
        decisions, rows = hall.decisions[step], slice(step * hall.tables, (step + 1) * hall.tables)
        later = decisions["next"]
        followed = discount * (values[later] + TRACE * found[later])
        found[rows] = np.where(
            later >= 0, followed, np.where(decisions["ended"], decisions["worth"], values[rows])
        )
        found[rows] -= values[rows]
    return found


@torch.no_grad()
def collect(hall: Hall, policies: Sequence[Policy], critic: Critic, discount: float) -> Experience:
    """The learner's plays and calls in one round, and a sample of its positions."""
    log_chances, offered = play_round(hall, policies)
    decisions = hall.decisions.ravel()
    situations, secrets, calls = (
        torch.from_numpy(rows).flatten(0, 1) for rows in (hall.situations, hall.secrets, hall.calls)
    )
    steps = zip(situations.split(2048), secrets.split(2048), strict=True)
    values = torch.cat([critic(*step) for step in steps]).sigmoid().numpy()
    advantage = advantages(hall, values, discount)
    worth = (values + advantage).clip(0, 1)

    own, playing = decisions["network"] == LEARNING, decisions["options"] > 0
    # A chain's last decision in the round has no outcome yet.
    judged = own & ((decisions["next"] >= 0) | (decisions["ended"] > 0))
    confident = ~playing & (log_chances > np.log(CONFIDENT))
    sampled = torch.rand(len(decisions)).numpy() < KEPT
    weight = np.where(confident, 1 / KEPT, 1).astype("f4")

    def choices(rows: np.ndarray, features: Tensor) -> Choices:
        columns = (
            decisions["options"],
            decisions["choice"],
            log_chances,
            advantage,
            worth,
            decisions["lie"],
            weight,
        )
        return Choices(situations[rows], features, *(torch.from_numpy(column[rows]) for column in columns))

    [call_rows] = np.nonzero(judged & ~playing & (sampled | ~confident))
    [play_rows] = np.nonzero(judged & playing)
    [positions] = np.nonzero(judged & (torch.rand(len(decisions)).numpy() < 0.4))
    return (
        choices(play_rows, offered[judged[own & playing].nonzero()[0]]),
        choices(call_rows, calls[call_rows]),
        Positions(situations[positions], secrets[positions], torch.from_numpy(worth[positions])),
    )
