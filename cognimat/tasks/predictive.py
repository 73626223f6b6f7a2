"""Plants whose whole state is measured, and the model-predictive controller that teaches for them.

`docs/situational.md` has their equations.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from cognimat.errors import InputError, suggest
from cognimat.golden.jit import Numbers, bound, c_function, call, entry, inline

_ITERATIONS, _SETTLED, _NUDGE = 200, 1e-9, 1e-6
#: The rows of a plant's `costs`. Past `floor` or `ceiling`, the square is charged `penalty`.
_GOAL, _WEIGHT, _FLOOR, _CEILING, _PENALTY = range(5)


def _boost(point: Numbers, unused: Numbers, out: Numbers) -> int:
    """The averaged converter, from 12 V into 12 Ω, with 47 µH, 50 mΩ and 47 µF. Midpoint rule."""
    current, voltage, off = point[0], point[1], 1 - point[2]
    for share in (0.5, 1.0):
        current, voltage = (
            point[0] + share * 5 / 47 * (12 - 0.05 * current - off * voltage),
            point[1] + share * 5 / 47 * (off * current - voltage / 12),
        )
    out[0], out[1] = current, voltage
    return 0


@dataclass(frozen=True)
class Process:
    """A *point* is the state, and then the one control. Each tuple of numbers is for a point."""

    move: Callable[[Numbers, Numbers, Numbers], int]  #: From a point to the next state.
    names: tuple[str, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    costs: tuple[tuple[float, ...], ...]
    starts: tuple[tuple[float, ...], tuple[float, ...]]  #: Two corners of a box of states.
    steps: int  #: Of an episode.
    horizon: int


PROCESSES = {
    "boost": Process(
        _boost,
        ("current", "voltage", "duty"),
        (-2.0, 12.0, 0.0),
        (10.0, 30.0, 0.9),
        ((4.069, 24, 0.5085), (0.02, 1, 1), (0, -inf, -inf), (8, inf, inf), (50, 0, 0)),
        ((0.0, 14.0), (8.0, 28.0)),
        steps=100,
        horizon=40,
    ),
}


def find_process(name: str) -> Process:
    if name not in PROCESSES:
        raise InputError(
            f"'{name}' is no plant with an optimiser; {suggest(name, PROCESSES)}", key="task.plant"
        )
    return PROCESSES[name]


class _Model(NamedTuple):
    move: int
    costs: Numbers
    least: float  #: The ends of the control.
    most: float


@inline
def _charge(costs: Numbers, i: int, x: float) -> tuple[float, float, float]:
    """The cost of one part of a point, with its slope and its curvature."""
    error, excess = x - costs[_GOAL, i], x - min(max(x, costs[_FLOOR, i]), costs[_CEILING, i])
    weight, penalty = costs[_WEIGHT, i], costs[_PENALTY, i] * (excess != 0)
    cost = weight * error * error + penalty * excess * excess
    return cost, 2 * (weight * error + penalty * excess), 2 * (weight + penalty)


@inline
def _advance(model: _Model, point: Numbers, out: Numbers) -> float:
    """One step. It is charged for its control and for the state that it leads to."""
    n = len(point) - 1
    point[n] = min(max(point[n], model.least), model.most)
    call(model.move, point.ctypes.data, 0, out.ctypes.data)
    cost = _charge(model.costs, n, point[n])[0]
    for i in range(n):
        cost += _charge(model.costs, i, out[i])[0]
    return cost


@entry
def _advance_all(model: _Model, points: Numbers, after: Numbers, costs: Numbers) -> None:
    for row in range(len(points)):
        costs[row] += _advance(model, points[row], after[row])


class _Work(NamedTuple):
    path: Numbers  #: The best plan so far, as a point for each step.
    trial: Numbers
    gains: Numbers  #: For each step, the feedback on each state, and then the change of control.
    slopes: Numbers  #: Of the next state, by each part of a point.
    value: Numbers  #: The curvature of the cost to go and, in the last column, its slope.
    model: Numbers  #: The same over a whole point.


@inline
def _backward(model: _Model, w: _Work) -> None:
    """The Riccati recursion along the path. A control that is at a limit gets no feedback."""
    n, v, q = len(w.value), w.value, w.model
    v[:] = 0
    for k in range(len(w.gains) - 1, -1, -1):
        point, after, gain = w.path[k], w.path[k + 1], w.gains[k]
        for i in range(n):
            _, slope, curvature = _charge(model.costs, i, after[i])
            v[i, n], v[i, i] = v[i, n] + slope, v[i, i] + curvature
        for a in range(n + 1):
            point[a], was = point[a] + _NUDGE, point[a]
            call(model.move, point.ctypes.data, 0, w.slopes[a].ctypes.data)
            point[a] = was
            for i in range(n):
                w.slopes[a, i] = (w.slopes[a, i] - after[i]) * (1 / _NUDGE)
        q[:] = 0
        _, q[n, n + 1], q[n, n] = _charge(model.costs, n, point[n])
        for a in range(n + 1):
            for i in range(n):
                q[a, n + 1] += w.slopes[a, i] * v[i, n]
                for j in range(n):
                    for b in range(n + 1):
                        q[a, b] += w.slopes[a, i] * v[i, j] * w.slopes[b, j]
        free = point[n] - q[n, n + 1] / q[n, n]
        gain[n] = min(max(free, model.least), model.most) - point[n]
        for i in range(n):
            gain[i] = -q[n, i] / q[n, n] * (model.least < free < model.most)
            v[i, n] = q[i, n + 1] + q[i, n] * gain[n]
            for j in range(n):
                v[i, j] = q[i, j] + gain[i] * q[n, j]


@inline
def _forward(model: _Model, w: _Work, stride: float) -> float:
    n, cost = len(w.value), 0.0
    for k in range(len(w.gains)):
        w.trial[k, n] = w.path[k, n] + stride * w.gains[k, n]
        for i in range(n):
            w.trial[k, n] += w.gains[k, i] * (w.trial[k, i] - w.path[k, i])
        cost += _advance(model, w.trial[k], w.trial[k + 1])
    return cost


@entry
def _optimise(model: _Model, w: _Work, state: Numbers) -> float:
    """Iterative LQR with a line search. It starts cold, so only the state decides."""
    n, best, cost = len(state), inf, inf
    w.gains[:] = 0
    for k in range(len(w.path)):
        for i in range(n + 1):
            w.path[k, i] = w.trial[k, i] = state[i] if i < n else model.costs[_GOAL, n]
    for _ in range(_ITERATIONS):
        for halvings in range(20):
            cost = _forward(model, w, 0.5**halvings)
            if cost < best:
                break
        if not cost < best * (1 - _SETTLED):
            break
        best = cost
        for k in range(len(w.path)):
            for i in range(n + 1):
                w.path[k, i] = w.trial[k, i]
        _backward(model, w)
    return w.path[0, n]  # type: ignore[no-any-return]


def _model_of(process: Process) -> _Model:
    costs = np.array(process.costs, float)
    return _Model(c_function(process.move).address, costs, process.low[-1], process.high[-1])


def optimiser(process: Process, horizon: int) -> Callable[[Numbers], float]:
    """From a state to the first control of the cheapest plan over `horizon` steps."""
    model, n = _model_of(process), len(process.names) - 1
    path = (horizon + 1, n + 1)
    shapes = path, path, (horizon, n + 1), (n + 1, n), (n, n + 1), (n + 1, n + 2)
    work = _Work(*map(np.zeros, shapes))
    solve = bound(_optimise, model, work, np.zeros(n))
    return lambda state: float(solve(model, work, np.array(state, float)))


def closed_loop(
    process: Process,
    control: Callable[[Numbers], Numbers],
    episodes: int,
    seed: int | tuple[int, ...],
) -> tuple[Numbers, Numbers]:
    """Each episode's cost, and the points on the way. `control` takes a row for each episode."""
    model, costs = _model_of(process), np.zeros(episodes)
    points = np.zeros((process.steps + 1, episodes, len(process.names)))
    random = np.random.default_rng(seed)
    points[0, :, :-1] = random.uniform(*process.starts, points[0, :, :-1].shape)
    for now, after in itertools.pairwise(points):
        now[:, -1] = np.ravel(control(now[:, :-1]))
        _advance_all(model, now, after, costs)
    return costs, points[:-1]
