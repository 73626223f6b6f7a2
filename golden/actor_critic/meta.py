"""The meta level: a second actor–critic that sees the tension and chooses the first one's goal."""

from typing import NamedTuple

from cognimat.golden.actor_critic.dense import Dense, learn
from cognimat.golden.columns import NOW
from cognimat.golden.jit import Numbers


class Meta(NamedTuple):
    """It decides every so many steps, and at both ends of an episode. A goal holds from the next
    sample on, so that in hardware the two levels work at the same time."""

    base: Dense
    meta: Dense
    every: int
    age: Numbers
    reward: Numbers  #: Since the last decision.
    sample: Numbers
    result: Numbers

    def step(self, sample: Numbers, result: Numbers) -> bool:
        learn(self.base, sample, result)
        goal, tension = self.base.policy.goal, self.base.values.estimates[NOW]
        first, terminated, truncated = sample[-4], sample[-3], sample[-2]
        result[-2] = goal[0]
        self.age[0] += 1
        self.reward[0] += sample[-5]
        if self.age[0] >= self.every or first or terminated or truncated:
            asked = self.sample
            for k in range(len(tension)):
                asked[k] = tension[k]
            asked[-5], asked[-4], asked[-3], asked[-2] = (
                self.reward[0],
                first,
                terminated,
                truncated,
            )
            learn(self.meta, asked, self.result)
            goal[0], self.age[0], self.reward[0] = self.result[0], 0, 0
        return True
