"""A cognitive map: the synapse engine, and one concept that serves them all.

       measurements
            ▼
synapses ─► concept ─► values, residuals, alarm
   ▲          │
   └── out ───┘
"""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from cognimat.hdl.block import Timeline, delayed, feed
from cognimat.hdl.bus import Decoder
from cognimat.hdl.concept import Concept
from cognimat.hdl.datapath import Datapath
from cognimat.hdl.stored import constant, stored
from cognimat.hdl.synapses import Synapses
from cognimat.spec.cognitive_map.design import MapDesign


class CognitiveMap(Datapath):
    """Ticks do not overlap, since each reads the last. The result is steady until the next."""

    def __init__(self, design: MapDesign) -> None:
        self._design, layout = design, design.layout
        self._synapses = Synapses(
            layout.state,
            design.topology,
            design.rule,
            lanes=design.lanes,
            arrays={"output": design.signals},
            centre=design.rule.centre,
        )
        self._concept = Concept(design.rule)
        self.latency = self.interval = self._synapses.latency + self._concept.latency + 1
        self.rows = self._synapses.rows
        super().__init__(layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        table = self.table
        m.submodules.concept = concept = self._concept
        done, new, needed = concept.o.valid, concept.o.payload, concept.needed
        with Decoder(m, self.access) as state:
            synapses = state.add("synapses", self._synapses)
            # In the cycle before its cycle c, the concept is working on concept `turn[c]`.
            turn = [synapses.neuron]
            for _ in range(concept.latency + 1):
                turn.append(delayed(m, turn[-1], 1))
            last = done & (turn[-1] == self._design.topology.neurons - 1)
            started = state.registers(table["started"])
            with m.If(last):
                m.d.sync += started.eq(1)
            first = delayed(m, self.i.payload.first | ~started, 1)

            def read(name: str, field: str, written: bool = False) -> Value:
                write = (done, turn[-1], new[name]) if written else None
                return stored(m, state, table[f"concept.{name}"], turn[needed[field]], write)

            given = {name: read(name, name) for name in ("bias", "held")}
            given["state"] = Mux(first, read("initial", "state"), read("state", "state", True))
            if "cognitive" in needed:
                given["cognitive"] = read("cognitive", "cognitive", True)
            for name in sorted(needed.keys() & {"a", "b", "steepness"}):
                given[name] = state.registers(table[f"map.{name}"])
            if self._design.rule.measured:
                given |= self._sense(m, state, turn)
            due = Timeline(m, synapses.due).at(1)
            feed(m, concept.i, due, input=synapses.input, first=first, **given)
            self._count(m, state)

        m.d.comb += [
            synapses.start.eq(self.i.valid),
            synapses.fired.valid.eq(done),
            synapses.fired.neuron.eq(turn[-1]),
            synapses.fired.output.eq(new.output),
        ]
        m.d.sync += self.o.valid.eq(last)
        self._answer(m, turn[-1])
        return m

    def _sense(self, m: Module, state: Decoder, turn: list[Value]) -> dict[str, Value]:
        """The measurement of the concept whose turn it is, and how to fuse it."""
        i, needed = self.i.payload, self._concept.needed
        shape = data.StructLayout({"slot": range(max(2, len(i.missing))), "measured": 1})
        rows = [{"slot": max(0, k), "measured": k >= 0} for k in self._design.slots.tolist()]
        sensor = constant(m, "slots", shape, rows, turn[needed["measurement"] - 1])

        def setting(name: str) -> Value:
            slot = delayed(m, sensor.slot, needed[name] - needed["measurement"])
            return stored(m, state, self.table[f"sensor.{name}"], slot)

        return {name: setting(name) for name in ("k1", "k2", "takes_max", "tolerance")} | {
            "measurement": delayed(m, Array(list(i.measurement))[sensor.slot], 1),
            "present": delayed(m, sensor.measured & ~Array(list(i.missing))[sensor.slot], 1),
        }

    def _count(self, m: Module, state: Decoder) -> None:
        form, concept, clipped = self._design.rule.value, self._concept, Signal()
        if self._design.rule.measured:  # each measurement passes the concept's port once
            sensed = concept.i.payload
            passing = Timeline(m, concept.i.valid).at(concept.needed["measurement"])
            at_end = sensed.measurement.matches(form.min_code, form.max_code)
            m.d.comb += clipped.eq(passing & sensed.present & at_end)
        events = {
            "samples": self.i.valid,
            "alarms": self.o.valid & self.o.payload.alarm,
            "clipped": clipped,
            "saturations.value": Cat(Mux(concept.o.valid, concept.o.payload.limited, 0)),
        }
        self.count(m, state, events)

    def _answer(self, m: Module, turn: Value) -> None:
        design, o = self._design, self.o.payload
        done, new = self._concept.o.valid, self._concept.o.payload
        with m.If(done):
            m.d.sync += o.alarm.eq(new.alarm | o.alarm & (turn != 0))
        for field, concepts, found in (
            ("value", design.outputs, new.state),
            ("residual", design.roster.watched, new.residual),
        ):
            for place, j in enumerate(concepts):
                with m.If(done & (turn == j)):
                    m.d.sync += o[field][place].eq(found)
