"""A recurrent net of dynamic neurons, which all step together."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.cog import Model
from cognimat.golden.generator import draw
from cognimat.golden.jit import Numbers
from cognimat.golden.neuron import Neurons, fire
from cognimat.golden.probe import note_range
from cognimat.golden.rounding import Rounder, zero
from cognimat.golden.synapses import Synapses, neighbours_sum, weighted_sum
from cognimat.spec.dynamic_net.design import NetDesign
from cognimat.spec.formats import Narrowing


class Net(NamedTuple):
    synapses: Synapses
    neurons: Neurons
    shares: Numbers
    y: Numbers
    outputs: int
    chooses: bool
    switches: bool
    signal: Rounder  #: The range of an input, and the count of those at its ends.
    rounding: Numbers
    samples: Numbers

    def step(self, sample: Numbers, result: Numbers) -> bool:
        s, n, y, signal = self.synapses, self.neurons, self.y, self.signal
        inputs = len(s.signals) - len(y)
        noise = draw(self.rounding, 0) if len(self.rounding) else np.uint64(0)
        self.samples[0] += np.uint64(1)
        for i in range(inputs):
            x = s.signals[i] = sample[i]
            note_range(signal.tally, x, signal.low + 1, signal.high - 1)
            signal.saturations[0] += np.uint64((x <= signal.low) | (x >= signal.high))
        for j in range(len(y)):
            if sample[inputs + 1]:  # the first of an episode
                y[j] = n.potential[j] = n.state[j] = 0
            s.signals[inputs + j], s.states[inputs + j] = y[j], n.state[j]

        for j in range(len(y)):
            neighbours = neighbours_sum(s, j) if n.k6[j] else zero(y)
            y[j] = fire(n, j, weighted_sum(s, j), neighbours, self.shares[j], noise)

        best, first_output = 0, len(result) - self.outputs
        for j in range(self.outputs):
            best = j if n.potential[j] > n.potential[best] else best
            result[first_output + j] = y[j]
            if self.switches:
                result[j] = n.potential[j] > 0
        if self.chooses:
            result[0] = best
        return True


class NetModel(Model):
    def __init__(self, design: NetDesign, *, fixed: bool) -> None:
        self._state = state = design.layout.state.initial(fixed=fixed)
        n = design.formats
        signal = Narrowing(n.signal, n.signal, key=f"{n.section}.signal")
        kernel = Net(
            Synapses.of(design.topology, state["synapse.weight"]),
            Neurons.of(n, state),
            design.shares.astype(state["neuron.state"].dtype),
            state["neuron.output"],
            design.outputs,
            design.chooses,
            design.switches,
            Rounder.of(signal, state["clipped"]),
            state.get("generator.rounding", np.zeros((0, 2), np.uint64)),
            state["samples"].reshape(1),
        )
        super().__init__(design.layout, kernel, fixed=fixed)
