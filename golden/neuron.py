"""The dynamic neuron with state memory. `spec/neuron.py` has its equations."""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.activation import Activations, activate
from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import Rounder, limit, narrow, round_off, zero
from cognimat.spec.neuron import NeuronFormats
from cognimat.spec.state import State


class Neurons(NamedTuple):
    """Each array has an entry for each neuron. A `scale` aligns a term with its sum."""

    k1: Numbers
    k2: Numbers
    k3: Numbers
    k5: Numbers
    k6: Numbers
    threshold: Numbers
    dead_band: Numbers
    s_min: Numbers
    s_max: Numbers
    activity_range: Numbers
    activation: Numbers
    potential: Numbers
    state: Numbers
    activity: Numbers
    p_max: Numbers
    functions: Activations
    to_drive: Rounder
    to_potential: Rounder
    to_error: Rounder
    to_gap: Rounder
    to_state: Rounder
    potential_scales: tuple[int, ...]
    error_scales: tuple[int, ...]
    gap_scale: int
    state_scales: tuple[int, ...]

    @classmethod
    def of(cls, n: NeuronFormats, state: State) -> "Neurons":
        """It works on the arrays ``neuron.*`` and the counters ``saturations.*`` of `state`."""
        arrays = (*n.coefficients, "potential", "state", "activity", "p_max")
        echo, terms = n.gain.times(n.state), (n.gain.times(n.drive), n.gain.times(n.potential))
        rates = n.rate.times(n.drive), n.rate.times(n.to_gap.target)
        return cls(
            **{name: state[f"neuron.{name}"].reshape(-1) for name in arrays},
            functions=Activations.of(n.curve),
            to_drive=Rounder.of(n.to_drive, state["saturations.drive"]),
            to_potential=Rounder.of(n.to_potential, state["saturations.potential"]),
            to_error=Rounder.of(n.to_error, state["saturations.drive"]),
            to_gap=Rounder.of(n.to_gap),
            to_state=Rounder.of(n.to_state, state["saturations.state"]),
            potential_scales=tuple(map(n.to_potential.source.gain_from, (*terms, echo, n.drive))),
            error_scales=tuple(map(n.to_error.source.gain_from, (n.potential, echo))),
            gap_scale=n.to_gap.source.gain_from(n.state),
            state_scales=tuple(map(n.to_state.source.gain_from, rates)),
        )


@inline
def fire(n: Neurons, j: int, total: Number, neighbours: Number, share: Number, noise: Any) -> Any:
    """One tick of neuron j, given Σ w·y, its neighbours' Σ S and 1 over their number. Returns y."""
    s, (a, b, c, d) = n.state[j], n.potential_scales
    drive, echo = narrow(total, n.to_drive, noise, j), n.k3[j] * s
    exact = n.k1[j] * drive * a + n.k2[j] * n.potential[j] * b + echo * c - n.threshold[j] * d
    rounded = round_off(exact, n.to_potential, noise, j)
    p = n.potential[j] = limit(rounded, -n.p_max[0], n.p_max[0], n.to_potential)

    error = narrow(p * n.error_scales[0] - echo * n.error_scales[1], n.to_error, noise, j)
    dead = error - min(max(error, -n.dead_band[j]), n.dead_band[j])
    gap = zero(n.state)
    if n.k6[j] and share:
        gap = narrow(neighbours * share - s * n.gap_scale, n.to_gap, np.uint64(0), 0)
    change = n.k5[j] * dead * n.state_scales[0] + n.k6[j] * gap * n.state_scales[1]
    s = limit(s + round_off(change, n.to_state, noise, j), n.s_min[j], n.s_max[j], n.to_state)
    n.state[j], n.activity[j] = s, classify(s, n.s_min[j], n.s_max[j], n.activity_range[j])
    return activate(n.functions, n.activation[j], p)


@inline
def classify(s: Number, s_min: Number, s_max: Number, reach: Number) -> int:
    """The index in `ACTIVITIES`. Where classes overlap, the first of these holds."""
    if s == 0:
        return 0
    if s <= s_min or s >= s_max:
        return 1 if s <= s_min else 5
    if s < 0:
        return 2 if s <= s_min + reach else 3
    return 4 if s >= s_max - reach else 3
