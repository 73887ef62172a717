"""Time the environment against PettingZoo's hold'em, and `simulate` against the same bots through pipes."""

import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from pettingzoo.classic.rlcard_envs import texas_holdem

import referee
from tests.api.players import plain, write_program
from tests.benchmarks.measuring import Scorecard

ROUNDS = 5
GAMES = 500


def steps_a_second(env, seconds=1.0):
    """Take random allowed actions, as PettingZoo's own benchmark does, and return their rate."""
    chance, steps, started = random.Random(0), 0, time.process_time()
    env.reset(seed=0)
    while (spent := time.process_time() - started) < seconds:
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            over = terminated or truncated
            env.step(None if over else chance.choice(np.flatnonzero(observation["action_mask"]).tolist()))
            steps += 1
        env.reset()
    return steps / spent


def timed_games(bot, games):
    started = time.perf_counter()
    played = referee.simulate([bot] * 4, games=games, seed=0)
    return time.perf_counter() - started, [game["turns"] for game in played]


def main():
    card = Scorecard()
    # In turns, so that a change in the machine's speed falls on both.
    rounds = [(steps_a_second(referee.env.env()), steps_a_second(texas_holdem.env())) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    figures = f"{ours:,.0f} against hold'em's {theirs:,.0f}: {ours / theirs:.1f} times"
    card.add("Steps a CPU second", figures, "at least 5 times", ours >= 5 * theirs)

    with tempfile.TemporaryDirectory() as folder:
        program = write_program(Path(folder, "plain.py"), plain)
        # Building and starting the programs is not held against the pipes.
        start_up = min(timed_games(program, 1)[0] for _ in range(2))
        (piped, piped_games), (direct, direct_games) = timed_games(program, GAMES), timed_games(plain, GAMES)
    assert piped_games == direct_games
    piped -= start_up
    figures = f"{GAMES / direct:,.0f} against {GAMES / piped:,.0f} through pipes: {piped / direct:.1f} times"
    card.add("Games a second of simulate", figures, "faster", direct < piped)
    card.exit()


if __name__ == "__main__":
    main()
