"""A cognitive map, whose concepts all step together and may be measured."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.cog import Model
from cognimat.golden.concept import Concepts, conclude, fuse, infer, signal
from cognimat.golden.jit import Numbers, inline
from cognimat.golden.probe import note_range
from cognimat.golden.rounding import Rounder, index, zero
from cognimat.golden.synapses import Synapses, weighted_sum
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.spec.formats import Narrowing


class Sensors(NamedTuple):
    """`slots` has each concept's place among the others' entries, or −1."""

    slots: Numbers
    k1: Numbers
    k2: Numbers
    takes_max: Numbers
    tolerance: Numbers
    residual: Numbers


@inline
def tick(s: Synapses, n: Concepts, sensors: Sensors, sample: Numbers, first: bool) -> bool:
    """Returns the alarm. On the `first` tick, every concept rests at its initial value."""
    count, alarm = len(sensors.k1), False
    for j in range(len(n.state)):
        s.signals[j] = signal(n, j)
    for j in range(len(n.state)):
        if first:
            n.state[j] = n.initial[j]
        resting = first or n.held[j] != 0
        t = c = infer(n, j, weighted_sum(s, j), resting)
        unmoved = resting
        if count and sensors.slots[j] >= 0:
            k = index(sensors.slots[j])
            sensors.residual[k] = zero(n.state)
            if not sample[index(count) + k]:
                t = fuse(n, c, sample[k], sensors.takes_max[k] != 0, sensors.k1[k], sensors.k2[k])
                unmoved = first
                if not resting:
                    sensors.residual[k] = c - sample[k]
                    alarm |= abs(c - sample[k]) >= sensors.tolerance[k]
        conclude(n, j, t, unmoved)
    return alarm


class Kernel(NamedTuple):
    synapses: Synapses
    concepts: Concepts
    sensors: Sensors
    outputs: Numbers  #: The concepts whose values the result has,
    watched: Numbers  #: and the slots of its residuals.
    measurement: Rounder  #: Its range, and the count of those at its ends.
    started: Numbers
    samples: Numbers
    alarms: Numbers

    def step(self, sample: Numbers, result: Numbers) -> bool:
        count, ends = len(self.sensors.k1), self.measurement
        for k in range(count):
            if not sample[count + k]:
                note_range(ends.tally, sample[k], ends.low + 1, ends.high - 1)
                ends.saturations[0] += np.uint64((sample[k] <= ends.low) | (sample[k] >= ends.high))
        first = sample[2 * count] != 0 or self.started[0] == 0
        alarm = tick(self.synapses, self.concepts, self.sensors, sample, first)
        self.started[0] = 1
        self.samples[0] += np.uint64(1)
        self.alarms[0] += np.uint64(alarm)

        for k in range(len(self.outputs)):
            result[k] = self.concepts.state[self.outputs[k]]
        for k in range(len(self.watched)):
            result[len(self.outputs) + k] = self.sensors.residual[self.watched[k]]
        result[len(result) - 1] = alarm
        return True


class MapModel(Model):
    def __init__(self, design: MapDesign, *, fixed: bool) -> None:
        self._state = state = design.layout.state.initial(fixed=fixed)
        value, slots = design.rule.value, design.slots
        reals = np.zeros(len(design.roster.measured), state["concept.state"].dtype)
        self.kernel = Kernel(
            Synapses.of(design.topology, state["synapse.weight"]),
            Concepts.of(design.rule, state),
            Sensors(
                slots,
                state.get("sensor.k1", reals),
                state.get("sensor.k2", reals),
                state.get("sensor.takes_max", np.zeros(0, np.int64)),
                state.get("sensor.tolerance", reals),
                reals,
            ),
            np.array(design.outputs, np.uint32),
            slots[design.roster.watched].astype(np.uint32),
            Rounder.of(Narrowing(value, value, key="numbers.value"), state["clipped"]),
            *(state[name].reshape(1) for name in ("started", "samples", "alarms")),
        )
        super().__init__(design.layout, self.kernel, fixed=fixed)
