"""The neuron of an ensemble net, whose curve moves with its history.

short term   S ← Kstm·S + its currents
excitation   Y = clip(Ycp + atan(K·(S − Scp))/π, 0, 1)
drift        Scp moves toward S1 while Y > Yd, and else toward S2
slope        K ← K·(1 + dY·Ks) if Y rose by dY, and else K − Ks·(K − K0)
"""

import math
from typing import NamedTuple

from cognimat.golden.activation import Activations, activate
from cognimat.golden.jit import Number, Numbers, generic, inline, is_float
from cognimat.golden.links import NO_DRAW
from cognimat.golden.rounding import Rounder, clamp, narrow, round_off, saturate, zero
from cognimat.spec.ensemble_net.formats import ARGUMENT_SHIFTS, EnsembleFormats
from cognimat.spec.neuron import ACTIVATIONS
from cognimat.spec.state import State

_TABLE = ACTIVATIONS.index("tanh")
_ATAN_SHIFT = ARGUMENT_SHIFTS["atan"]


class Excitable(NamedTuple):
    """`critical` and `slope` count from Scp0 and K0, and so do `lowest` and `highest`."""

    sum: Numbers
    excitation: Numbers
    critical: Numbers
    slope: Numbers
    inhibited: Numbers
    scp0: Numbers
    k0: Numbers
    ycp: Numbers
    yd: Numbers
    pace: Numbers
    lowest: Numbers
    highest: Numbers
    ks: Numbers
    curve: Activations
    atan: bool
    held_scale: int
    to_sum: Rounder
    to_argument: Rounder
    to_pace: Rounder
    to_drift: Rounder
    to_rate: Rounder
    to_slope: Rounder

    @classmethod
    def of(cls, n: EnsembleFormats, state: State) -> "Excitable":
        arrays = ("sum", "excitation", "critical", "slope", "inhibited")
        constants = ("scp0", "k0", "ycp", "yd", "pace", "lowest", "highest", "ks")
        return cls(
            **{name: state[f"neuron.{name}"] for name in arrays},
            **{name: state[f"constant.{name}"].reshape(1) for name in constants},
            curve=Activations.of(n.curve),
            atan=n.shape == "atan",
            held_scale=n.to_sum.source.gain_from(n.hold.times(n.sum)),
            to_sum=Rounder.of(n.to_sum, state["saturations.sum"]),
            to_argument=Rounder.of(n.to_argument),
            to_pace=Rounder.of(n.to_pace),
            to_drift=Rounder.of(n.to_drift),
            to_rate=Rounder.of(n.to_rate),
            to_slope=Rounder.of(n.to_slope, state["saturations.slope"]),
        )


def _rise_float(n: Excitable, argument: float) -> Number:
    if not n.atan:
        return activate(n.curve, _TABLE, argument)
    x = argument * (1 << _ATAN_SHIFT) / (1 << n.curve.potential_bits)
    return math.atan(x) * (2 / math.pi) * (1 << n.curve.signal_bits)


@generic
def _rise(n: Excitable, argument: Number) -> Number:
    """Y − Ycp, before it is clipped."""
    if is_float(argument):
        return _rise_float
    return lambda n, argument: activate(n.curve, _TABLE, argument)


@inline
def excite(n: Excitable, j: int, retention: Number, drive: Number, learn: bool) -> None:
    """One tick of neuron j. `drive` is the exact sum of its currents."""
    nothing, one = zero(n.sum), 2 << n.curve.signal_bits
    s = n.sum[j] = narrow(retention * n.sum[j] * n.held_scale + drive, n.to_sum, NO_DRAW, 0)
    offset, steeper = n.critical[j], n.slope[j]
    critical, slope = n.scp0[0] + offset, n.k0[0] + steeper
    argument = clamp(round_off(slope * (s - critical), n.to_argument, NO_DRAW, 0), n.to_argument)
    y = min(max(n.ycp[0] + _rise(n, argument), nothing), one)
    rise = y - n.excitation[j]
    n.excitation[j], n.inhibited[j] = y, s <= -critical

    if learn:
        room = offset - n.lowest[0] if y > n.yd[0] else n.highest[0] - offset
        pace = round_off(n.pace[0] * (y - n.yd[0]), n.to_pace, NO_DRAW, 0)
        offset -= round_off(pace * room, n.to_drift, NO_DRAW, 0)
        n.critical[j] = max(min(offset, n.highest[0]), n.lowest[0])

    if rise > 0 or steeper:
        rate = round_off(n.ks[0] * rise, n.to_rate, NO_DRAW, 0)
        change = rate * slope if rise > 0 else -n.ks[0] * steeper
        n.slope[j] = saturate(steeper + round_off(change, n.to_slope, NO_DRAW, 0), n.to_slope)
