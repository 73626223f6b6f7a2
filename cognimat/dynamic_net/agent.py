"""A dynamic net's agent."""

from typing import Any

from cognimat.agent import Agent
from cognimat.golden.cog import Backend
from cognimat.spec.dynamic_net.schema import DynamicNetSpec
from cognimat.spec.neuron import ACTIVITIES
from cognimat.tasks.samples import single_view


class NetAgent(Agent):
    """Answers with the task's action or, where there is none, with an array of the outputs."""

    def __init__(self, spec: DynamicNetSpec, cog: Backend) -> None:
        super().__init__(spec, cog)
        self._view = single_view(cog, spec.task, ())
        self._answer = self._view.answer if spec.task.actions else cog.wiring.result.reals.copy

    def reset(self, observation: Any) -> Any:
        """Clear every neuron's P, S and output, and take one tick."""
        return self._tick(observation, True)

    def step(self, observation: Any) -> Any:
        answer = self._tick(observation, False)
        self.steps += 1
        return answer

    @property
    def activity(self) -> list[str]:
        """Each neuron's class, such as "active positive"."""
        return [ACTIVITIES[code] for code in self.cog.read()["neuron.activity"]]

    def _tick(self, observation: Any, first: bool) -> Any:
        self._view.fill(observation, 0.0, first, False, False, None, 0)
        self.cog.answer()
        return self._answer()
