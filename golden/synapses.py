"""The synapse engine: for each neuron, exact sums over the signals that feed it."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.jit import Number, Numbers, reordering
from cognimat.golden.rounding import index, zero
from cognimat.spec.synapses import Topology


class Synapses(NamedTuple):
    starts: Numbers
    sources: Numbers
    weights: Numbers
    signals: Numbers  #: This tick's inputs, and the last tick's outputs.
    states: Numbers  #: The last tick's S of each signal; 0 for an input.

    @classmethod
    def of(cls, topology: Topology, weights: Numbers) -> "Synapses":
        signals = np.zeros(topology.inputs + topology.neurons, weights.dtype)
        wiring = (part.astype(np.uint32) for part in (topology.starts, topology.sources))
        return cls(next(wiring), next(wiring), weights, signals, signals.copy())


@reordering
def weighted_sum(s: Synapses, j: int) -> Number:
    """Σ w·y"""
    total = zero(s.weights)
    for k in range(s.starts[j], s.starts[j + 1]):
        total += s.weights[index(k)] * s.signals[s.sources[index(k)]]
    return total


@reordering
def neighbours_sum(s: Synapses, j: int) -> Number:
    """Σ S"""
    total = zero(s.weights)
    for k in range(s.starts[j], s.starts[j + 1]):
        total += s.states[s.sources[index(k)]]
    return total
