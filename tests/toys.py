"""Small environments with known answers, as ``toys:<class name>-v0``."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Toy(gymnasium.Env):
    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(2)
    start = 0

    def __init_subclass__(cls):
        gymnasium.register(f"{cls.__name__}-v0", cls)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.age = self.start, 0
        return self.observe(), {}

    def observe(self):
        return self.place


class RandomWalk(Toy):
    """Sutton and Barto's example 6.2. State s has the value (s + 1) / 6."""

    observation_space, start = spaces.Discrete(5), 2

    def step(self, action):
        self.place += 1 if self.np_random.random() < 0.5 else -1
        ended = not 0 <= self.place <= 4
        return min(max(self.place, 0), 4), float(self.place == 5), ended, False, {}


class ShortCorridor(Toy):
    """Their example 13.1: three states that look alike, with the actions swapped in the second."""

    def observe(self):
        return 0

    def step(self, action):
        self.place = max(0, self.place + (1 if (action == 1) != (self.place == 1) else -1))
        return 0, -1.0, self.place == 3, False, {}


class Treadmill(Toy):
    """One state and a reward of 1, cut off every five steps."""

    def __init__(self, terminates=False):
        self.terminates = terminates

    def step(self, action):
        self.age += 1
        return 0, 1.0, self.terminates and self.age == 5, self.age == 5, {}


class Switches(Toy):
    """Copy the three bits that are shown."""

    observation_space = action_space = spaces.MultiBinary(3)

    def observe(self):
        self.shown = self.np_random.integers(0, 2, 3, np.int8)
        return self.shown

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float((action == self.shown).sum())
        return self.observe(), reward, True, False, {}


class Breaks(Toy):
    def __init__(self, how):
        self.how, self.steps = how, 0

    def step(self, action):
        self.steps += 1
        print("chatter")
        if self.steps > 5000 and self.how == "raises":
            raise RuntimeError("the sensor fell off")
        return 0, np.nan if self.steps > 5000 else 1.0, self.steps % 7 == 0, False, {}


class Unrepeatable(Toy):
    observation_space = spaces.Box(0, 1, (1,))

    def observe(self):
        return np.random.default_rng().random(1, np.float32)

    def step(self, action):
        return self.observe(), 1.0, False, False, {}


class Camera(Toy):
    observation_space = spaces.Box(0, 255, (84, 84), np.uint8)


class Keyed(Toy):
    observation_space = spaces.Dict({"x": spaces.Discrete(2)})


class Relay(ParallelEnv):
    """Each runner is paid for its own action number. The first drops out early."""

    def __init__(self, uneven=False):
        self.possible_agents, self.uneven = ["first", "<second>"], uneven

    def observation_space(self, agent):
        return spaces.Discrete(2 + (self.uneven and agent == "first"))

    def action_space(self, agent):
        return Toy.action_space

    def reset(self, seed=None, options=None):
        self.agents, self.age = list(self.possible_agents), 0
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.age += 1
        paid = {a: float(actions[a] == self.possible_agents.index(a)) for a in actions}
        ended = {a: self.age == (2 if a == "first" else 5) for a in actions}
        self.agents = [a for a in actions if not ended[a]]
        return dict.fromkeys(actions, 1), paid, ended, dict.fromkeys(actions, False), {}


def _mountain_car(gain=1.0, shift=0.0):
    env = gymnasium.make("MountainCar-v0")
    low, high = (np.add(ends, [shift, 0.0]) for ends in (env.unwrapped.low, env.unwrapped.high))
    space = spaces.Box(low, high, dtype=np.float64)
    env = gymnasium.wrappers.TransformObservation(env, lambda x: x + np.array([shift, 0]), space)
    return gymnasium.wrappers.TransformReward(env, lambda reward: reward * gain)


gymnasium.register("OtherUnits-v0", _mountain_car, max_episode_steps=200)
