"""The synapse engine: for each neuron in turn, exact sums over the signals that feed it.

Synapse k lies in lane ``k % lanes`` of row ``k // lanes``, with no padding. A *beat* reads one row
for one neuron, with the other neurons' lanes masked. So a tick has a beat for each row, and at most
one more for each neuron, however sparse or uneven the net is.
"""

import itertools
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl import multiplier
from cognimat.hdl.block import Timeline, adder_tree, beats_for, delayed, row_and_lane, shape_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.rounding import saturate
from cognimat.hdl.stored import constant, stored
from cognimat.spec.concept import ConceptRule
from cognimat.spec.neuron import NeuronFormats
from cognimat.spec.state import StateTable
from cognimat.spec.synapses import Topology

#: Terms that one cycle adds up.
_RADIX = 8
_OF_NEURONS = MappingProxyType({"output": "neuron.output", "state": "neuron.state"})


class Engine(wiring.Component):
    """Holds ``synapse.weight``, and the last tick's ``neuron.output`` and ``neuron.state``.

    After `start`, `due` is high once for each `neuron`, in order, and its sums follow in the next
    cycle. The last are there `latency` cycles after `start`. Until then `inputs` must be steady,
    and so must `blank`, with which the last tick counts as all zeros.

    `fired` stores a neuron's new y and S. They take effect together, when the last one is stored.

    `arrays` may name others for y and S. Without one for S, there is no sum of `neighbours`.
    A tick has so many `beats`, and each one's sums are known `summed` cycles after it.
    """

    rows: int
    access_cycles = Access.CYCLES

    def __init__(
        self,
        table: StateTable,
        topology: Topology,
        n: NeuronFormats | ConceptRule,
        *,
        beats: int,
        summed: int,
        arrays: Mapping[str, str] = _OF_NEURONS,
    ) -> None:
        self._table, self._topology, self._formats = table, topology, n
        self._arrays = {name: table[array] for name, array in arrays.items()}
        self._length, self._summed, self.latency = beats, summed, beats + summed + 1
        fired = {"neuron": range(topology.neurons), "valid": 1}
        fired |= {name: shape_of(array.format) for name, array in self._arrays.items()}
        neighbours = shape_of(n.neighbours) if isinstance(n, NeuronFormats) else 0
        super().__init__(
            {
                "start": In(1),
                "blank": In(1),
                "inputs": In(shape_of(n.signal, topology.inputs)),
                "due": Out(1),
                "neuron": Out(range(topology.neurons)),
                "input": Out(shape_of(n.input)),
                "neighbours": Out(neighbours),
                "fired": In(data.StructLayout(fired)),
                "access": In(Access(table.address_bits)),
            }
        )

    def _count(self, m: Module) -> tuple[Signal, Signal, Signal]:
        """Whether this cycle is a beat, its number, and the bank that holds the last tick."""
        running, position = Signal(), Signal(range(self._length))
        ending = position == self._length - 1
        m.d.sync += running.eq(self.start | running & ~ending)
        m.d.sync += position.eq(Mux(running & ~ending, position + 1, 0))
        bank = Signal(reset_less=self._table.all_kept)
        with m.If(self.fired.valid & (self.fired.neuron == self._topology.neurons - 1)):
            m.d.sync += bank.eq(~bank)
        return running, position, bank

    def _accumulate(
        self, m: Module, beats: Timeline, last: Value, sums: Sequence[tuple[Value, Value]]
    ) -> None:
        """Add each beat's sums to their outputs, up to a neuron's `last`."""
        adding, fresh, neurons = beats.at(self._summed), Signal(init=1), self._topology.neurons
        m.d.comb += self.due.eq(adding & last)
        m.d.sync += [output.eq(Mux(fresh, 0, output) + part) for output, part in sums]
        m.d.sync += fresh.eq(~adding | self.due)
        with m.If(self.due):
            m.d.sync += self.neuron.eq(Mux(self.neuron == neurons - 1, 0, self.neuron + 1))


