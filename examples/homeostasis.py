"""Two needs that compete: food lies at one end of a long corridor, and water at the other.

Both reserves drain all the time. The task pays 1 for each step on which neither is low, and
`info` has each need's own signal: minus what is missing from that reserve.
"""

import gymnasium
import numpy as np

PLACES, DRAIN, REFILL, LOW = 21, 0.01, 0.25, 0.4


class Homeostasis(gymnasium.Env):
    """The observation is the place and the two reserves. The actions step left and right."""

    def __init__(self):
        self.observation_space = gymnasium.spaces.Box(0, np.array([PLACES - 1, 1, 1], np.float32))
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(PLACES))
        self.food, self.water = self.np_random.uniform(0.5, 1, 2).tolist()
        return self._observe(), {}

    def step(self, action):
        self.place = min(max(self.place + 2 * action - 1, 0), PLACES - 1)
        food, water = (2 * DRAIN * self.np_random.random(2)).tolist()
        self.food = min(max(self.food - food + REFILL * (self.place == 0), 0), 1)
        self.water = min(max(self.water - water + REFILL * (self.place == PLACES - 1), 0), 1)
        needs = {"food": self.food - 1, "water": self.water - 1}
        return self._observe(), float(min(self.food, self.water) > LOW), False, False, needs

    def _observe(self):
        return np.array([self.place, self.food, self.water], np.float32)


gymnasium.register("Homeostasis-v0", Homeostasis)
