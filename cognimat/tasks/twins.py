"""Compiled twins of Gymnasium's classic-control tasks, so that long runs stay in native code.

Each has two functions of three arrays. ``reset(state, uniform, out)`` starts an episode from four
draws in [0, 1). ``step(state, action, out)`` returns 1 when the episode terminates. Both write the
observation to `out`, rounded to float32 as Gymnasium's is, and `step` writes the reward after it.
"""

from collections.abc import Callable, Mapping
from math import cos, pi, sin
from typing import Any, NamedTuple

from numpy import float32

from cognimat.golden.jit import Numbers, inline

STATE_SIZE = 6
RESET_DRAWS = 4


class Twin(NamedTuple):
    reset: Callable[[Numbers, Numbers, Numbers], int]
    step: Callable[[Numbers, Numbers, Numbers], int]
    observations: int
    time_limit: int
    initial: tuple[float, ...] = (0.0,) * STATE_SIZE  #: The state before the first reset.


@inline
def clip(x: float, limit: float) -> float:
    return min(max(x, -limit), limit)


@inline
def _wrap(angle: float) -> float:
    return (angle + pi) % (2 * pi) - pi


@inline
def _cart_pole_enter(
    state: Numbers, out: Numbers, x: float, speed: float, angle: float, spin: float
) -> None:
    """Report a state, and work out the next as far as that can be done without the action.

    The processor then does this while the learner is choosing.
    """
    out[0], out[1], out[2], out[3] = float32(x), float32(speed), float32(angle), float32(spin)
    # The episode ends at 12°, and within that these series are good to 1e-10.
    a2 = angle * angle
    s = angle * (1 + a2 * (-1 / 6 + a2 * (1 / 120 - a2 * (1 / 5040))))
    c = 1 + a2 * (-1 / 2 + a2 * (1 / 24 - a2 * (1 / 720)))
    per_inertia, recoil = 0.02 / (2 / 3 - 0.05 / 1.1 * c * c), 0.05 / 1.1 * c
    push = 0.05 / 1.1 * spin * spin * s - 10 / 1.1  # with the force to the left
    turn, extra_turn = (9.8 * s - c * push) * per_inertia, -20 / 1.1 * c * per_inertia
    state[0], state[1] = x + 0.02 * speed, speed + 0.02 * push - recoil * turn
    state[2], state[3] = angle + 0.02 * spin, spin + turn
    state[4], state[5] = 0.4 / 1.1 - recoil * extra_turn, extra_turn  # what "right" adds


def cart_pole_reset(state: Numbers, uniform: Numbers, out: Numbers) -> int:
    for i in range(4):
        state[i] = 0.1 * uniform[i] - 0.05
    _cart_pole_enter(state, out, state[0], state[1], state[2], state[3])
    return 0


@inline
def cart_pole_step(state: Numbers, action: Numbers, out: Numbers) -> int:
    x, angle, right = state[0], state[2], action[0]
    _cart_pole_enter(state, out, x, state[1] + right * state[4], angle, state[3] + right * state[5])
    out[4] = 1.0
    return int(abs(x) > 2.4 or abs(angle) > pi / 15)


def cart_pole_step_paid_on_failure(state: Numbers, action: Numbers, out: Numbers) -> int:
    failed = cart_pole_step(state, action, out)
    out[4] = -failed
    return failed


def mountain_car_reset(state: Numbers, uniform: Numbers, out: Numbers) -> int:
    state[0], state[1] = 0.2 * uniform[0] - 0.6, 0.0
    out[0], out[1] = float32(state[0]), 0.0
    return 0


def mountain_car_step(state: Numbers, action: Numbers, out: Numbers) -> int:
    speed = clip(state[1] + 0.001 * (action[0] - 1) - 0.0025 * cos(3 * state[0]), 0.07)
    position = min(state[0] + speed, 0.6)
    if position <= -1.2:
        position, speed = -1.2, max(speed, 0.0)
    state[0], state[1] = position, speed
    out[0], out[1], out[2] = float32(position), float32(speed), -1.0
    return int(position >= 0.5 and speed >= 0)


