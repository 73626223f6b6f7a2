"""The plant that goes on the chip. `spec/cart_pole.py` has its equations.

`reset` and `step` have the form of `tasks/twins.py`. `state` holds codes, as whole floats.
"""

import numpy as np

from cognimat.golden.jit import Numbers, inline
from cognimat.golden.rounding import Rounder, clamp, round_off
from cognimat.spec import cart_pole as plant
from cognimat.spec.cart_pole import CART, POLE, REWARD, SPREAD, TAU, TILT, TRACK, Series

_ANGLE_SQUARED, _SPIN_SQUARED = map(Rounder.of, (plant.TO_ANGLE_SQUARED, plant.TO_SPIN_SQUARED))
_POSITION, _ANGLE = map(Rounder.of, (plant.TO_POSITION, plant.TO_ANGLE))
_SLOPE, _RATE = map(Rounder.of, (plant.TO_SLOPE, plant.TO_RATE))
_START = tuple(map(Rounder.of, plant.TO_START))
_STEPS = tuple(form.step for form in plant.STATE.values())
_LEVELS = 1 << plant.UNIFORM.width

# What brings each term of a sum to the binary point of the finest.
_COEFFICIENT_GAIN = plant.PRODUCT.gain_from(plant.FRACTION)
_WHIRL_GAIN = plant.FRACTION.gain_from(plant.SPIN_SQUARED)
_RATE_GAIN = plant.PRODUCT.gain_from(plant.RATE)
_POSITION_GAIN = plant.TO_POSITION.source.gain_from(plant.POSITION)
_ANGLE_GAIN = plant.TO_ANGLE.source.gain_from(plant.ANGLE)


@inline
def _nearest(x: int, to: Rounder) -> int:
    return int(clamp(round_off(x, to, 0, 0), to))


@inline
def _next_rate(rate: int, c: Series, angle: int, angle2: int, spin2: int, force: int) -> int:
    slope = c.tilt * _COEFFICIENT_GAIN + c.tilt2 * angle2 + c.whirl * spin2 * _WHIRL_GAIN
    push = c.push * _COEFFICIENT_GAIN + c.push2 * angle2
    return _nearest(rate * _RATE_GAIN + angle * _nearest(slope, _SLOPE) + force * push, _RATE)


@inline
def _observe(state: Numbers, out: Numbers) -> None:
    for i in range(len(_STEPS)):
        out[i] = state[i] * _STEPS[i]


@inline
def reset(state: Numbers, uniform: Numbers, out: Numbers) -> int:
    for i in range(len(_STEPS)):
        state[i] = _nearest((int(uniform[i] * _LEVELS) - _LEVELS // 2) * SPREAD, _START[i])
    _observe(state, out)
    return 0


@inline
def step(state: Numbers, action: Numbers, out: Numbers) -> int:
    position, speed, angle, spin = int(state[0]), int(state[1]), int(state[2]), int(state[3])
    angle2, spin2 = _nearest(angle * angle, _ANGLE_SQUARED), _nearest(spin * spin, _SPIN_SQUARED)
    force = 1 if action[0] else -1
    state[0] = _nearest(position * _POSITION_GAIN + TAU * speed, _POSITION)
    state[1] = _next_rate(speed, CART, angle, angle2, spin2, force)
    state[2] = _nearest(angle * _ANGLE_GAIN + TAU * spin, _ANGLE)
    state[3] = _next_rate(spin, POLE, angle, angle2, spin2, force)
    _observe(state, out)
    out[4] = REWARD
    return int(np.abs(state[0]) > TRACK or np.abs(state[2]) > TILT)
