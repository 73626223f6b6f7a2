"""A neuron's activation functions: tanh, the logistic function, a clipped ramp and a step."""

import math
from typing import NamedTuple

from cognimat.golden.jit import Number, Numbers, generic, is_float
from cognimat.golden.rounding import index, nearest_integer
from cognimat.spec.neuron import ACTIVATIONS, Curve

_TANH, _LOGISTIC, _RAMP, _STEP = range(len(ACTIVATIONS))


class Activations(NamedTuple):
    table: Numbers
    part_bits: int
    potential_bits: int
    signal_bits: int

    @classmethod
    def of(cls, curve: Curve) -> "Activations":
        return cls(curve.table, curve.part_bits, curve.potential.fraction, curve.signal.fraction)


def _activate_float(f: Activations, function: int, potential: float) -> float:
    p = potential / (1 << f.potential_bits)
    if function == _TANH:
        y = math.tanh(p)
    elif function == _LOGISTIC:
        y = 0.5 + 0.5 * math.tanh(p / 2)
    else:
        y = min(max(p, -1.0), 1.0) if function == _RAMP else 1.0 * (p > 0)
    return y * (1 << f.signal_bits)


def _activate_fixed(f: Activations, function: int, potential: int) -> Number:
    """Each is worked out on |P| and rounded there, so that it is exactly symmetric."""
    size, one, sign = abs(potential), 1 << f.signal_bits, -1 if potential < 0 else 1
    if function == _STEP:
        return one * (potential > 0)
    if function == _RAMP:
        ramp = min(size, 1 << f.potential_bits) << f.signal_bits
        return sign * nearest_integer(ramp, f.potential_bits)
    halved = int(function == _LOGISTIC)
    x = min(size << 1 - halved, (len(f.table) << f.part_bits) - 1)
    segment, part = index(x >> f.part_bits), x & (1 << f.part_bits) - 1
    line = (f.table[segment, 0] << f.part_bits) + f.table[segment, 1] * part
    return (one >> 1) * halved + sign * nearest_integer(line, f.part_bits + 2 + halved)


@generic
def activate(f: Activations, function: int, potential: Number) -> Number:
    return _activate_float if is_float(potential) else _activate_fixed


def _activate_quickly(f: Activations, function: int, potential: float) -> Number:
    if function == _LOGISTIC:
        return (1 << f.signal_bits) / (1 + math.exp(-potential / (1 << f.potential_bits)))
    return activate(f, function, potential)


@generic
def activate_quickly(f: Activations, function: int, potential: Number) -> Number:
    """The same but for float's last bit: exp takes a third of the time of tanh."""
    return _activate_quickly if is_float(potential) else _activate_fixed