@inline
def _acrobot_observe(state: Numbers, out: Numbers) -> None:
    for link in range(2):
        out[2 * link], out[2 * link + 1] = float32(cos(state[link])), float32(sin(state[link]))
        out[4 + link] = float32(state[2 + link])


@inline
def _acrobot_accelerations(
    shoulder: float, elbow: float, spin1: float, spin2: float, torque: float
) -> tuple[float, float]:
    """Two links of 1 kg and 1 m, each with its mass at its middle and an inertia of 1."""
    s, c = sin(elbow), cos(elbow)
    inertia, coupling = 3.5 + c, 1.25 + 0.5 * c
    load2 = 4.9 * sin(shoulder + elbow)
    load1 = load2 + 14.7 * sin(shoulder) - s * spin2 * (0.5 * spin2 + spin1)
    drive = torque + coupling / inertia * load1 - 0.5 * spin1 * spin1 * s - load2
    second = drive / (1.25 - coupling * coupling / inertia)
    return -(coupling * second + load1) / inertia, second


def acrobot_reset(state: Numbers, uniform: Numbers, out: Numbers) -> int:
    for i in range(4):
        state[i] = 0.2 * uniform[i] - 0.1
    _acrobot_observe(state, out)
    return 0


def acrobot_step(state: Numbers, action: Numbers, out: Numbers) -> int:
    q1, q2, w1, w2 = state[0], state[1], state[2], state[3]
    v1 = v2 = a1 = a2 = 0.0
    for ahead, share in ((0.0, 1 / 30), (0.1, 1 / 15), (0.1, 1 / 15), (0.2, 1 / 30)):  # RK4, 0.2 s
        shoulder, elbow = q1 + ahead * v1, q2 + ahead * v2
        v1, v2 = w1 + ahead * a1, w2 + ahead * a2
        a1, a2 = _acrobot_accelerations(shoulder, elbow, v1, v2, action[0] - 1)
        for i, slope in enumerate((v1, v2, a1, a2)):
            state[i] += share * slope
    state[0], state[1] = _wrap(state[0]), _wrap(state[1])
    state[2], state[3] = clip(state[2], 4 * pi), clip(state[3], 9 * pi)
    _acrobot_observe(state, out)
    above = -cos(state[0]) - cos(state[0] + state[1]) > 1
    out[6] = 0.0 if above else -1.0
    return int(above)


@inline
def _pendulum_observe(state: Numbers, out: Numbers) -> None:
    out[0], out[1], out[2] = float32(cos(state[0])), float32(sin(state[0])), float32(state[1])


def pendulum_reset(state: Numbers, uniform: Numbers, out: Numbers) -> int:
    state[0], state[1] = pi * (2 * uniform[0] - 1), 2 * uniform[1] - 1
    _pendulum_observe(state, out)
    return 0


def pendulum_step(state: Numbers, action: Numbers, out: Numbers) -> int:
    angle, spin, torque = state[0], state[1], clip(action[0], 2.0)
    out[3] = -(_wrap(angle) ** 2 + 0.1 * spin * spin + 0.001 * torque * torque)
    state[1] = clip(spin + 0.05 * (15 * sin(angle) + 3 * torque), 8.0)
    state[0] = angle + 0.05 * state[1]
    _pendulum_observe(state, out)
    return 0


TWINS = {
    "CartPole-v1": Twin(cart_pole_reset, cart_pole_step, 4, 500),
    "MountainCar-v0": Twin(mountain_car_reset, mountain_car_step, 2, 200),
    "Acrobot-v1": Twin(acrobot_reset, acrobot_step, 6, 500),
    "Pendulum-v1": Twin(pendulum_reset, pendulum_step, 3, 200),
}


def find_twin(name: str | None, options: Mapping[str, Any]) -> Twin | None:
    """None if there is none, or if it does not know one of the options."""
    twin, rest = TWINS.get(name or ""), dict(options)
    if twin and name == "CartPole-v1" and rest.pop("sutton_barto_reward", False):
        twin = twin._replace(step=cart_pole_step_paid_on_failure)
    if twin and "max_episode_steps" in rest:
        twin = twin._replace(time_limit=int(rest.pop("max_episode_steps")))
    return None if rest else twin
