"""Provide what the two environments share: spaces, actions, deals, rewards and the finished game."""

import contextlib
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from gymnasium import spaces

from referee.api.tables import SimulatedTable, exported, seed_text
from referee.env.encoder import ACTIONS, HIGHEST, Encoder, action_of
from referee.errors import BadInput, RefereeError
from referee.lab.simulation import Simulation
from referee.protocol.messages import ChallengeReply, PlayReply

RENDER_MODES = ["ansi", "human"]
_NO_GAME = "no game is going on. Call reset() first."


def observation_space() -> spaces.Space[Any]:
    values = spaces.Box(np.zeros_like(HIGHEST), HIGHEST, dtype=np.float32)
    # As pairs, which Gymnasium does not sort. A network's inputs come in this order.
    return spaces.Dict([("observation", values), ("action_mask", spaces.Box(0, 1, (ACTIONS,), np.int8))])


class Actions(spaces.Discrete):
    """An `Actions` space samples from a mask quickly. Gymnasium's own way takes longer than a game's step."""

    def __init__(self) -> None:
        super().__init__(ACTIONS)

    def sample(self, mask: Any = None, *others: Any, **more: Any) -> Any:
        if isinstance(mask, np.ndarray) and mask.shape == (ACTIONS,) and not (others or more):
            (allowed,) = mask.nonzero()
            if len(allowed):
                return allowed[int(self.np_random.random() * len(allowed))]
        return super().sample(mask, *others, **more)


def rewards(places: Sequence[int], play_on: bool) -> list[float]:
    """Return each seat's reward. They sum to 0, and a sole winner gets 1.

    Later places count only if they are played for.
    """
    others = len(places) - 1
    if play_on:
        return [sum((place < other) - (place > other) for other in places) / others for place in places]
    return [(len(places) / places.count(1) - 1 if place == 1 else -1) / others for place in places]


class Episodes:
    """An `Episodes` plays games at a table whose first `agents` positions are played by actions.

    The table opens at the first deal.
    """

    def __init__(self, table: SimulatedTable, agents: int) -> None:
        self.encoders = [Encoder() for _ in range(agents)]
        # The agent that must act; None unless a game is going on.
        self.asked: int | None = None
        self._table = table
        self._opened = contextlib.ExitStack()
        self._simulation: Simulation | None = None
        self._seed, self._deal = "", -1

    def deal(self, seed: int | None) -> None:
        """Start the first game of `seed`, or else the next game of the last seed."""
        if seed is not None or self._deal < 0:
            self._seed, self._deal = seed_text(seed), -1
        self._deal += 1
        try:
            if self._simulation is None:
                guests = [encoder.hear for encoder in self.encoders]
                self._simulation = self._table.open(self._opened, guests)
            rotate = len(self.encoders) < len(self._table.names)
            self.asked = self._simulation.begin(self._seed, self._deal, rotate)
        except BaseException:
            self.close()
            raise

    def require_deal(self) -> None:
        if self._simulation is None:
            raise RefereeError(_NO_GAME)

    def act(self, action: object) -> None:
        if self.asked is None or self._simulation is None:
            raise RefereeError(_NO_GAME)
        try:
            reply = self.encoders[self.asked].act(action_of(action))
        except ValueError as error:
            raise BadInput(str(error)) from None
        if reply is not None:
            reply_type = ChallengeReply if "call" in reply else PlayReply
            try:
                self.asked = self._simulation.answer(reply_type(**reply))
            except BaseException:
                # A bot may be in the middle of an answer, so the next game gets new processes.
                self.close()
                raise

    def outcomes(self) -> list[tuple[float, dict[str, Any]]]:
        """Return each agent's reward and info, for a game that has just ended."""
        simulation = self._finished()
        places, seats = simulation.places(), map(simulation.positions.index, range(len(self.encoders)))
        earned = rewards(places, self._table.config.rules.play_on)
        return [(earned[seat], {"seat": seat, "place": places[seat]}) for seat in seats]

    def game(self) -> dict[str, Any]:
        return exported(self._finished().finished())

    def render(self, mode: str | None) -> str | None:
        """Show the request that is being answered, as a bot would read it."""
        text = "" if self.asked is None else msgspec.json.encode(self.encoders[self.asked].request).decode()
        if mode == "human":
            print(text)
        return text if mode == "ansi" else None

    def close(self) -> None:
        self.asked = self._simulation = None
        self._opened.close()

    def _finished(self) -> Simulation:
        if self.asked is not None or self._simulation is None:
            raise RefereeError(
                "no game has just ended. Step to the end of one, and ask before the next reset()."
            )
        return self._simulation
