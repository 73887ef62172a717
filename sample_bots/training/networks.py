"""The champion's network as PyTorch trains it, and the critic that helps to train it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from sample_bots.training.simulator import Widths


class Centred(nn.Linear):
    """A first layer. Inputs that are centred, and of like spread, are much quicker to learn from."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__(inputs, units)
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))

    @torch.no_grad()
    def calibrate(self, rows: Tensor, trained: bool = False) -> None:
        """A layer that is `trained` goes on giving the same outputs."""
        weights, biases = self.plain()
        self.centre, self.spread = rows.mean(0), rows.std(0).clamp(min=0.25)
        if trained:
            self.weight.copy_(weights * self.spread)
            self.bias.copy_(biases + weights @ self.centre)

    def plain(self) -> tuple[Tensor, Tensor]:
        """The weights and biases that do the same to raw inputs."""
        weights = self.weight / self.spread
        return weights, self.bias - weights @ self.centre

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.linear(rows, *self.plain())


class Head(nn.Module):
    def __init__(self, summary: int, features: int, first: int, second: int, outputs: int) -> None:
        super().__init__()
        self.summary = nn.Linear(summary, first, bias=False)
        self.choice = Centred(features, first)
        self.second = nn.Linear(first, second)
        self.output = nn.Linear(second, outputs)
        nn.init.zeros_(self.output.weight)

    def forward(self, summed_up: Tensor, choices: Tensor) -> Tensor:
        return self.output(relu(self.second(relu(summed_up + self.choice(choices)))))


class Policy(nn.Module):
    """Also guesses at the game's worth and at whether a claim is a lie, which only serves to teach it."""

    def __init__(self, widths: Widths) -> None:
        super().__init__()
        self.situation = Centred(widths.situation, 128)
        self.play = Head(128, widths.play, 64, 32, 1)
        self.call = Head(128, widths.call, 96, 48, 3)
        with torch.no_grad():
            self.call.output.bias[0] = -2.5

    def weigh_plays(self, situations: Tensor, plays: Tensor, counts: Tensor) -> Tensor:
        """The scores of the first `counts` of each row's `plays`. The rest of the row is hopeless."""
        offered = torch.arange(plays.shape[1]) < counts[:, None]
        summed_up = self.play.summary(relu(self.situation(situations))).repeat_interleave(counts, 0)
        scores = self.play(summed_up, plays[offered])
        return torch.full(offered.shape, -1e4).masked_scatter(offered, scores)

    def weigh_calls(self, situations: Tensor, calls: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scores of passing and of calling, the log odds of a lie and those of a win."""
        call, lie, worth = self.call(self.call.summary(relu(self.situation(situations))), calls).unbind(1)
        return torch.stack([torch.zeros_like(call), call], 1), lie, worth


class Critic(nn.Module):
    """The log odds of a win, seeing every hand."""

    def __init__(self, widths: Widths) -> None:
        super().__init__()
        self.situation = Centred(widths.situation, 160)
        self.secret = Centred(widths.secret, 160)
        self.second = nn.Linear(160, 64)
        self.output = nn.Linear(64, 1)

    def forward(self, situations: Tensor, secrets: Tensor) -> Tensor:
        return self.output(relu(self.second(relu(self.situation(situations) + self.secret(secrets)))))[:, 0]
