"""What a resolved map implies. The golden model and the RTL share this, and nothing else."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cognimat.spec.cognitive_map.roster import Roster, is_classical
from cognimat.spec.cognitive_map.schema import MapSpec
from cognimat.spec.concept import ConceptRule, Form
from cognimat.spec.formats import FLAG, Format, check_constant
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Array, Layout, StateTable, counter, setting
from cognimat.spec.synapses import Topology

COUNTERS = ("samples", "alarms", "clipped", "saturations.value")
#: A weight smaller than this is a spreadsheet's noise, and may become 0.
NEGLIGIBLE = 2.0**-22


class Folding:
    """From edges to synapses, so that one datapath runs all three classical rules.

    The steepness, a concept's own last value and the 2 of the rescaled rule's 2·(x − ½) all go
    into the weights. The ½ does not go into the bias: once rounded, the two would not cancel.
    """

    def __init__(self, spec: MapSpec) -> None:
        keys, count = spec.map, len(spec.graph.names)
        self._steepness = keys.steepness if is_classical(keys) else 1.0
        #: A synapse's weight for each unit of its edge's.
        self.gain = self._steepness * (2 if keys.rule == "rescaled" else 1)
        edges = np.array(spec.graph.targets) * count + spec.graph.sources
        loops = np.arange(count * (keys.rule in ("modified-kosko", "rescaled"))) * (count + 1)
        pairs, places = np.unique(np.concatenate([edges, loops]), return_inverse=True)
        self._edges, self._loops = places[: len(edges)], places[len(edges) :]
        starts = np.searchsorted(pairs // count, np.arange(count + 1))
        self.topology = Topology(0, starts, pairs % count)

    def fold(self, weights: Any, biases: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        whole = np.bincount(self._edges, weights, len(self.topology.sources))
        whole[self._loops] += 1
        return self.gain * whole, self._steepness * biases

    def unfold_slopes(self, synapses: Any, biases: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """The chain rule: from a gradient by what `fold` returns to one by what it takes."""
        return self.gain * synapses[self._edges], self._steepness * biases


class MapDesign:
    def __init__(self, spec: MapSpec) -> None:
        keys, numbers = spec.map, spec.numbers
        self.roster, self.folding = roster, folding = Roster(spec), Folding(spec)
        self.topology = topology = folding.topology
        self.lanes, self.outputs = min(spec.hardware.lanes, len(topology.sources)), roster.outputs
        form: Form = "pulse" if keys.rule == "pulse" else "published"
        self.rule = rule = ConceptRule(
            "classical" if is_classical(keys) else form,
            keys.activation or "ramp",
            keys.limit,
            keys.rule == "rescaled",
            bool(roster.measured),
            **{key: each for key, each in numbers if isinstance(each, Format)},
            fan_in=int(topology.fan_ins.max()),
            rounding=numbers.rounding,
        )
        check_constant(
            keys.limit + rule.centred / 2, rule.value, key="map.limit", remedy="numbers.value"
        )
        kept = ("state",) if rule.classical else ("state", "cognitive", "output")
        #: The array that the synapses read. Under a classical rule, out is s.
        self.signals = f"concept.{kept[-1]}"
        table = StateTable(
            *self._concept_settings(spec),
            *self._sensor_settings(),
            *(self._each(name, np.arange(topology.neurons)) for name in kept),
            Array("started", FLAG, exact=True),
            *map(counter, COUNTERS),
        )
        wiring = repr((topology, rule, roster.measured, roster.watched, self.outputs))
        self.layout = Layout(self._sample(), self._result(), table, wiring)

    def bind(self, table: StateTable) -> None:
        """Take addresses and initial values from `table`."""
        self.layout = replace(self.layout, state=table)

    @property
    def slots(self) -> NDArray[np.int64]:
        """For each concept, its place among the measurements of a sample, or −1."""
        slots = np.full(self.topology.neurons, -1)
        slots[self.roster.measured] = range(len(self.roster.measured))
        return slots

    def _each(self, name: str, concepts: Any) -> Array:
        scaling = self._scaling(concepts) if name != "output" else ()
        return Array(f"concept.{name}", self.rule.value, (len(concepts),), *scaling)

    def _scaling(self, concepts: Any) -> tuple[Any, Any]:
        return self.roster.unit[concepts], self.roster.origin[concepts]

    def _concept_settings(self, spec: MapSpec) -> list[Array]:
        rule, roster = self.rule, self.roster
        weights, biases = self.folding.fold(spec.graph.weights, roster.biases)
        sizes = np.where(np.abs(weights) < NEGLIGIBLE, np.inf, np.abs(weights))
        # Only the extremes can be out of range, or become 0.
        extremes = weights.argmin(), weights.argmax(), sizes.argmin()
        for k in (k for k in extremes if sizes[k] < np.inf):
            ends = (roster.names[self.topology.sources[k]], roster.names[self.topology.targets[k]])
            key = "the synapse from {!r:.40} to {!r:.40}".format(*ends)
            check_constant(weights[k], rule.weight, key=key, remedy="numbers.weight")
        for j in (int(j) for j in (biases.argmin(), biases.argmax()) if abs(biases[j]) > 0.5):
            with roster.about(j, "bias"):
                check_constant(biases[j], rule.bias, key="", remedy="numbers.bias")
        initial = self._each("initial", np.arange(len(biases)))
        arrays = [
            setting("synapse.weight", rule.weight, weights, kept=True),
            setting("concept.bias", rule.bias, biases, kept=True),
            setting("concept.held", FLAG, roster.held.astype(int), exact=True, kept=True),
            replace(initial, initial=roster.initial / rule.value.step, setting=True, kept=True),
        ]
        gains = {"classical": (), "pulse": ("a", "b"), "published": ("a", "b", "steepness")}
        for name in gains[rule.form]:
            value, key = getattr(spec.map, name), f"map.{name}"
            check_constant(value, rule.gain, key=key, remedy="numbers.gain", decay=len(name) == 1)
            arrays.append(setting(key, rule.gain, value))
        return arrays

    def _sensor_settings(self) -> list[Array]:
        """Each has an entry for each measured concept."""
        rule, roster = self.rule, self.roster
        if not roster.measured:
            return []
        takes_max, k1, k2 = np.array([roster.fusion(j) for j in roster.measured], float).T
        tolerances, units = (
            list(map(roster.tolerance, roster.measured)),
            roster.unit[roster.measured],
        )
        for j, tolerance, *gains in zip(roster.measured, tolerances / units, k1, k2, strict=True):
            with roster.about(j, "tolerance"):
                check_constant(tolerance, rule.tolerance, key="", remedy="numbers.value")
            with roster.about(j, "fusion"):
                for gain in gains:
                    check_constant(gain, rule.gain, key="", remedy="numbers.gain")
        return [
            setting("sensor.k1", rule.gain, k1, kept=True),
            setting("sensor.k2", rule.gain, k2, kept=True),
            setting("sensor.takes_max", FLAG, takes_max, exact=True, kept=True),
            setting("sensor.tolerance", rule.tolerance, tolerances, unit=units, kept=True),
        ]

    def _sample(self) -> Port:
        measured = self.roster.measured
        each = (len(measured),)
        fields = (
            Field("measurement", self.rule.value, each, *self._scaling(measured)),
            Field("missing", FLAG, each, exact=True),
            Field("first", FLAG, exact=True),
        )
        return Port(*(field for field in fields if field.size))

    def _result(self) -> Port:
        watched = self.roster.watched
        fields = (
            Field("value", self.rule.value, (len(self.outputs),), *self._scaling(self.outputs)),
            Field("residual", self.rule.residual, (len(watched),), self.roster.unit[watched]),
            Field("alarm", FLAG, exact=True),
        )
        return Port(*(field for field in fields if field.size))
