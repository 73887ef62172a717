"""Provide the PettingZoo environment, in which every seat is an agent."""

from collections.abc import Iterable
from typing import Any, ClassVar, Unpack

from gymnasium import spaces
from pettingzoo import AECEnv

from referee.api import arguments
from referee.api.tables import Settings, SimulatedTable, configured
from referee.config.model import DEFAULT_TABLE_SIZE
from referee.env.encoder import Observation
from referee.env.episodes import RENDER_MODES, Actions, Episodes, observation_space
from referee.rules.variants import MAX_SEATS, MIN_SEATS


class AllSeats(AECEnv):  # type: ignore[misc]
    metadata: ClassVar[dict[str, Any]] = {
        "name": "bullshit_v0",
        "render_modes": RENDER_MODES,
        "is_parallelizable": False,
    }

    def __init__(self, seats: int | None, render_mode: str | None, settings: Settings) -> None:
        super().__init__()
        if seats is None:
            seats = configured(settings).table_size or DEFAULT_TABLE_SIZE
        seats = arguments.whole("seats", seats, MIN_SEATS, MAX_SEATS)
        self.render_mode = arguments.choice("render_mode", render_mode, [None, *RENDER_MODES])
        self.possible_agents = [f"player_{seat}" for seat in range(seats)]
        self.observation_spaces = {agent: observation_space() for agent in self.possible_agents}
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: Actions() for agent in self.possible_agents
        }
        self.agents: list[str] = []
        self._episodes = Episodes(SimulatedTable((), seats, settings, self.possible_agents), seats)
        self._encoders = dict(zip(self.possible_agents, self._episodes.encoders, strict=True))

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._episodes.deal(seed)
        self.agents = self.possible_agents.copy()
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self._move_on()

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        self._episodes.require_deal()
        agents: Iterable[str] = super().agent_iter(max_iter)
        return agents

    def observe(self, agent: str) -> Observation:
        return self._encoders[agent].observe()

    def step(self, action: object) -> None:
        if self._episodes.asked is None and self.agents:
            self._was_dead_step(action)
        else:
            self._episodes.act(action)
            self._move_on()

    def game(self) -> dict[str, Any]:
        """Return the game that has just ended, as `referee export` would print it."""
        return self._episodes.game()

    def render(self) -> str | None:
        return self._episodes.render(self.render_mode)

    def close(self) -> None:
        """Do nothing, since this environment holds nothing that must be freed."""

    def _move_on(self) -> None:
        if (seat := self._episodes.asked) is not None:
            self.agent_selection = self.possible_agents[seat]
            if self.render_mode == "human":
                self.render()
            return
        for agent, (reward, info) in zip(self.agents, self._episodes.outcomes(), strict=True):
            self.rewards[agent] = self._cumulative_rewards[agent] = reward
            self.terminations[agent], self.infos[agent] = True, info


def env(
    seats: int | None = None, *, render_mode: str | None = None, **settings: Unpack[Settings]
) -> AllSeats:
    """Return a PettingZoo AEC environment of 4 seats, unless `seats` or a `config` says otherwise."""
    return AllSeats(seats, render_mode, settings)
