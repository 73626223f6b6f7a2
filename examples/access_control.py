"""The access-control queue of Sutton and Barto (example 10.2), and its exact solution.

The customer at the head of the queue pays 1, 2, 4 or 8 if accepted. Each of the ten servers that is
busy then becomes free with probability 0.06.
"""

from math import comb

import gymnasium
import numpy as np

SERVERS, FREEING, PAYMENTS = 10, 0.06, (1, 2, 4, 8)
_MASKS = np.array([[1, 0], [1, 1]], np.int8)  # with no server free, the only action is to reject


class AccessControl(gymnasium.Env):
    """The observation is the free servers and the customer's class. Action 1 accepts."""

    def __init__(self):
        self.observation_space = gymnasium.spaces.MultiDiscrete([SERVERS + 1, len(PAYMENTS)])
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.free = SERVERS
        return self._next_customer()

    def step(self, action):
        if action and not self.free:
            raise ValueError("no server is free")
        reward = PAYMENTS[self.customer] * action
        self.free -= action
        self.free += self.np_random.binomial(SERVERS - self.free, FREEING)
        observation, info = self._next_customer()
        return observation, reward, False, False, info

    def _next_customer(self):
        self.customer = int(self.np_random.random() * len(PAYMENTS))
        return np.array([self.free, self.customer]), {"action_mask": _MASKS[int(self.free > 0)]}


def exact_rate(accepts=None):
    """The long-run reward per step of ``accepts[free, class]``, or else of the best policy."""
    freed = np.zeros((SERVERS + 1, SERVERS + 1))
    for free in range(SERVERS + 1):
        busy = SERVERS - free
        for n in range(busy + 1):
            freed[free, free + n] = comb(busy, n) * FREEING**n * (1 - FREEING) ** (busy - n)
    values = np.zeros(SERVERS + 1)
    for _ in range(2000):  # relative value iteration
        reject = (freed @ values)[:, None] + np.zeros(len(PAYMENTS))
        accept = np.vstack([reject[0], reject[:-1] + PAYMENTS])
        chosen = (
            np.maximum(accept, reject) if accepts is None else np.where(accepts, accept, reject)
        )
        values = chosen.mean(axis=1)
        rate, values = values[0], values - values[0]
    return rate


gymnasium.register("AccessControl-v0", AccessControl)

if __name__ == "__main__":
    print(
        f"the optimum earns {exact_rate():.4f} per step; accepting everyone, {exact_rate(True):.4f}"
    )
