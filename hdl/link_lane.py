"""One lane of an ensemble net's links: its share of their memory, and the currents that they give.

Slot k of a neuron lies in lane ``k % lanes``, and a *beat* reads one slot in every lane. Each lane
has its own copy of Y, and gathers its own forward currents, so no two lanes ever meet.
"""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import Timeline, beats_for, delayed, row_and_lane, shape_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.link import Link, rules_of
from cognimat.hdl.ram import Ram
from cognimat.hdl.stored import stored
from cognimat.spec.ensemble_net.design import NONE, EnsembleDesign

#: Cycles from a beat until its links and their Y have been read, and until they are written.
READ, WRITTEN = 2, 2 + Link.RENEWED
_PARTS = ("weight", "inverts", "target")


def shared_ports(design: EnsembleDesign) -> dict[str, Any]:
    """What every lane gets as `Links` gets it. `active` and `released` are the last tick's."""
    number = shape_of(design.layout.state["active"].format)
    now = {"active": number, "released": number, "first": 1, "learn": 1, "teach": 1}
    visit = {"valid": 1, "neuron": range(design.size)}
    fired = visit | {"excitation": shape_of(design.formats.signal), "inhibited": 1}
    structs = {"now": now, "visit": visit, "fired": fired}
    return {name: In(data.StructLayout(fields)) for name, fields in structs.items()}


def place_of(design: EnsembleDesign) -> Any:
    """A beat of a normal neuron, as a row of a lane's memory."""
    beats = beats_for(design.volume, design.lanes)
    return data.StructLayout({"row": range(design.neurons), "beat": range(beats)})


def last_tick(m: Module, state: Decoder, owner: Any, neuron: Value) -> list[Value]:
    """A neuron's Y and whether it was inhibited, a cycle later, from a copy that `owner` keeps."""
    fired, values = owner.fired, []
    for name in ("excitation", "inhibited"):
        array = owner.table[f"neuron.{name}"]
        held = stored(m, state, array, neuron, (fired.valid, fired.neuron, fired[name]))
        values.append(Signal(shape_of(array.format), name=name))
        m.d.comb += values[-1].eq(Mux(owner.now.first, 0, held))
    return values


class LinkLane(wiring.Component):
    """While `running`, it reads the link at `place`, and writes it to `back` `WRITTEN` cycles on.

    `READ` cycles after the beat it needs `yi`, `refreshed` and `binding`, and tells whether the
    slot is `live`, and whether it leads to an input that is `missing`. `reverse` and `weight` come
    as `Link` gives them.

    A cycle after a `visit`, it has that neuron's `inflow`, and whether a binding neuron is `linked`
    to it. With `append`, it writes the link `new` to `back`.
    """

    def __init__(self, design: EnsembleDesign, lane: int) -> None:
        self._design, self._lane, self.table, n = design, lane, design.layout.state, design.formats
        link = {part: shape_of(self.table[f"link.{part}"].format) for part in _PARTS}
        super().__init__(
            {
                **shared_ports(design),
                **dict.fromkeys(("running", "refreshed", "binding", "append"), In(1)),
                **dict.fromkeys(("place", "back"), In(place_of(design))),
                **dict.fromkeys(("live", "missing", "linked"), Out(1)),
                "rules": In(rules_of(n)),
                "yi": In(shape_of(n.signal)),
                "new": In(data.StructLayout(link)),
                "reverse": Out(shape_of(n.flow.times(n.gain))),
                "weight": Out(shape_of(n.weight)),
                "inflow": Out(shape_of(n.gathered)),
                "access": In(Access(self.table.address_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, now, time = self._design, self.now, Timeline(m, self.running)
        m.submodules.link = link = Link(design.formats)
        renewing = time.at(WRITTEN) & now.learn
        with Decoder(m, self.access) as state:
            weight, inverts = (
                self._slots(m, state, part, renewing | self.append, link.renewed[part])
                for part in ("weight", "inverts")
            )
            target = self._slots(m, state, "target", self.append, self.new.target)
            yj, inhibited = last_tick(m, state, self, target)

        row, beat = delayed(m, self.place.row, 1), delayed(m, self.place.beat, 1)
        released = (row == now.released) | (target == design.atoms + now.released)
        cut = now.learn & (now.released > NONE) & released
        exists = time.at(1) & (beat < beats_for(design.volume - self._lane, design.lanes))
        m.d.sync += self.live.eq(exists & weight.any() & (target < design.size) & ~cut)
        expected = delayed(m, (target < design.fields["input"]) & ~inverts, 1)
        m.d.comb += [
            link.rules.eq(self.rules),
            link.weight.eq(Mux(self.live, delayed(m, weight, 1), 0)),
            link.inverts.eq(delayed(m, inverts, 1)),
            link.yi.eq(self.yi),
            link.yj.eq(Mux(self.live, yj, 0)),
            link.inhibited.eq(inhibited),
            link.refreshed.eq(self.refreshed),
            link.binding.eq(self.binding),
            self.missing.eq(self.live & expected & (yj < self.rules.ylo)),
            self.reverse.eq(link.reverse),
            self.weight.eq(link.renewed.weight),
        ]
        self._gather(m, link, target)
        return m

    def _slots(self, m: Module, state: Decoder, part: str, write: Value, renewed: Value) -> Value:
        """This lane's share of one array of the links."""
        array, design = self.table[f"link.{part}"], self._design
        row, slot = state.indices(array)
        bus_beat, bus_lane = row_and_lane(m, slot, design.lanes)
        mine = array.codes(array.initial)[:, self._lane :: design.lanes].T
        rows = np.zeros((beats_for(design.volume, design.lanes), 1 << len(row)), np.int64)
        rows[: len(mine), : design.neurons] = mine
        return stored(
            m,
            state,
            array,
            self.place.as_value(),
            (write, self.back.as_value(), Mux(self.append, self.new[part], renewed)),
            rows=rows.ravel(),
            bus_row=Cat(row, bus_beat),
            selected=bus_lane == self._lane,
        )

    def _gather(self, m: Module, link: Link, target: Value) -> None:
        """Sums the forward currents by target. A visit leaves zeros for the next tick."""
        visit, access = self.visit, self.access
        entry = data.StructLayout({"inflow": self.inflow.shape(), "linked": 1})
        m.submodules.inflow = ram = Ram(entry.size, self._design.size)
        adding = Timeline(m, self.live).at(Link.FORWARD)
        reading = Mux(visit.valid, visit.neuron, delayed(m, target, Link.FORWARD))
        writing, old, new = delayed(m, reading, 1), Signal(entry), Signal(entry)
        # Two beats in a row may have one target, and the RAM would not show the first in time.
        again = delayed(m, adding & (reading == writing), 1)
        m.d.comb += [
            old.eq(Mux(again, delayed(m, new.as_value(), 1), ram.read_data)),
            new.inflow.eq(old.inflow + link.forward),
            new.linked.eq(old.linked | delayed(m, self.binding, Link.FORWARD)),
            ram.read_row.eq(reading),
            ram.write.eq(adding | Timeline(m, visit.valid).at(1) | access.clear),
            ram.write_row.eq(Mux(access.clear, access.address, writing)),
            ram.write_data.eq(Mux(adding, new.as_value(), 0)),
            self.inflow.eq(old.inflow),
            self.linked.eq(old.linked),
        ]
