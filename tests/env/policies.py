"""Policies for tests, and the loops that play them."""

import json
import subprocess
import sys
import zlib

import numpy as np

import referee
from referee.env import DONE, FIELDS, PASS, as_bot
from tests.api.players import Listener, plain

SIZE = max(field.stop for field in FIELDS.values())


def restless(observation):
    """A change to any number of the observation is likely to change its action."""
    roll, mask = zlib.crc32(observation["observation"].tobytes()), observation["action_mask"]
    if roll % 3 == 0 and (mask[DONE] or mask[PASS]):
        return DONE if mask[DONE] else PASS
    allowed = np.flatnonzero(mask)
    return allowed[roll // 3 % len(allowed)]


def play_out(table, policy, seed=None):
    """The game, and each agent's last reward and info. Without a seed, it finishes the game that is open."""
    if seed is not None:
        table.reset(seed=seed)
    ends = {}
    for agent in table.agent_iter():
        observation, reward, terminated, _, info = table.last()
        if terminated:
            ends[agent] = reward, info
        table.step(None if terminated else policy(observation))
    return table.game(), ends


def assert_plays_alone_as(folder, policy):
    """Feeds the folder a game's messages, in a Python that can import neither referee nor the tests."""
    replies, function = [], as_bot(policy)
    listener = Listener(lambda message: replies.append(function(message)) or replies[-1])
    referee.simulate([listener, plain, plain], games=1, seed=2, max_turns=30)
    script = (
        "import runpy, sys; sys.modules.update(referee=None, tests=None, torch=None, gymnasium=None); "
        "runpy.run_path('main.py', run_name='__main__')"
    )
    lines = "".join(json.dumps(message) + "\n" for message in listener.heard)
    done = subprocess.run(
        [sys.executable, "-Bc", script], cwd=folder, input=lines, capture_output=True, text=True
    )
    assert list(map(json.loads, done.stdout.splitlines())) == list(filter(None, replies)), done.stderr
