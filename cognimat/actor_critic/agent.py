"""The actor–critic's agents, which speak Gymnasium's and PettingZoo's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cognimat.actor_critic.population import learners_of
from cognimat.agent import Agent
from cognimat.errors import InputError
from cognimat.golden.cog import DONE, Backend
from cognimat.kinds import find_kind
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.state import within
from cognimat.spec.team import member_path
from cognimat.tasks.samples import TeamView, single_view

ByAgent = Mapping[Any, Any]


class ActorCriticAgent(Agent):
    """With no actions, it is a predictor: `reset` and `step` then return the prediction."""

    spec: ActorCriticSpec

    def __init__(self, spec: ActorCriticSpec, cog: Backend) -> None:
        super().__init__(spec, cog)
        self._view, self._react = single_view(cog, spec.task, spec.needs), cog.react
        self._slots = range(spec.traces.slots)

    def reset(self, observation: Any, info: Any = None, *, slot: int = 0) -> Any:
        """Start an episode. Returns the first action."""
        return self._answer(observation, 0.0, True, False, False, info, slot)

    def step(
        self,
        observation: Any,
        reward: float,
        terminated: bool = False,
        truncated: bool = False,
        info: Any = None,
        *,
        slot: int = 0,
    ) -> Any:
        """Learn from what the last action brought. Returns the next action.

        Call it on an episode's last step too. `info` holds the action mask and the value system's
        rewards. Each `slot` is an environment of its own.
        """
        action = self._answer(observation, reward, False, terminated, truncated, info, slot)
        self.steps += 1
        return action

    @property
    def value(self) -> float:
        """The critic's estimate of the return from the last observation."""
        return float(self._field("value")[0])

    @property
    def tension(self) -> Any:
        """The value system's estimates for the last observation, one for each of its rewards."""
        return self._field("tension", "[values]")

    @property
    def goal(self) -> str:
        """The reward that the last action pursued."""
        return self.spec.needs[int(self._field("goal", "[meta]")[0])]

    @property
    def similarity(self) -> float:
        """The cosine of the last tension with the one that `remember` kept."""
        return float(self._field("similarity", "values.similarity = true")[0])

    def remember(self) -> None:
        """Keep the last tension in the cog, for `similarity`."""
        self._field("similarity", "values.similarity = true")
        self.set_state({"values.reference": self.tension})

    def similarity_of(self, one: Any, other: Any) -> float:
        """The cosine of the tensions of two observations. It takes no step."""
        self._field("tension", "[values]")
        spec = self.spec.changed({"values.similarity": True})
        model = find_kind(spec.kind).model(spec, fixed=self.cog.fixed)
        model.write(self.cog.read())
        probe = ActorCriticAgent(spec, model)
        probe.freeze()
        info = {"action_mask": np.ones(spec.task.actions.levels[0])} if spec.task.mask else None
        probe.reset(one, info)
        probe.remember()
        probe.reset(other, info)
        return probe.similarity

    def _field(self, name: str, needed: str = "") -> Any:
        if name not in self.cog.layout.result.fields:
            raise InputError(f"this agent has none; add {needed} to its spec", key=name)
        return self.cog.wiring.result.reals[self.cog.layout.result.span(name)].copy()

    def _answer(
        self,
        observation: Any,
        reward: Any,
        first: Any,
        terminated: Any,
        truncated: Any,
        info: Any,
        slot: int,
    ) -> Any:
        if slot not in self._slots:
            raise InputError(
                f"is {slot}; use 0 to {self._slots[-1]}, or raise traces.slots", key="slot"
            )
        self._view.fill(observation, reward, first, terminated, truncated, info, slot)
        if (status := self._react()) != DONE:
            raise self.cog.fail(status)
        return self._view.answer()


class PopulationAgent(Agent):
    """Its learners meet their plants in `train`. Here they can be read, and taken out."""

    spec: ActorCriticSpec

    def learner(self, number: int) -> ActorCriticAgent:
        """A copy of one learner, as an agent of its own on the golden model."""
        if number not in range(self.spec.learners):
            raise InputError(f"is {number}; use 0 to {self.spec.learners - 1}", key="learner")
        spec = learners_of(self.spec)[number]
        state = within(self.cog.read(), member_path(number))
        model = find_kind(spec.kind).holding(spec, state, fixed=self.cog.fixed)
        return ActorCriticAgent(spec, model)


class TeamAgent(Agent):
    """Takes what a PettingZoo parallel environment returns, and returns the actions for it."""

    def __init__(self, spec: ActorCriticSpec, cog: Backend) -> None:
        super().__init__(spec, cog)
        self._view = TeamView(cog, spec.task, spec.needs)

    def reset(self, observations: ByAgent, infos: ByAgent | None = None) -> dict[Any, Any]:
        self._view.playing = []
        return self._answer(observations, {}, {}, {}, infos or {})

    def step(
        self,
        observations: ByAgent,
        rewards: ByAgent,
        terminations: ByAgent,
        truncations: ByAgent,
        infos: ByAgent | None = None,
    ) -> dict[Any, Any]:
        actions = self._answer(observations, rewards, terminations, truncations, infos or {})
        self.steps += 1
        return actions

    def _answer(self, *outcome: ByAgent) -> dict[Any, Any]:
        self._view.fill(*outcome)
        self.cog.answer()
        return self._view.answer()
