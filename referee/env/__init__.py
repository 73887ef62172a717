"""Provide training environments on the real rules, and make a trained policy into a bot."""

import importlib.util

if not all(map(importlib.util.find_spec, ("cloudpickle", "gymnasium", "pettingzoo"))):
    raise ModuleNotFoundError(
        "referee.env needs PettingZoo and Gymnasium, which are in the extra 'rl'. In referee's clone, run: "
        "pip install '.[rl]'"
    )

from referee.env.all_seats import env
from referee.env.encoder import CALL, DONE, FIELDS, HIDE, PASS
from referee.env.exporting import as_bot, export_bot
from referee.env.one_seat import gym_env

__all__ = ["CALL", "DONE", "FIELDS", "HIDE", "PASS", "as_bot", "env", "export_bot", "gym_env"]
