"""What evolution may change of a net: its numbers as genes, and its structure by mutation."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cognimat.dynamic_net.resolve import design_of
from cognimat.dynamic_net.resolve_net import ABSENT, DEFAULTS
from cognimat.golden.dynamic_net import NetModel
from cognimat.golden.jit import Numbers
from cognimat.kinds import find_kind
from cognimat.search.evolution import Genome
from cognimat.spec.dynamic_net.schema import DynamicNetSpec
from cognimat.spec.neuron import ACTIVATIONS
from cognimat.spec.synapses import MAX_SYNAPSES, signal_names

#: Rates act over orders of magnitude, so a gene multiplies one by this to its power.
_RATE_FACTOR = np.e**2


@contextmanager
def net_genome(spec: DynamicNetSpec, *, fixed: bool) -> Iterator[Genome]:
    model = NetModel(design_of(spec), fixed=fixed)
    with find_kind(spec.kind).fitness(spec, model) as play:
        yield _NetGenome(spec, model, play)


class _NetGenome(Genome):
    spec: DynamicNetSpec

    def __init__(
        self, spec: DynamicNetSpec, model: NetModel, play: Callable[[], tuple[float, int]]
    ) -> None:
        self._model, self._play, self._topology = model, play, design_of(spec).topology
        names = dict.fromkeys(
            n for n in spec.evolve.coefficients if n not in ABSENT[spec.net.neuron]
        )
        table = model.layout.state
        self._arrays = [table["synapse.weight"], *(table[f"neuron.{name}"] for name in names)]

        def joined(part: Callable[[Any], Any]) -> Numbers:
            return np.concatenate([np.broadcast_to(part(a), a.shape) for a in self._arrays])

        self._start, self._step = joined(lambda a: a.initial), joined(lambda a: a.format.step)
        self._range = joined(lambda a: a.format.min_code), joined(lambda a: a.format.max_code)
        self._is_rate = joined(lambda a: a.name == "neuron.k5") & (self._start != 0)
        ends = np.cumsum([0, *(array.size for array in self._arrays)]).tolist()
        self._spans = [slice(*pair) for pair in itertools.pairwise(ends)]
        super().__init__(spec, len(self._start))

    def _codes(self, genes: Numbers) -> list[Numbers]:
        """Both arithmetics search the same box. Only fixed point rounds within it."""
        scaled = self._start * _RATE_FACTOR ** genes.clip(-32, 32)
        # A rate stays at a code or more, so that state memory is never evolved away.
        scaled = np.copysign(np.maximum(np.abs(scaled), 1), scaled)
        codes = np.where(self._is_rate, scaled, self._start + genes / self._step).clip(*self._range)
        codes = np.rint(codes).astype(np.int64) if self._model.fixed else codes
        return [codes[..., span] for span in self._spans]

    def evaluate(self, genes: Numbers) -> tuple[list[float], int]:
        names, outcomes = [array.name for array in self._arrays], []
        for candidate in zip(*self._codes(genes), strict=True):
            self._model.write(dict(zip(names, candidate, strict=True)))
            outcomes.append(self._play())
        return [fitness for fitness, _ in outcomes], sum(steps for _, steps in outcomes)

    def express(self, genes: Numbers) -> DynamicNetSpec:
        keys = {}
        for array, codes in zip(self._arrays, self._codes(genes), strict=True):
            # A spec may not hold a number that its format would turn into 0, or a k2 into 1.
            near = np.rint(codes) * array.format.step
            values = np.where((near == 0) | (near == 1), near, codes * array.format.step) + 0.0
            if array.name == "synapse.weight":
                rows = np.split(values, self._topology.starts[1:-1])
                keys["net.weights"] = [row.tolist() for row in rows]
            else:
                keys[array.name.replace("neuron.", "net.")] = values.tolist()
        if "net.threshold" in keys:  # the gene is k4·Q
            keys["net.k4"] = [1.0] * self._topology.neurons
        return self.spec.changed(keys)

    def mutant(self, random: np.random.Generator) -> DynamicNetSpec | None:
        net, topology = self.spec.net, self._topology
        weights = net.weights or [[0.0] * count for count in topology.fan_ins]
        rows = [
            dict(zip(*pair, strict=True)) for pair in zip(topology.names(), weights, strict=True)
        ]
        lists = {name: list(getattr(net, name)) for name in DEFAULTS}
        signals = signal_names(topology.inputs, net.neurons)
        open_rows, room = (
            [r for r in rows if len(r) < len(signals)],
            MAX_SYNAPSES - len(topology.sources),
        )
        # A new neuron is joined as densely as the others are.
        share = len(topology.sources) / (net.neurons * len(signals))

        def pick(among: list[Any]) -> Any:
            return among[random.integers(len(among))]

        def connect() -> None:
            row = pick(open_rows)
            row[pick([name for name in signals if name not in row])] = 0.0

        def prune() -> None:
            weakest = sorted(((row, n) for row in rows for n in row), key=lambda s: abs(s[0][s[1]]))
            row, name = pick(weakest[:3])
            del row[name]

        def bend() -> None:
            j = random.integers(net.neurons)
            lists["activation"][j] = pick([f for f in ACTIVATIONS if f != net.activation[j]])

        def grow() -> None:
            """The new neuron has no effect until its weights move."""
            rows.append({name: 0.0 for name in signals if random.random() < share})
            for j, row in enumerate(rows):
                if j == 0 or random.random() < share:
                    row[f"n{net.neurons}"] = 0.0
            for values in lists.values():
                values.append(values[-1])

        possible = {
            "synapses": [connect] * bool(open_rows and room)
            + [prune] * (len(topology.sources) > 1),
            "activations": [bend],
            "neurons": [grow]
            * (net.neurons < self.spec.evolve.max_neurons and room > 2 * len(signals)),
        }
        moves = [move for part in self.spec.evolve.structure for move in possible[part]]
        if not moves:
            return None
        pick(moves)()
        keys: dict[str, Any] = {"neurons": len(rows), "sources": [list(row) for row in rows]}
        keys |= {"weights": [list(row.values()) for row in rows], **lists}
        return self.spec.changed({f"net.{key}": value for key, value in keys.items()})
