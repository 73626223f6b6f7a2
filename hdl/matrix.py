"""The synapse engine for a large net in which every signal feeds every neuron.

Signal i then meets its weights in lane ``i % lanes`` only, and all neurons have the same
neighbours. So a lane needs no schedule and no copy of the others' signals: it is one block RAM, one
multiplier and a few registers, and a relay of them can fill a chip.
"""

from typing import Any

import numpy as np
from amaranth import Array, Cat, Const, Module, Mux, Signal, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import Timeline, delayed, shape_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.lanes import Lanes, Shelves, locate, reach_cycles
from cognimat.hdl.ram import Ram
from cognimat.hdl.stored import stored
from cognimat.hdl.synapses import Engine
from cognimat.spec.neuron import NeuronFormats
from cognimat.spec.state import StateTable
from cognimat.spec.synapses import Topology

_GROUP, _FEWEST_LANES = 16, 32
_WRITE = 1  #: Only the bus writes weights, so there is nothing to wait for.


def suits_matrix(topology: Topology, lanes: int) -> bool:
    signals = np.arange(topology.inputs + topology.neurons)
    fitting = lanes >= _FEWEST_LANES and lanes.bit_count() == 1 and len(signals) % lanes == 0
    return fitting and np.array_equal(topology.sources, np.tile(signals, topology.neurons))


class Matrix(Engine):
    """A neuron takes one beat for each *part* of the signals, of which each lane has one."""

    def __init__(
        self, table: StateTable, topology: Topology, n: NeuronFormats, *, lanes: int
    ) -> None:
        self._lanes = Lanes(lanes, _GROUP, read_cycles=2)
        self._parts = (topology.inputs + topology.neurons) // lanes
        self._part_bits = (self._parts - 1).bit_length()
        self.rows = max(topology.neurons, 2 << self._part_bits)
        reach = reach_cycles(self._lanes, len(topology.sources), _WRITE)
        self.access_cycles += Access.DEEP_CYCLES + reach
        summed = self._lanes.read_cycles + multiplier.LATENCY + self._lanes.sum_cycles
        super().__init__(table, topology, n, beats=topology.neurons * self._parts, summed=summed)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        running, position, bank = self._count(m)
        part, array = Signal(self._part_bits), self._table["synapse.weight"]
        last = part == self._parts - 1
        m.d.sync += part.eq(Mux(running & ~last, part + 1, 0))
        with Decoder(m, self.access, deep=True) as state:
            place = locate(m, state, self._lanes, array.size, (running, position))
            weights = Shelves(m, state, self._lanes, place, _WRITE).add(array)
            signals = self._signals(m, state, part, bank)
            self._sum_states(m, state)
        products = [
            multiplier.multiply(m, f"weight_{lane}", *factors)
            for lane, factors in enumerate(zip(weights, signals, strict=True))
        ]
        sums = [(self.input, self._lanes.sum(m, products))]
        self._accumulate(m, Timeline(m, running), delayed(m, last, self._summed), sums)
        return m

    def _copy(self, m: Module, state: Decoder, name: str) -> tuple[Value, Value]:
        """y or S as the bus reads it, and the strobe of its write to one neuron."""
        array, fired = self._arrays[name], self.fired
        element = stored(m, state, array, Const(0), (fired.valid, fired.neuron, fired[name]))
        within = state.indices(array)[0] < array.size
        return element, state.access.write & state.hit(array) & within

    def _signals(self, m: Module, state: Decoder, part: Value, bank: Value) -> list[Value]:
        """Each lane's x or y. Its RAM has the two ticks, and zeros where an input's place is and
        for a tick that is `blank`."""
        lanes, fired, array = self._lanes, self.fired, self._arrays["output"]
        inputs, bits = self._topology.inputs, lanes.count.bit_length() - 1
        (_, loading), clear = self._copy(m, state, "output"), state.access.clear
        clear = Const(0) if array.kept else clear
        signal = Signal(bits + len(part))
        m.d.comb += signal.eq(inputs + Mux(fired.valid, fired.neuron, state.indices(array)[0]))
        row = Cat(signal[bits:], bank ^ fired.valid)
        word = Mux(fired.valid, fired.output, state.access.write_data)[: array.format.width]
        told = {
            "write": fired.valid | loading,
            "clear": clear,
            "lane": signal[:bits],
            "write_row": Mux(clear, state.access.address[: len(row)], row),
            "word": word,
            "read_row": Cat(part, bank, self.blank),
        }
        heard = {name: lanes.spread(m, delayed(m, value, 1)) for name, value in told.items()}

        initial = np.zeros(lanes.count * self._parts, np.int64)
        initial[inputs:] = array.codes(array.initial)
        signals, shape = [], shape_of(array.format)
        for lane in range(lanes.count):
            ram = Ram(shape, 4 << len(part), init=initial[lane :: lanes.count].tolist())
            m.submodules[f"signals_{lane}"] = ram
            here = {name: values[lane] for name, values in heard.items()}
            m.d.comb += [
                ram.read_row.eq(here["read_row"]),
                ram.write.eq(here["write"] & (here["lane"] == lane) | here["clear"]),
                ram.write_row.eq(here["write_row"]),
                ram.write_data.eq(here["word"]),
            ]
            x = Signal(shape, reset_less=True)
            mine = list(self.inputs)[lane :: lanes.count]
            mine += [Const(0)] * (self._parts - len(mine))
            if lane < inputs:
                m.d.sync += x.eq(Array(mine)[here["read_row"][: len(part)]])
            signals.append(ram.read_data | x if lane < inputs else ram.read_data)
        return signals

    def _sum_states(self, m: Module, state: Decoder) -> None:
        """Σ S is gathered as the neurons fire, and corrected when the bus changes one."""
        array, fired = self._arrays["state"], self.fired
        (old, loading), shape = self._copy(m, state, "state"), self.neighbours.shape()
        initial = int(array.codes(array.initial).sum())
        whole, so_far = Signal(shape, init=initial, reset_less=array.kept), Signal(shape)
        change = state.access.write_data[: len(old)].as_signed() - delayed(m, old, 1)
        with m.If(fired.valid & (fired.neuron == array.size - 1)):
            m.d.sync += [whole.eq(so_far + fired.state), so_far.eq(0)]
        with m.Elif(fired.valid):
            m.d.sync += so_far.eq(so_far + fired.state)
        with m.If(loading):
            m.d.sync += whole.eq(whole + change)
        m.d.sync += self.neighbours.eq(Mux(self.blank, 0, whole))
