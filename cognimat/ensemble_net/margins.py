"""The constants and formats that give a net of any size room for error.

One excited atom sends a determinant the reverse current a = Krev²·Y. A neuron without attention
leaks quickly, and settles at a/(1 − Kstm) for each of its atoms. The active one hardly leaks, and
goes on charging. So memory works if the critical point lies above what a whole ensemble can give
without attention, and if there are ticks enough for the smallest cue to reach it with attention.
"""

import math
from typing import Any

from cognimat.spec.ensemble_net.formats import lenience
from cognimat.spec.ensemble_net.schema import MAX_TICKS, EnsembleNetSpec
from cognimat.spec.formats import Format

#: S1 over the stimulus. A determinant that fires gives its atoms several times as much.
_CRITICAL = 1 / 8
#: S2 over S1.
_DRIFT = 9 / 8
#: The least K0·S1, and the least K0 times one tick's charge. So steep a curve makes a determinant
#: fire, where a gentle one would let it hover.
_STEEPNESS, _LEAP = 64, 4
#: Kd/(S2 − S1)
_PACE = 0.05
#: What errors of a tenth in Krev, Y and the critical point can do to a charge, either way.
_MARGIN = 1.5
#: Of the charge that the smallest cue needs, attention leaks this share.
_LEAK = 1 / 4
#: To excite the cue, to link or to light the atoms, and to fire once more.
_OVERHEAD = 4
#: Fading changes no recall until other showings come to so many times the net's capacity.
_PATIENCE = 4
#: With no task a life has no known end, so links fade as slowly as 32 bits allow, if not slower.
_ENDLESS_LOSS = 2.0**-28


def with_constants(spec: EnsembleNetSpec, patterns: int) -> EnsembleNetSpec:
    """Each default follows from the keys before it, given or not. `patterns` are the task's."""
    net, c = spec.net, spec.constants
    s1 = c.s1 or (c.scp0 or c.s2 or _CRITICAL * c.stimulus * _DRIFT) / _DRIFT
    s2 = c.s2 or max(s1 * _DRIFT, c.scp0 or 0)
    excited = min(c.ycp + 0.5, 1)
    # A smaller ensemble would need more Krev, and then U could not tell the directions apart.
    sized = max(net.volume, 4)
    krev = c.krev or math.sqrt(s1 * (1 - c.kstm) / (_MARGIN * sized * excited))
    miss = 2.0 ** -lenience(net.volume)  # about what a silent input costs, in atoms
    weakest_cue = net.cue_bits - (net.volume - net.cue_bits) * miss / excited
    charge = min(weakest_cue, net.cue_bits * (c.vigilance or 1)) * krev**2 * excited
    charging = _MARGIN * s2 / charge
    ticks = c.ticks or min(math.ceil(charging * (1 + _LEAK / 2)) + _OVERHEAD, MAX_TICKS)
    derived = {
        "s1": s1,
        "scp0": (s1 + s2) / 2,
        "s2": s2,
        "kd": _PACE * max(s2 - s1, 0),
        "k0": max(_STEEPNESS / s1, _LEAP / charge),
        "krev": krev,
        "katt": (1 - _LEAK / max(charging, 4)) / c.kstm,
        "vigilance": 1 - 1 / (2 * sized),  # half an atom may be wanting
    }
    keys: dict[str, Any] = {name: float(f"{value:.6g}") for name, value in derived.items()}
    loss = 2 * miss / net.volume / (max(_PATIENCE * net.neurons, patterns) * ticks)
    loss = loss if patterns else min(loss, _ENDLESS_LOSS)
    keys |= {"ticks": ticks, "ithr": 1 - 2.0 ** max(math.floor(math.log2(loss)), -36)}
    return spec.defaulting({f"constants.{name}": value for name, value in keys.items()})


def with_formats(spec: EnsembleNetSpec) -> EnsembleNetSpec:
    """Wide enough to feel one silent input, and to let a link fade to an eighth."""
    c, given = spec.constants, spec.numbers.signal
    miss = c.krev**2 * 2.0 ** -lenience(spec.net.volume)

    def bits(size: float, least: int, most: int) -> int:
        return min(max(least, math.ceil(math.log2(size))), most)

    signal = given.fraction if given else 15
    formats = {
        "signal": Format(1, signal, signed=False),
        "weight": Format(1, bits(8 / (1 - c.ithr or 1), signal, 40), signed=False),
        "sum": Format(1 + bits(2 * (c.stimulus + 1), 2, 12), bits(4 / miss, 14, 26)),
        "slope": Format(bits(8 * c.k0, 1, 23), bits(2048 / c.k0, 4, 16), signed=False),
        "gain": Format(0, bits(2 * spec.net.volume / c.krev**2, 16, 22), signed=False),
    }
    return spec.defaulting({f"numbers.{key}": str(form) for key, form in formats.items()})
