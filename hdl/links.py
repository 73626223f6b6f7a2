"""The links of an ensemble net: the lanes that work through them, and what they add up to."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import Timeline, adder_tree, beats_for, delayed, shape_of, total
from cognimat.hdl.bus import Access, Decoder, any_of
from cognimat.hdl.link import Link
from cognimat.hdl.link_lane import READ, WRITTEN, LinkLane, last_tick, place_of, shared_ports
from cognimat.hdl.ram import Ram
from cognimat.hdl.rounding import saturate
from cognimat.spec.ensemble_net.design import NONE, EnsembleDesign

_REGISTERS = (
    *(f"constant.{name}" for name in ("krev", "loss", "yhi", "ylo")),
    *(f"mechanism.{name}" for name in ("long_term", "refresh", "ensembles")),
)


class Links(wiring.Component):
    """Holds ``link.*``, ``neuron.excitation`` and ``neuron.inhibited``. A tick has two passes.

    The first goes through the links, and ends `latency` cycles after `start`. Then `found` is
    steady until the next. In the second, the caller `visit`s each neuron once. A cycle later it
    gets that neuron's `excitation` and `misses`, and after two its `inflow` and `backflow`.
    Meanwhile a neuron that is binding links to it, which shows as `made` or `refused`.

    `now` must be steady throughout. `fired` stores the new Y of a neuron that has been visited.
    `strength` is that of the best link of the normal neuron `ranked`, a cycle later.
    """

    def __init__(self, design: EnsembleDesign) -> None:
        self._design, self.table, n = design, design.layout.state, design.formats
        self._beats = beats_for(design.volume, design.lanes)
        self.latency = design.neurons * self._beats + WRITTEN + 3
        self.rows = self._beats << (design.neurons - 1).bit_length()
        number = shape_of(self.table["active"].format)
        found = {"free": number, "weakest": number, "least": shape_of(n.weight), "binding": 1}
        super().__init__(
            {
                **shared_ports(design),
                "start": In(1),
                "found": Out(data.StructLayout(found)),
                "excitation": Out(shape_of(n.signal)),
                "misses": Out(range(design.volume + 1)),
                "inflow": Out(shape_of(n.inflow)),
                "backflow": Out(shape_of(n.backflow)),
                "made": Out(1),
                "refused": Out(1),
                "ranked": In(range(design.neurons)),
                "strength": Out(shape_of(n.weight)),
                "access": In(Access(self.table.address_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, now = self._design, self.now
        running, at = Signal(), [Signal(place_of(design))]  # `at[c]` is the beat of c cycles ago
        last, ending = at[0].beat == self._beats - 1, at[0].row == design.neurons - 1
        m.d.sync += running.eq(self.start | running & ~(last & ending))
        m.d.sync += at[0].beat.eq(Mux(running & ~last, at[0].beat + 1, 0))
        with m.If(running & last):
            m.d.sync += at[0].row.eq(Mux(ending, 0, at[0].row + 1))
        for _ in range(WRITTEN + 2):
            at.append(place_of(design)(delayed(m, at[-1].as_value(), 1)))
        time = Timeline(m, running)

        with Decoder(m, self.access) as state:
            r = {name.partition(".")[2]: state.registers(self.table[name]) for name in _REGISTERS}
            lanes = [state.add(f"lane_{k}", LinkLane(design, k)) for k in range(design.lanes)]
            # One copy of Y serves for the links' own neuron, and then for the visits.
            own = Mux(self.visit.valid, self.visit.neuron, design.atoms + at[1].row)
            y, inhibited = last_tick(m, state, self, own)
        active = delayed(m, at[1].row == now.active, 1)
        binding = time.at(READ) & active & (y > r["yhi"]) & now.learn & now.teach & r["ensembles"]
        for lane in lanes:
            m.d.comb += [
                getattr(lane, name).eq(getattr(self, name)) for name in shared_ports(design)
            ]
            m.d.comb += [
                lane.running.eq(running),
                lane.place.eq(at[0]),
                lane.rules.krev.eq(r["krev"]),
                lane.rules.loss.eq(Mux(now.teach, r["loss"], 0)),
                lane.rules.ylo.eq(r["ylo"]),
                lane.rules.ageing.eq(now.learn & r["long_term"]),
                lane.yi.eq(y),
                lane.refreshed.eq(active | ~r["refresh"]),
                lane.binding.eq(binding),
            ]
        m.d.comb += self.excitation.eq(y)
        inflow, n = adder_tree(m, [lane.inflow for lane in lanes]), design.formats
        m.d.sync += self.inflow.eq(
            inflow if n.inflow == n.gathered else saturate(m, inflow, n.inflow)[0]
        )
        self._bind(m, lanes, at, binding, y >= r["ylo"], inhibited)
        self._sum_rows(m, lanes, at, time)
        return m

    def _bind(
        self,
        m: Module,
        lanes: list[LinkLane],
        at: list[Any],
        binding: Value,
        excited: Value,
        inhibited: Value,
    ) -> None:
        """The first pass finds the slot after a binding neuron's last link. Visits fill from it."""
        design, found, y = self._design, self.found, self.excitation
        end_beat, end_lane = Signal(range(self._beats + 1)), Signal(range(design.lanes))
        source = Signal.like(y, reset_less=True)

        def end_after(beat: Value, lane: Any) -> None:
            wraps = lane == design.lanes - 1
            m.d.sync += [end_beat.eq(beat + wraps), end_lane.eq(Mux(wraps, 0, lane + 1))]

        with m.If(self.start):
            m.d.sync += [found.binding.eq(0), end_beat.eq(0), end_lane.eq(0)]
        with m.If(binding):
            m.d.sync += [found.binding.eq(1), source.eq(y)]
            for k, lane in enumerate(lanes):
                with m.If(lane.live):
                    end_after(at[READ].beat, k)
        with m.If(self.made):
            end_after(end_beat, end_lane)

        visited, wanted = delayed(m, self.visit.neuron, 1), Signal()
        new = Signal.like(lanes[0].new, reset_less=True)
        taken = any_of([visited == design.atoms + self.now.active, *(k.linked for k in lanes)])
        visiting = Timeline(m, self.visit.valid).at(1)
        m.d.sync += [
            wanted.eq(visiting & found.binding & (excited | inhibited) & ~taken),
            new.weight.eq(Mux(excited, y, source).shift_left(len(new.weight) - len(y))),
            new.inverts.eq(~excited),
            new.target.eq(visited),
        ]
        full_beat, full_lane = divmod(design.volume, design.lanes)
        full = (end_beat == full_beat) & (end_lane == full_lane)
        m.d.comb += [self.made.eq(wanted & ~full), self.refused.eq(wanted & full)]
        end = Cat(self.now.active[: len(at[0].row)], end_beat)
        for k, lane in enumerate(lanes):
            m.d.comb += [
                lane.new.eq(new),
                lane.append.eq(self.made & (end_lane == k)),
                lane.back.eq(Mux(wanted, end, at[WRITTEN].as_value())),
            ]

    def _sum_rows(self, m: Module, lanes: list[LinkLane], at: list[Any], time: Timeline) -> None:
        """What each normal neuron's links come to, and from that what is `found`."""
        found = self.found

        def over_row(
            output: Signal, cycle: int, terms: Value, join: Callable[..., Value], read: Value
        ) -> tuple[Value, Value]:
            """Returns the strobe with which a row is complete, and its value."""
            m.submodules[output.name] = ram = Ram(output.shape(), self._design.neurons)
            so_far = Signal(output.shape(), reset_less=True)
            before = Mux(at[cycle + 1].beat == 0, 0, so_far)
            m.d.sync += so_far.eq(join(before, delayed(m, terms, 1)))
            m.d.comb += [
                ram.write.eq(time.at(cycle + 2) & (at[cycle + 2].beat == self._beats - 1)),
                ram.write_row.eq(at[cycle + 2].row),
                ram.write_data.eq(so_far),
                ram.read_row.eq(read),
                output.eq(ram.read_data),
            ]
            return ram.write, so_far

        def largest(*values: Value) -> Value:
            if len(values) == 1:
                return values[0]
            a, b, larger = largest(*values[::2]), largest(*values[1::2]), Signal.like(found.least)
            m.d.comb += larger.eq(Mux(a > b, a, b))
            return larger

        visited, add = self.visit.neuron - self._design.atoms, Value.__add__
        over_row(self.misses, READ, total([lane.missing for lane in lanes]), add, visited)
        reverse = adder_tree(m, [lane.reverse for lane in lanes])
        over_row(self.backflow, READ + Link.REVERSE, reverse, add, delayed(m, visited, 1))
        best = largest(*(lane.weight for lane in lanes))
        complete, strength = over_row(self.strength, WRITTEN, best, largest, self.ranked)

        row, weaker = at[WRITTEN + 2].row, (found.weakest == NONE) | (strength < found.least)
        with m.If(self.start):
            m.d.sync += [found.free.eq(NONE), found.weakest.eq(NONE)]
        with m.If(complete & (strength == 0) & (found.free == NONE)):
            m.d.sync += found.free.eq(row)
        with m.If(complete & (strength != 0) & weaker):
            m.d.sync += [found.weakest.eq(row), found.least.eq(strength)]