class Synapses(Engine):
    """For any topology. The code `centre` is taken off each y before it is weighted."""

    def __init__(
        self,
        table: StateTable,
        topology: Topology,
        n: NeuronFormats | ConceptRule,
        *,
        lanes: int,
        arrays: Mapping[str, str] = _OF_NEURONS,
        centre: int = 0,
    ) -> None:
        self._lanes, self._centre = lanes, centre
        self._beats = list(self._schedule(topology, lanes))
        self._levels = next(levels for levels in itertools.count(1) if _RADIX**levels >= lanes)
        self.rows = 2 << (topology.neurons - 1).bit_length()
        beats, summed = len(self._beats), 2 + multiplier.LATENCY + self._levels
        super().__init__(table, topology, n, beats=beats, summed=summed, arrays=arrays)

    @staticmethod
    def _schedule(topology: Topology, lanes: int) -> Any:
        sources = topology.sources.tolist()

        def lane(k: int) -> dict[str, int]:
            outside = sources[k] < topology.inputs
            index = sources[k] - (0 if outside else topology.inputs)
            return {"index": index, "input": outside, "neuron": not outside}

        for start, end in zip(
            topology.starts[:-1].tolist(), topology.starts[1:].tolist(), strict=True
        ):
            rows = range(start // lanes, (end - 1) // lanes + 1) if end > start else [0]
            for row in rows:
                synapses = range(row * lanes, (row + 1) * lanes)
                taps = [lane(k) if start <= k < end else {} for k in synapses]
                yield {"row": row, "last": row == rows[-1], "lanes": taps}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        topology, (running, position, bank) = self._topology, self._count(m)
        tap = {"index": range(max(topology.inputs, topology.neurons)), "input": 1, "neuron": 1}
        shape = {
            "row": range(beats_for(len(topology.sources), self._lanes)),
            "last": 1,
            "lanes": data.ArrayLayout(data.StructLayout(tap), self._lanes),
        }
        beat = constant(m, "beats", data.StructLayout(shape), self._beats, position)
        with Decoder(m, self.access) as state:
            weights = self._weights(m, state, beat.row)
            terms = [
                self._lane(m, state, lane, beat.lanes[lane], weight, bank)
                for lane, weight in enumerate(weights)
            ]

        outputs, parts = (self.input, self.neighbours)[: len(self._arrays)], []
        for output, column in zip(outputs, zip(*terms, strict=True), strict=True):
            sums = list(column)
            for _ in range(self._levels):
                groups = (sums[k : k + _RADIX] for k in range(0, len(sums), _RADIX))
                sums = [delayed(m, adder_tree(m, group), 1) for group in groups]
            parts.append((output, sums[0]))
        self._accumulate(m, Timeline(m, running), delayed(m, beat.last, self._summed - 1), parts)
        return m

    def _weights(self, m: Module, state: Decoder, row: Value) -> list[Value]:
        array, lanes = self._table["synapse.weight"], self._lanes
        bus_row, bus_lane = row_and_lane(m, state.indices(array)[0], lanes)
        codes = array.codes(array.initial)
        return [
            stored(
                m,
                state,
                array,
                row,
                name=f"_{lane}",
                rows=codes[lane::lanes],
                bus_row=bus_row,
                selected=bus_lane == lane,
            )
            for lane in range(lanes)
        ]

    def _lane(
        self, m: Module, state: Decoder, lane: int, tap: Any, weight: Value, bank: Value
    ) -> list[Value]:
        """w·y and S of one synapse. Each lane has its own copy of both ticks."""
        fired, last_tick = self.fired, []
        index = tap.index[: len(fired.neuron)]
        for name, array in self._arrays.items():
            rows = np.zeros(self.rows, np.int64)
            rows[: array.size] = array.codes(array.initial)
            value = stored(
                m,
                state,
                array,
                Cat(index, bank),
                (fired.valid, Cat(fired.neuron, ~bank), fired[name]),
                name=f"_{lane}",
                rows=rows,
                bus_row=Cat(state.indices(array)[0], bank),
            )
            if self._centre and name == "output":
                value, _ = saturate(m, value - self._centre, array.format)
            last_tick.append(Mux(delayed(m, tap.neuron & ~self.blank, 1), value, 0))

        x, signal = (Signal(shape_of(self._formats.signal), reset_less=True) for _ in range(2))
        if self._topology.inputs:
            m.d.sync += x.eq(Mux(tap.input, Array(list(self.inputs))[tap.index], 0))
        m.d.comb += signal.eq(x | last_tick[0])
        product = multiplier.multiply(m, f"weight_{lane}", weight, signal)
        return [product, *(delayed(m, s, multiplier.LATENCY) for s in last_tick[1:])]
