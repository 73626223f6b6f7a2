"""An environment joined to a cog's buffers. Sessions and scores treat one agent like many."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from cognimat.golden.cog import Backend
from cognimat.spec.task import Task
from cognimat.tasks.environment import random_action
from cognimat.tasks.samples import TeamView, single_view


class World(ABC):
    """`reset` and `step` leave the next sample in the cog's buffer."""

    def __init__(self, env: Any, cog: Backend, task: Task) -> None:
        self.env, self.cog, self.task = env, cog, task
        self._info: Any = None

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, *, at_random: bool = False) -> tuple[float, bool]:
        """Act as the cog's last result says. Returns the reward, and whether the episode ended."""

    def play(
        self, seeds: Sequence[int], step_cap: int, *, at_random: bool = False
    ) -> tuple[float, int]:
        """One episode from each seed. Returns the sum of the rewards, and the steps."""
        total, steps = 0.0, 0
        for seed in seeds:
            self.reset(seed)
            for _ in range(step_cap):
                if not at_random:
                    self.cog.answer()
                reward, ended = self.step(at_random=at_random)
                total, steps = total + reward, steps + 1
                if ended:
                    break
        return total, steps


class GymWorld(World):
    def __init__(self, env: Any, cog: Backend, task: Task, channels: Sequence[str]) -> None:
        super().__init__(env, cog, task)
        self._view = single_view(cog, task, channels)
        env.action_space.seed(0)

    def reset(self, seed: int) -> None:
        observation, self._info = self.env.reset(seed=seed)
        self._view.fill(observation, 0.0, True, False, False, self._info, 0)

    def step(self, *, at_random: bool = False) -> tuple[float, bool]:
        view = self._view
        action = (
            random_action(self.env.action_space, self._info, self.task.mask)
            if at_random
            else view.answer()
        )
        observation, reward, terminated, truncated, self._info = self.env.step(action)
        view.fill(observation, reward := float(reward), False, terminated, truncated, self._info, 0)
        return reward, terminated or truncated


class TeamWorld(World):
    """The team's reward is the mean over its members."""

    def __init__(self, env: Any, cog: Backend, task: Task, channels: Sequence[str]) -> None:
        super().__init__(env, cog, task)
        self._view = TeamView(cog, task, channels)
        self._spaces = {agent: env.action_space(agent) for agent in env.possible_agents}
        for seed, space in enumerate(self._spaces.values()):
            space.seed(seed)

    def reset(self, seed: int) -> None:
        observations, self._info = self.env.reset(seed=seed)
        self._view.playing = []
        self._view.fill(
            {agent: observations[agent] for agent in self.env.agents}, {}, {}, {}, self._info
        )

    def step(self, *, at_random: bool = False) -> tuple[float, bool]:
        actions = self._view.answer()
        if at_random:
            actions = {
                a: random_action(self._spaces[a], self._info.get(a), self.task.mask)
                for a in actions
            }
        observations, rewards, terminations, truncations, self._info = self.env.step(actions)
        seen = {agent: observations[agent] for agent in [*actions, *self.env.agents]}
        self._view.fill(seen, rewards, terminations, truncations, self._info)
        return sum(float(rewards[agent]) for agent in actions) / len(
            self._spaces
        ), not self.env.agents
