"""Trains the champion's network by playing. training.md has the recipe behind the shipped weights.

Needs a C++ compiler and the `training` extra.
"""

import argparse
import copy
import itertools
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from sample_bots.training import weights
from sample_bots.training.experience import Experience, collect
from sample_bots.training.exploits import known_exploits
from sample_bots.training.export import export, restore
from sample_bots.training.learning import Learner
from sample_bots.training.networks import Critic, Policy
from sample_bots.training.pool import KINDS, Lineup, draw_lineup
from sample_bots.training.simulator import Hall, library

LINEUPS = 20_000
TABLES_PER_JOB = 256
STEPS = 128
IMITATION_ROUNDS = 6
# A new critic's advice would spoil a trained policy, so it first learns alone.
CRITIC_ROUNDS = 30
CRITIC_RATE = 2e-3
ROUNDS_BETWEEN_SAVES = 20


def calibrate(policy: Policy, critic: Critic, experience: Experience, trained: bool) -> None:
    plays, calls, positions = experience
    policy.situation.calibrate(positions.situations, trained)
    policy.play.choice.calibrate(plays.features[:, :2].flatten(0, 1), trained)
    policy.call.choice.calibrate(calls.features, trained)
    critic.situation.calibrate(positions.situations)
    critic.secret.calibrate(positions.secrets)


def describe(results: Sequence[np.ndarray], lineups: Sequence[Lineup]) -> str:
    """How often the learner won at each kind of four-seat table."""
    kinds = np.array([lineup.kind for lineup in lineups])
    shares = []
    for kind in KINDS:
        tables = np.concatenate([each[(kinds == kind) & (each["rules"]["seats"] == 4)] for each in results])
        shares.append(f"{kind} {tables['worth'][:, 0].sum() / max(1, tables['games'].sum()):.1%}")
    return ", ".join(shares)


class Training:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.random = random.Random(arguments.seed)
        torch.manual_seed(self.random.getrandbits(31))
        widths = library().widths
        self.policy, self.past, self.rival = (Policy(widths) for _ in range(3))
        self.critic = Critic(widths)
        exploits = known_exploits()
        self.lineups = [draw_lineup(self.random, exploits) for _ in range(LINEUPS)]
        self.halls = [
            Hall(self.lineups, TABLES_PER_JOB, STEPS, self.random.getrandbits(31))
            for _ in range(arguments.jobs)
        ]
        self.rivals = [restore(Policy(widths), weights.read(run)).state_dict() for run in arguments.rival]
        self.games = 0
        self.has_critic = arguments.resume and (arguments.resume / "checkpoint").is_file()
        if self.has_critic:
            saved = torch.load(arguments.resume / "checkpoint")
            self.policy.load_state_dict(saved["policy"])
            self.critic.load_state_dict(saved["critic"])
            self.history = saved["history"]
        else:
            if arguments.resume:
                for policy in self.policy, self.past, self.rival:
                    restore(policy, weights.read(arguments.resume))
            calibrate(self.policy, self.critic, self.collect(self.halls[0]), trained=bool(arguments.resume))
            self.history = [copy.deepcopy(self.policy.state_dict())]

    def collect(self, hall: Hall) -> Experience:
        return collect(hall, [self.policy, self.past, self.rival], self.critic, self.arguments.discount)

    def run(self, threads: Executor) -> None:
        arguments, learner, start = self.arguments, Learner(self.policy, self.critic), time.monotonic()
        for number in itertools.count(1):
            progress = min(1, (time.monotonic() - start) / (60 * arguments.minutes))
            rate, exploration = (
                first + (last - first) * progress for first, last in (arguments.rate, arguments.exploration)
            )
            if number <= IMITATION_ROUNDS and not arguments.resume:
                exploration = None
            rates = rate, max(rate, CRITIC_RATE * (1 - progress) / 2)
            if number <= CRITIC_ROUNDS and arguments.resume and not self.has_critic:
                rates = 0, CRITIC_RATE
            recent = self.history[len(self.history) // 4 :]
            self.past.load_state_dict(self.random.choice(recent))
            self.rival.load_state_dict(self.random.choice(self.rivals or recent))
            experiences = list(threads.map(self.collect, self.halls))
            for _ in range(arguments.passes):
                learner.learn(experiences, rates, exploration, threads)
            if number % ROUNDS_BETWEEN_SAVES == 0 or progress == 1:
                self.save(progress)
            if progress == 1:
                return

    def save(self, progress: float) -> None:
        folder = self.arguments.folder
        self.history.append(copy.deepcopy(self.policy.state_dict()))
        weights.write(export(self.policy), folder)
        saved = {"policy": self.history[-1], "critic": self.critic.state_dict(), "history": self.history}
        torch.save(saved, folder / "checkpoint.new")
        (folder / "checkpoint.new").replace(folder / "checkpoint")
        results = [hall.take_results() for hall in self.halls]
        self.games += sum(each["games"].sum() for each in results)
        print(f"{progress:4.0%} {self.games:,} games; wins: {describe(results, self.lineups)}", flush=True)


def trained(folder: str) -> Path:
    if not Path(folder, "weights").is_dir():
        raise argparse.ArgumentTypeError(
            f"{folder} has no weights/; name the folder of a run, or of the champion"
        )
    return Path(folder)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return kind(text)

    return number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add, ends = parser.add_argument, {"type": float, "nargs": 2, "metavar": ("FIRST", "LAST")}
    add("folder", type=Path, help="a new folder, for the checkpoint and the weights")
    add("--minutes", type=positive(float), default=20, help="default: %(default)s")
    add("--resume", type=trained, metavar="FOLDER", help="go on from a run, or from the champion")
    add(
        "--rival",
        type=trained,
        metavar="FOLDER",
        action="append",
        default=[],
        help="a run to play against",
    )
    add("--discount", type=positive(float), default=0.9995, help="of a win, for each decision before it")
    add("--rate", **ends, default=[2e-3, 3e-4], help="of learning")
    add("--exploration", **ends, default=[0.03, 0.02], help="the reward for keeping choices open")
    add("--passes", type=positive(int), default=2, help="over each round's games")
    add("--jobs", type=positive(int), default=2, help="default: %(default)s")
    add("--seed", help="default: random")
    arguments = parser.parse_args()
    if (arguments.folder / "checkpoint").exists():
        parser.error(
            f"{arguments.folder} already holds a run; name a new folder, and this one after --resume"
        )
    torch.set_num_threads(1)
    # Beliefs hold many tiny chances, and arithmetic on denormal numbers is slow.
    with ThreadPoolExecutor(arguments.jobs, initializer=torch.set_flush_denormal, initargs=[True]) as threads:
        Training(arguments).run(threads)


if __name__ == "__main__":
    main()
