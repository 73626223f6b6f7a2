"""Gymnasium's CartPole in fixed point, small enough to share a chip with its learner.

An episode ends at 12°, and within that the equations of motion are short series in the angle θ
and the spin ω. With the force to the right or the left, and the time step τ::

    position += τ · speed
    angle    += τ · spin
    speed    += θ · (tilt + tilt₂ θ² + whirl ω²) ± (push + push₂ θ²)
    spin     += the same, with coefficients of its own

Every factor has 18 bits, which is one DSP block on ECP5 and Gowin parts.
"""

from math import pi
from typing import NamedTuple

from cognimat.spec.formats import Format, Narrowing

TASK = "CartPole-v1"
TIME_LIMIT = 500
REWARD = 1.0

POSITION, ANGLE, RATE = Format(3, 15), Format(0, 18), Format(5, 13)
#: The plant's state, which is also its observation.
STATE = {"position": POSITION, "speed": RATE, "angle": ANGLE, "spin": RATE}
FRACTION = Format(0, 18)  #: Of coefficients, and of θ².
SPIN_SQUARED = Format(10, 8)
#: The top bits of a draw, less a half. Times `SPREAD`, that is where an episode starts.
UNIFORM = Format(0, 16)

_SECONDS = 0.02
TAU, SPREAD = FRACTION.quantise([_SECONDS, 0.1]).tolist()
#: An episode ends beyond these codes.
TRACK, TILT = int(2.4 / POSITION.step), int(pi / 15 / ANGLE.step)


class Series(NamedTuple):
    """The coefficients of one rate, as codes of `FRACTION`."""

    tilt: int
    tilt2: int
    whirl: int
    push: int
    push2: int


def _expand() -> tuple[Series, Series]:
    """A cart of 1 kg, a pole of 0.1 kg and 1 m, and a force of 10 N."""
    gravity, push, recoil = 9.8, 10 / 1.1, 0.05 / 1.1
    inertia = 2 / 3 - recoil  # of an upright pole; it grows by recoil · θ²
    fall, kick = gravity / inertia, -push / inertia
    fall2, kick2 = -fall * (1 / 6 + recoil / inertia), -kick * (1 / 2 + recoil / inertia)
    whirl = -recoil / inertia
    pole = fall, fall2, whirl, kick, kick2
    cart = (  # the force, and the pole's whirl, less recoil · cos θ of the pole's acceleration
        -recoil * fall,
        -recoil * (fall2 - fall / 2),
        recoil * (1 - whirl),
        push - recoil * kick,
        -recoil * (kick2 - kick / 2),
    )
    speed, spin = (FRACTION.quantise([_SECONDS * c for c in each]) for each in (cart, pole))
    return Series(*speed.tolist()), Series(*spin.tolist())


CART, POLE = _expand()

# Sums are exact, and each is rounded once, to the nearest.
PRODUCT = FRACTION.times(FRACTION)
TO_ANGLE_SQUARED = Narrowing(ANGLE.times(ANGLE), FRACTION)
TO_SPIN_SQUARED = Narrowing(RATE.times(RATE), SPIN_SQUARED)
TO_SLOPE = Narrowing(FRACTION.plus(PRODUCT, FRACTION.times(SPIN_SQUARED)), FRACTION)
TO_POSITION = Narrowing(POSITION.plus(FRACTION.times(RATE)), POSITION)
TO_ANGLE = Narrowing(ANGLE.plus(FRACTION.times(RATE)), ANGLE)
TO_RATE = Narrowing(RATE.plus(ANGLE.times(FRACTION), FRACTION, PRODUCT), RATE)
TO_START = tuple(Narrowing(UNIFORM.times(FRACTION), form) for form in STATE.values())
