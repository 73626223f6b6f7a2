"""The actor–critic's agent, which speaks Gymnasium's terms."""

from typing import Any

import numpy as np

from cognimat.agent import Agent
from cognimat.errors import InputError
from cognimat.golden.cog import DONE, Backend
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.tasks.samples import SampleView


class ActorCriticAgent(Agent):
    def __init__(self, spec: ActorCriticSpec, cog: Backend) -> None:
        super().__init__(spec, cog)
        self._view, self._react = SampleView(cog, spec.task), cog.react
        self._slots = range(spec.traces.slots)

    def reset(self, observation: Any, *, slot: int = 0) -> Any:
        """Start an episode. Returns the first action."""
        return self._answer(observation, 0.0, True, False, False, slot)

    def step(
        self,
        observation: Any,
        reward: float,
        terminated: bool = False,
        truncated: bool = False,
        *,
        slot: int = 0,
    ) -> Any:
        """Learn from what the last action brought. Returns the next action.

        Call it on an episode's last step too. Each `slot` is an environment of its own.
        """
        action = self._answer(observation, reward, False, terminated, truncated, slot)
        self.steps += 1
        return action

    @property
    def value(self) -> Any:
        """The critic's estimate of the return from the last observation."""
        return np.array(self._view.value)[()]

    def _answer(
        self, observation: Any, reward: Any, first: Any, terminated: Any, truncated: Any, slot: int
    ) -> Any:
        if slot not in self._slots:
            raise InputError(
                f"is {slot}; use 0 to {self._slots[-1]}, or raise traces.slots", key="slot"
            )
        self._view.fill(observation, reward, first, terminated, truncated, slot)
        if (status := self._react()) != DONE:
            raise self.cog.fail(status)
        return self._view.action()
