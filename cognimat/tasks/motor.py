"""The test plant of ``[io]``: a DC motor that lifts an arm. `docs/motor.md` has its equations."""

import math
from typing import NamedTuple

import numpy as np

from cognimat.golden.jit import Numbers, inline
from cognimat.spec.io.schema import Io, Motor

#: The entries of its state. The duties on their way through the delay follow them.
ANGLE, SPEED, TORQUE, _HEAD, _LINE = range(5)


class Shaft(NamedTuple):
    """Its constants for one step of `seconds`."""

    seconds: float
    top_speed: float
    rise: float  #: Of the winding's current.
    gain: float  #: Of speed, from a torque of 1.
    friction: float
    weight: float
    state: Numbers

    @classmethod
    def of(cls, motor: Motor, seconds: float) -> "Shaft":
        rise = -math.expm1(-seconds / motor.winding) if motor.winding else 1.0
        gain = motor.top_speed * seconds / (motor.time_constant * motor.load)
        state = np.zeros(_LINE + round(motor.delay / seconds))
        weight = motor.weight * motor.load
        return cls(seconds, motor.top_speed, rise, gain, motor.friction, weight, state)


def joined(io: Io) -> tuple[str, str | None]:
    """The motor is on the first actuator. It turns the encoder of its travel, or the first."""
    name, pwm = next(iter(io.pwm.items()))
    return name, pwm.travel.encoder or next(iter(io.encoder), None)


@inline
def turn(shaft: Shaft, duty: float) -> None:
    """One step. Between pulses the bridge shorts the winding, so the mean duty is what counts."""
    x = shaft.state
    if len(x) > _LINE:
        oldest = _LINE + int(x[_HEAD])
        duty, x[oldest] = x[oldest], duty
        x[_HEAD] = x[_HEAD] + 1 if oldest + 1 < len(x) else 0
    x[TORQUE] += shaft.rise * (duty - x[SPEED] / shaft.top_speed - x[TORQUE])
    free = x[SPEED] + shaft.gain * (x[TORQUE] - shaft.weight * math.sin(math.tau * x[ANGLE]))
    x[SPEED] = math.copysign(max(abs(free) - shaft.gain * shaft.friction, 0.0), free)
    x[ANGLE] += shaft.seconds * x[SPEED]


@inline
def count_of(shaft: Shaft, counts: int) -> int:
    return int(np.floor(shaft.state[ANGLE] * counts + 0.5))
