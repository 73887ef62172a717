"""Provide the Gymnasium environment, in which one seat plays against bots."""

import os
import weakref
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from referee.api import arguments
from referee.api.tables import Bot, Bots, Settings, SimulatedTable
from referee.env.encoder import ACTIONS, Observation
from referee.env.episodes import RENDER_MODES, Episodes, observation_space
from referee.errors import RefereeError

_MOST_IDLE_GAMES = 100


class OneSeat(gymnasium.Env[Observation, Any]):
    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(self, table: SimulatedTable, render_mode: str | None = None) -> None:
        self.render_mode = arguments.choice("render_mode", render_mode, [None, *RENDER_MODES])
        self.observation_space = observation_space()
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self._episodes = Episodes(table, agents=1)
        (self._encoder,) = self._episodes.encoders
        # With this, Gymnasium's tools can make another like it.
        self.spec = EnvSpec("Bullshit-v0", lambda **keywords: OneSeat(table, **keywords))
        weakref.finalize(self, _close_if_ours, self._episodes, os.getpid())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        # A game may end before this seat is asked anything.
        for attempt in range(_MOST_IDLE_GAMES):
            self._episodes.deal(None if attempt else seed)
            if self._episodes.asked is not None:
                return self._observed()
        raise RefereeError(
            f"{_MOST_IDLE_GAMES} games in a row ended before the agent's first decision. Mend any "
            "opponent that forfeits, or raise max_turns."
        )

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._episodes.act(action)
        observation, info = self._observed()
        if self._episodes.asked is not None:
            return observation, 0.0, False, False, info
        ((reward, outcome),) = self._episodes.outcomes()
        return observation, reward, True, False, info | outcome

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the allowed actions. sb3-contrib looks for a method of this name."""
        return self._encoder.observe()["action_mask"].astype(bool)

    def game(self) -> dict[str, Any]:
        """Return the game that has just ended, as `referee export` would print it."""
        return self._episodes.game()

    def render(self) -> Any:
        return self._episodes.render(self.render_mode)

    def close(self) -> None:
        """End the opponents' processes. A later `reset` starts new ones."""
        self._episodes.close()

    def _observed(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation = self._encoder.observe()
        return observation, {"action_mask": observation["action_mask"].copy()}


def _close_if_ours(episodes: Episodes, owner: int) -> None:
    """Close the table, except in a forked process, whose opponents are still its parent's."""
    if os.getpid() == owner:
        episodes.close()


def gym_env(
    opponents: Bots | Bot = (),
    *,
    seats: int | None = None,
    render_mode: str | None = None,
    **settings: Unpack[Settings],
) -> OneSeat:
    """Return a Gymnasium environment for one seat, which changes from game to game.

    `opponents` are bots as `simulate` takes them, and samples fill any further `seats`.
    """
    return OneSeat(SimulatedTable(opponents, seats, settings, ["agent"]), render_mode)
