"""The built-in plants. Each is compiled, in the form that `twins.py` describes.

`docs/plants.md` has their equations and sources.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import copysign, cos, inf, log, pi, sqrt
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy import float32

from cognimat.errors import InputError, suggest
from cognimat.golden.jit import Numbers, c_function, inline
from cognimat.spec.refusals import plant_options
from cognimat.tasks.twins import RESET_DRAWS, Twin, clip

_FAILING_ANGLE = pi / 5


@inline
def _pole(angle: float, spin: float, mass: float, half: float) -> tuple[float, float, float, float]:
    """Its push on the cart, and the mass that it does not add to the cart's. Then its angular
    acceleration for each unit of the cart's, and the rest of it.

    A step waits on these eight times over, so the terms are grouped for a short path.
    """
    a2 = angle * angle
    a4 = a2 * a2
    # Up to 36°, these series are good to 3e-9.
    s = angle * (1 - a2 * (1 / 6)) + angle * a4 * (1 / 120 - a2 * (1 / 5040) + a4 * (1 / 362880))
    c = 1 - a2 * (1 / 2) + a4 * (1 / 24 - a2 * (1 / 720) + a4 * (1 / 40320))
    friction, lever, lean = 2e-6 / (mass * half), -0.75 / half, 0.75 * mass * c
    push = spin * (spin * (mass * half * s) + lean * friction) - lean * (9.8 * s)
    return push, lean * c, lever * c, lever * friction * spin - lever * 9.8 * s


@inline
def _double_pole_slopes(x: Any, force: float) -> Any:
    push1, less1, swing1, turn1 = _pole(x[2], x[3], 0.1, 0.5)
    push2, less2, swing2, turn2 = _pole(x[4], x[5], 0.01, 0.05)
    push = force - copysign(5e-4, x[1]) * (x[1] != 0) + (push1 + push2)
    mass = 1.11 - less1 - less2
    first, second = push * (swing1 / mass) + turn1, push * (swing2 / mass) + turn2
    return x[1], push * (1 / mass), x[3], first, x[5], second


@inline
def _moved(x: Any, v: Any, t: float) -> Any:
    return (
        *(x[0] + t * v[0], x[1] + t * v[1], x[2] + t * v[2]),
        *(x[3] + t * v[3], x[4] + t * v[4], x[5] + t * v[5]),
    )


def double_pole_reset(state: Numbers, uniform: Numbers, out: Numbers) -> int:
    for i in range(6):
        state[i] = state[6] * pi / 180 * (i == 2)
        out[i] = float32(state[i])
    return 0


def double_pole_step(state: Numbers, action: Numbers, out: Numbers) -> int:
    force = copysign(max(min(abs(action[0]), 10.0), 10 / 256), action[0] + 0.0)
    x = state[0], state[1], state[2], state[3], state[4], state[5]
    for _ in range(2):  # RK4, 0.01 s
        a = _double_pole_slopes(x, force)
        b = _double_pole_slopes(_moved(x, a, 0.005), force)
        c = _double_pole_slopes(_moved(x, b, 0.005), force)
        d = _double_pole_slopes(_moved(x, c, 0.01), force)
        x = _moved(_moved(_moved(_moved(x, a, 1 / 600), b, 1 / 300), c, 1 / 300), d, 1 / 600)
    for i in range(6):
        state[i], out[i] = x[i], float32(x[i])
    failed = abs(x[0]) > 2.4 or max(abs(x[2]), abs(x[4])) > _FAILING_ANGLE
    out[6] = not failed
    return int(failed)


_PRESSURE, _VALVE, _FUEL, _LOAD, _TIME, _RANDOM, _DRIFT, _NOISE = range(8)
_BOILER_SECONDS = 3000


@inline
def _uniform(state: Numbers) -> Any:
    """Park and Miller's generator, whose state a float holds exactly."""
    state[_RANDOM] = np.int64(state[_RANDOM]) * 48271 % 2147483647
    return state[_RANDOM] / 2147483647


@inline
def _boiler_observe(state: Numbers, out: Numbers) -> None:
    noise = sqrt(-2 * log(_uniform(state))) * cos(2 * pi * _uniform(state))
    out[0] = float32(108 - state[_PRESSURE] + state[_NOISE] * noise)


