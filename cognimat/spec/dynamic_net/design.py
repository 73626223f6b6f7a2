"""What a resolved net implies. The golden model and the RTL share this, and nothing else."""

from dataclasses import replace
from typing import Any

import numpy as np

from cognimat.errors import InputError
from cognimat.spec.dynamic_net.schema import Net, NetNumbers
from cognimat.spec.formats import FLAG, Format, check_constant
from cognimat.spec.neuron import ACTIVATIONS, ACTIVITIES, NeuronFormats
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Array, Layout, StateTable, counter, generator, setting
from cognimat.spec.synapses import Topology
from cognimat.spec.task import Space

COUNTERS = (
    "samples",
    "clipped",
    *(f"saturations.{name}" for name in ("drive", "potential", "state")),
)
#: The format of each coefficient, by its key in ``[numbers]``.
FORMAT_KEYS = {
    **dict.fromkeys(("k1", "k2", "k3"), "gain"),
    **dict.fromkeys(("k5", "k6"), "rate"),
    **dict.fromkeys(("threshold", "dead_band"), "drive"),
    **dict.fromkeys(("s_min", "s_max", "activity_range"), "state"),
}


class NetDesign:
    """The first `net.outputs` neurons are the result. `path` is its place in a larger cog."""

    def __init__(
        self,
        net: Net,
        numbers: NetNumbers,
        actions: Space | None,
        *,
        seed: int,
        lanes: int,
        path: str = "",
    ) -> None:
        self.topology = topology = Topology.of(len(net.centre), net.neurons, net.sources)
        self.outputs, self.lanes = net.outputs, min(lanes, len(topology.sources))
        self._section = "net.numbers" if path else "numbers"
        self.formats = n = NeuronFormats(
            **{key: form for key, form in numbers if isinstance(form, Format)},
            fan_in=int(topology.fan_ins.max()),
            roundings={key: mode or numbers.rounding for key, mode in numbers.roundings},
            section=self._section,
        )
        #: The action is the output neuron with the highest P, or a switch for each, or neither.
        self.chooses = bool(actions and actions.discrete and net.outputs > 1)
        self.switches = bool(actions and actions.levels and not self.chooses)
        each = (net.neurons,)
        table = StateTable(
            *self._settings(net),
            Array("neuron.potential", n.potential, each),
            Array("neuron.state", n.state, each),
            Array("neuron.output", n.signal, each),
            Array("neuron.activity", Format.counting_to(len(ACTIVITIES) - 1), each, exact=True),
            generator("generator.rounding", seed, int(n.noise_bits > 0), path),
            *map(counter, COUNTERS),
        )
        wiring = repr((topology, n, self.chooses))
        self.layout = Layout(self._sample(net), self._result(actions), table, wiring)

    def bind(self, table: StateTable) -> None:
        """Take addresses and initial values from `table`, which may be a view of a larger one."""
        self.layout = replace(self.layout, state=table)

    @property
    def shares(self) -> Any:
        """1 over each neuron's neighbours, or 0 if it has none, in codes not yet rounded."""
        count = self.topology.neighbours
        return (count > 0) / np.maximum(count, 1) / self.formats.share.step

    def _settings(self, net: Net) -> list[Array]:
        n, count = self.formats, len(self.topology.sources)
        weights = np.concatenate(net.weights) if net.weights else np.zeros(count)
        sizes = np.where(weights == 0, np.inf, np.abs(weights))
        # Only the extremes can be out of range, or become 0.
        for s in (weights.argmin(), weights.argmax(), sizes.argmin()):
            self._check(weights[s], n.weight, f"weights[{self.topology.targets[s]}]", "weight")
        arrays = [setting("synapse.weight", n.weight, weights, kept=True)]
        values = {name: getattr(net, name) for name in FORMAT_KEYS}
        values["threshold"] = np.multiply(net.k4, net.threshold)
        for name, each in values.items():
            form = n.coefficients[name]
            for value in np.unique(each):
                self._check(value, form, name, FORMAT_KEYS[name], decay=name == "k2")
            arrays.append(setting(f"neuron.{name}", form, each, kept=True))
        if (n.state.quantise(net.s_min) > n.state.quantise(net.s_max)).any():
            raise InputError("must not be above net.s_max; lower it", key="net.s_min")
        self._check(net.p_max, n.p_max, "p_max", "potential")
        functions = [ACTIVATIONS.index(name) for name in net.activation]
        form = n.coefficients["activation"]
        return [
            *arrays,
            setting("neuron.activation", form, functions, exact=True, kept=True),
            setting("neuron.p_max", n.p_max, net.p_max),
        ]

    def _check(
        self, value: float, form: Format, key: str, remedy: str, decay: bool = False
    ) -> None:
        check_constant(
            value, form, key=f"net.{key}", remedy=f"{self._section}.{remedy}", decay=decay
        )

    def _sample(self, net: Net) -> Port:
        """It has an episode's fields, so that it suits every task. Only `first` has a bit."""
        inputs = Field(
            "observation", self.formats.signal, (len(net.centre),), net.spread, net.centre
        )
        names = ("reward", "first", "terminated", "truncated", "slot")
        return Port(
            inputs,
            *(Field(name, Format.counting_to(name == "first"), exact=True) for name in names),
        )

    def _result(self, actions: Space | None) -> Port:
        output = Field("output", self.formats.signal, (self.outputs,))
        if actions is None:
            return Port(output)
        low, high = np.array(actions.bounds)
        if not actions.levels:
            return Port(replace(output, unit=(high - low) / 2, origin=(low + high) / 2))
        form = Format.counting_to(self.outputs - 1) if self.chooses else FLAG
        return Port(Field("action", form, low.shape, origin=low, exact=True), output)
