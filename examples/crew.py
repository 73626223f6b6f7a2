"""A crew of three must stand under three lamps in a ring of seven places, one under each.

The lamps move in every episode. A member sees on which side the nearest untended lamp is, how many
others share its place, and whether that has a lamp. All are paid the share of tended lamps.
"""

from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

PLACES, LENGTH = 7, 20


class Crew(ParallelEnv):
    metadata: ClassVar = {"name": "crew_v0"}

    def __init__(self):
        self.possible_agents = ["red", "green", "blue"]
        self._sight, self._moves = spaces.MultiDiscrete([3, 3, 2]), spaces.Discrete(3)
        self._random = np.random.default_rng()

    def observation_space(self, agent):
        return self._sight

    def action_space(self, agent):
        return self._moves

    def reset(self, seed=None, options=None):
        self._random = self._random if seed is None else np.random.default_rng(seed)
        self.agents, self._age = list(self.possible_agents), 0
        self._lamps = set(self._random.choice(PLACES, 3, replace=False).tolist())
        self._places = dict(
            zip(self.agents, self._random.integers(PLACES, size=3).tolist(), strict=True)
        )
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        for agent, move in actions.items():
            self._places[agent] = (self._places[agent] + move - 1) % PLACES
        self._age += 1
        share = len(self._lamps & set(self._places.values())) / len(self._lamps)
        outcome = (dict.fromkeys(self.agents, x) for x in (share, False, self._age == LENGTH, {}))
        result = self._observe(), *outcome
        self.agents = self.agents if self._age < LENGTH else []
        return result

    def _observe(self):
        dark, sights = self._lamps - set(self._places.values()), {}
        for agent, here in self._places.items():
            ahead = [(lamp - here) % PLACES for lamp in dark]
            side = int(np.sign(min(ahead) + max(ahead) - PLACES)) + 1 if dark else 1
            company = sum(place == here for place in self._places.values()) - 1
            sights[agent] = np.array([side, company, here in self._lamps])
        return sights
