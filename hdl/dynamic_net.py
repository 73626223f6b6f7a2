"""A recurrent net of dynamic neurons: the synapse engine, and one neuron that serves them all.

synapses ─► neuron ─► outputs
   ▲          │
   └── y, S ──┘
"""

from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from cognimat.hdl.block import Block, Timeline, delayed, feed, layout_of, shape_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.counters import Counters, add_counters
from cognimat.hdl.generator import Generator
from cognimat.hdl.matrix import Matrix, suits_matrix
from cognimat.hdl.neuron import Neuron
from cognimat.hdl.stored import constant, stored
from cognimat.hdl.synapses import Engine, Synapses
from cognimat.spec.dynamic_net.design import COUNTERS, NetDesign
from cognimat.spec.formats import ELEMENT_TURN


class DynamicNet(Block):
    """Ticks do not overlap, since each reads the last. The result is steady until the next."""

    def __init__(self, design: NetDesign, *, deep: bool = False) -> None:
        self._design, self._deep, layout = design, deep, design.layout
        engine = Matrix if suits_matrix(design.topology, design.lanes) else Synapses
        self._synapses = engine(layout.state, design.topology, design.formats, lanes=design.lanes)
        self._neuron = Neuron(design.formats, staggered=True, deep=deep)
        self.latency = self.interval = self._synapses.latency + deep + self._neuron.latency + 1
        # Two deep decoders lead to the counters.
        own = self._synapses.access_cycles, Access.CYCLES + Access.DEEP_CYCLES * deep
        self.access_cycles = max(own) + Access.DEEP_CYCLES * deep
        self.rows = max(self._synapses.rows, len(COUNTERS))
        super().__init__(layout.state, layout_of(layout.sample), layout_of(layout.result))

    @property
    def depth(self) -> int:
        return self.latency + Counters.depth(len(COUNTERS), deep=self._deep)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, table, i, deep = self._design, self.table, self.i.payload, self._deep
        m.submodules.neuron = neuron = self._neuron
        done, new = neuron.o.valid, neuron.o.payload
        with Decoder(m, self.access, deep=deep) as state:
            synapses = state.add("synapses", self._synapses)
            # The neuron is in its cycle c by the time that row `turn[c]` has been read.
            turn, read = [synapses.neuron], partial(stored, m, state, latency=1 + deep)
            for _ in range(neuron.latency + 1 + deep):
                turn.append(delayed(m, turn[-1], 1))

            given = {
                name: read(table[f"neuron.{name}"], turn[neuron.needed.get(name, 0)])
                for name in design.formats.coefficients
            }
            for name in ("potential", "state", "activity"):
                old = read(table[f"neuron.{name}"], turn[0], (done, turn[-1], new[name]))
                given |= {} if name == "activity" else {name: Mux(i.first, 0, old)}
            shares = design.shares.astype(int).tolist()
            summed = {
                "input": synapses.input,
                "neighbours": synapses.neighbours,
                "share": constant(m, "shares", shape_of(design.formats.share), shares, turn[0]),
                "noise": self._noise(m, state, synapses),
            }
            given |= {name: delayed(m, value, deep) for name, value in summed.items()}
            due = Timeline(m, synapses.due).at(1 + deep)
            feed(m, neuron.i, due, p_max=state.registers(table["neuron.p_max"]), **given)
            self._count(m, state, neuron)

        m.d.comb += [
            synapses.start.eq(self.i.valid),
            synapses.blank.eq(i.first),
            synapses.inputs.eq(i.observation),
            synapses.fired.valid.eq(done),
            synapses.fired.neuron.eq(turn[-1]),
            synapses.fired.output.eq(new.output),
            synapses.fired.state.eq(new.state),
        ]
        self._answer(m, done, turn[-1], new)
        return m

    def _noise(self, m: Module, state: Decoder, synapses: Engine) -> Value:
        """The tick's draw, turned as for the neuron that starts in this cycle."""
        if not self._design.formats.noise_bits:
            return Const(0, 0)
        generator = Generator(self.table, "generator.rounding", deep=self._deep)
        state.add("rounding", generator)
        feed(m, generator.i, self.i.valid)
        noise, draw = Signal(64, reset_less=True), generator.o.payload.draws[0]
        with m.If(synapses.due):
            m.d.sync += noise.eq(Mux(synapses.neuron == 0, draw, noise.rotate_right(ELEMENT_TURN)))
        return noise

    def _count(self, m: Module, state: Decoder, neuron: Neuron) -> None:
        form = self._design.formats.signal
        at_ends = Cat(x.matches(form.min_code, form.max_code) for x in self.i.payload.observation)
        events = {"samples": self.i.valid, "clipped": Mux(self.i.valid, at_ends, 0)}
        for name in ("drive", "potential", "state"):
            saturated = neuron.o.payload[f"{name}_saturated"]
            events[f"saturations.{name}"] = Mux(neuron.o.valid, saturated, 0)
        add_counters(m, state, self.table, events, deep=self._deep)

    def _answer(self, m: Module, done: Value, neuron: Value, new: Any) -> None:
        design, o = self._design, self.o.payload
        m.d.sync += self.o.valid.eq(done & (neuron == design.topology.neurons - 1))
        for j in range(design.outputs):
            with m.If(done & (neuron == j)):
                m.d.sync += o.output[j].eq(new.output)
                if design.switches:
                    m.d.sync += o.action[j].eq(new.potential > 0)
        if design.chooses:
            highest = Signal.like(new.potential, reset_less=True)
            with m.If(
                done & (neuron < design.outputs) & ((neuron == 0) | (new.potential > highest))
            ):
                m.d.sync += [highest.eq(new.potential), o.action[0].eq(neuron)]
