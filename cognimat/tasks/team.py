"""A PettingZoo team as one of its members meets it, for reading its spaces and probing it."""

import itertools
from typing import Any

import gymnasium

from cognimat.errors import InputError
from cognimat.tasks.environment import random_action


class OneMember(gymnasium.Env[Any, Any]):
    """Each episode follows another member, while the rest act at random."""

    def __init__(self, team: Any) -> None:
        self._team, first = team, team.possible_agents[0]
        self.observation_space, self.action_space = (
            team.observation_space(first),
            team.action_space(first),
        )
        self._turns = itertools.count()
        for seed, agent in enumerate(team.possible_agents):
            spaces = team.observation_space(agent), team.action_space(agent)
            if spaces != (self.observation_space, self.action_space):
                raise InputError(
                    f"{agent} and {first} have different spaces; pad them to one size, as "
                    "SuperSuit's pad_observations_v0 and pad_action_space_v0 do",
                    key="task.pettingzoo",
                )
            spaces[1].seed(seed)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        turn = next(self._turns)
        observations, self._infos = self._team.reset(seed=turn)
        self._member = self._team.agents[turn % len(self._team.agents)]
        return observations[self._member], self._infos.get(self._member, {})

    def step(self, action: Any) -> Any:
        team = self._team
        actions = {
            a: random_action(team.action_space(a), self._infos.get(a), True) for a in team.agents
        }
        *outcome, self._infos = team.step(actions | {self._member: action})
        return *(part[self._member] for part in outcome), self._infos.get(self._member, {})