def boiler_reset(state: Numbers, uniform: Numbers, out: Numbers) -> int:
    state[_PRESSURE], state[_VALVE], state[_FUEL], state[_TIME] = 108.0, 0.34, 0.34, 0.0
    state[_RANDOM] = 1 + int(uniform[0] * 2147483645)
    _boiler_observe(state, out)
    return 0


def boiler_step(state: Numbers, action: Numbers, out: Numbers) -> int:
    if state[_TIME] % 500 == 0:
        state[_LOAD] = 0.6 + 0.18 * _uniform(state)
    pressure, load = state[_PRESSURE], state[_LOAD]
    state[_VALVE] += clip(clip(action[0] - 0.34, 0.34) + 0.34 - state[_VALVE], 0.007)
    state[_FUEL] += (state[_VALVE] - state[_FUEL]) / 60
    gain = 0.9 * (1 - state[_DRIFT] * min(1.0, state[_TIME] / _BOILER_SECONDS))
    water = (1.1 * load - 0.19) * pressure / 141
    steam = 0.0018 * load * pressure * sqrt(sqrt(sqrt(pressure)))
    state[_PRESSURE] += gain * state[_FUEL] - steam - 0.15 * water
    state[_TIME] += 1
    _boiler_observe(state, out)
    out[1] = -abs(108 - state[_PRESSURE])
    return 0


@dataclass(frozen=True)
class Plant:
    twin: Twin
    reach: tuple[float, ...]  #: The size of each observation, where it is about to matter.
    actions: tuple[float, float]
    #: The default and the range of each. They end the twin's state, in this order.
    options: Mapping[str, tuple[float, float, float]]
    defaults: Mapping[str, Any] = field(default_factory=dict)  #: For other keys of a spec.


PLANTS = {
    "double-pole": Plant(
        Twin(double_pole_reset, double_pole_step, 6, 100_000),
        (2.4, 2.0, _FAILING_ANGLE, 2.0, _FAILING_ANGLE, 8.0),
        (-10.0, 10.0),
        {"angle": (4.0, -36.0, 36.0)},
        {"score.episodes": 1},
    ),
    "boiler": Plant(
        Twin(boiler_reset, boiler_step, 1, _BOILER_SECONDS),
        (2.0,),
        (0.0, 0.68),
        {"drift": (0.0, -1.0, 1.0), "noise": (0.1, 0.0, inf)},
        {"score.episodes": 10, "score.per_step": True},
    ),
}


def find_plant(name: str) -> Plant:
    if name not in PLANTS:
        raise InputError(f"unknown plant '{name}'; {suggest(name, PLANTS)}", key="task.plant")
    return PLANTS[name]


def plant_twin(name: str, options: Mapping[str, Any]) -> Twin:
    plant = find_plant(name)
    known = {**plant.options, "max_episode_steps": (plant.twin.time_limit, 1, 10**9)}
    *values, limit = plant_options(options, known)
    return plant.twin._replace(time_limit=int(limit), initial=(*plant.twin.initial, *values))


class PlantEnv(gymnasium.Env[Any, Any]):
    """A plant with Gymnasium's interface. An observation may leave its space."""

    def __init__(self, name: str, **options: float) -> None:
        plant, self._twin = find_plant(name), plant_twin(name, options)
        reach = np.array(plant.reach)
        self.observation_space = Box(-reach, reach, dtype=np.float64)
        self.action_space = Box(*plant.actions, (1,), np.float64)
        self.spec = gymnasium.envs.registration.EnvSpec(
            name, max_episode_steps=self._twin.time_limit
        )
        self.state, self._out = np.array(self._twin.initial, float), np.zeros(len(reach) + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._age = 0
        self._call(self._twin.reset, self.np_random.random(RESET_DRAWS))
        return self._out[:-1].copy(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        failed = self._call(self._twin.step, np.array(action, float).reshape(1))
        self._age += 1
        return self._out[:-1].copy(), self._out[-1], failed, self._age == self._twin.time_limit, {}

    def _call(self, function: Any, given: Numbers) -> bool:
        arrays = (np.ctypeslib.as_ctypes(array) for array in (self.state, given, self._out))
        return bool(c_function(function).ctypes(*arrays))
