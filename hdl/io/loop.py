"""A cog in a closed loop with its pins."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import feed, layout_of
from cognimat.hdl.bus import Access, Bus, Decoder
from cognimat.hdl.cog import Cog
from cognimat.hdl.io.formulas import Calculator
from cognimat.hdl.io.guard import Guard
from cognimat.hdl.io.pins import Pins, pin_layouts
from cognimat.spec.io import wiring as columns
from cognimat.spec.io.design import ARMED, BORROWED, CAUSE, DROPPED, INDEX, STREAMING, IoDesign
from cognimat.spec.io.timing import HOST


class PinLoop(wiring.Component):
    """Each period reads the sensors and gives a `record`. While it is armed, the cog steps too.

    From outside it is a cog with more state. A request for the cog's state waits for the time
    between a step and the next tick, so it never delays the loop. A sample on `i` waits for that
    too, and until the guard is disarmed. A record that is not taken at once is dropped.
    """

    def __init__(self, cog: Cog, design: IoDesign) -> None:
        self._cog, self.design, self.layout = cog, design, design.layout
        self.clear_cycles = cog.clear_cycles
        self.latency = self.interval = design.guard.delay + 2 * design.quiet
        sensed, driven = pin_layouts(design.io)
        super().__init__(
            {
                "i": In(stream.Signature(cog.i.payload.shape())),
                "o": Out(stream.Signature(cog.o.payload.shape())),
                "bus": In(Bus(design.layout.state.address_bits)),
                "sensed": In(sensed),
                "driven": Out(driven),
                "record": Out(stream.Signature(data.StructLayout(layout_of(design.record)))),
                "armed": Out(1),
                "tripped": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self.design
        m.submodules.cog = self._cog
        m.submodules.guard = self._guard = guard = Guard(design.guard)
        m.submodules.pins = self._pins = pins = Pins(design, guard)
        m.submodules.formulas = self._sums = Calculator(
            design.formulas, design.sensing, design.acting
        )
        m.d.comb += [pins.sensed.eq(self.sensed), self.driven.eq(pins.driven)]
        m.d.comb += self.armed.eq(guard.armed)
        m.d.comb += self.tripped.eq(~guard.armed & (guard.cause > HOST))
        for drive, demand in zip(guard.drives, design.demands, strict=True):
            m.d.comb += drive.demand.eq(self._sums.values[demand])

        access = Access(design.table.address_bits).create()
        with Decoder(m, access) as state:
            arming = state.expose(state.hit(design.table[ARMED]), guard.armed)
            state.expose(state.hit(design.table[CAUSE]), guard.cause)
            streaming, dropped = state.registers(design.table[STREAMING]), Signal(32)
            state.expose(state.hit(design.table[DROPPED]), dropped)
            m.d.comb += pins.borrowed.eq(state.registers(design.table[BORROWED]))
            points = {n: state.registers(design.set_point(n)) for n in design.io.set_point}
        m.d.comb += [
            guard.arm.eq(arming & access.write_data[0]),
            guard.disarm.eq(arming & ~access.write_data[0]),
        ]

        stepping, serving = Signal(), Signal()
        switches = self._serve(m, access, stepping, serving)
        closing, told = self._step(m, points, stepping, serving)
        feed(m, self.record, closing & streaming, **switches, **told)
        m.d.sync += dropped.eq(dropped + (self.record.valid & ~self.record.ready))
        return m

    def _step(
        self, m: Module, points: dict[str, Signal], stepping: Signal, serving: Value
    ) -> tuple[Value, dict[str, Value]]:
        """One period's work. Returns the strobe of its end, and the fields of its record."""
        design, cog, guard, sums = self.design, self._cog, self._guard, self._sums
        values, starting, closing = sums.values, Signal(), Signal()
        readings = self._pins.read(m, starting, points)
        results = _columns(cog.o.payload, design.cog.result)
        m.d.comb += [v.eq(x) for v, x in zip(values, [*readings.values(), *results], strict=False)]

        # An episode is over when the guard has been disarmed, however briefly.
        lapsed, restarted = Signal(init=1), Signal()
        age, index = Signal(range(max(2, design.time_limit + 1))), Signal(INDEX.width)
        first, terminated, truncated = age == 0, Signal(), Signal()
        m.d.comb += terminated.eq(~first & Cat(values[p] for p in design.wiring.failures).any())
        m.d.comb += truncated.eq(age == design.time_limit if design.time_limit else 0)
        flags = {columns.NOTHING: 0, columns.FIRST: first}
        flags |= {columns.TERMINATED: terminated, columns.TRUNCATED: truncated}
        sample = Signal.like(cog.i.payload)
        for column, place in zip(
            _columns(sample, design.cog.sample), design.wiring.columns, strict=True
        ):
            m.d.comb += column.eq(values[place] if place >= 0 else flags[place])
        m.d.comb += cog.i.payload.eq(Mux(serving, self.i.payload, sample))
        m.d.comb += guard.outside.eq(Cat(values[p] for p in design.wiring.trips).any())

        due, taken = Signal(), Signal()
        cuts = [Signal() for _ in guard.drives]
        m.d.sync += [lapsed.eq(lapsed | ~guard.armed), due.eq(due | guard.update)]
        m.d.sync += [
            cut.eq(cut & ~closing | d.cut) for cut, d in zip(cuts, guard.drives, strict=True)
        ]
        with m.If(guard.tick):
            m.d.sync += index.eq(index + 1)
        with m.FSM():
            with m.State("idle"):
                with m.If(guard.tick):
                    m.d.comb += starting.eq(1)
                    m.d.sync += [stepping.eq(guard.armed & ~serving), due.eq(0), taken.eq(0)]
                    m.d.sync += [restarted.eq(lapsed), lapsed.eq(~guard.armed)]
                    with m.If(lapsed):
                        m.d.sync += age.eq(0)
                    m.next = "convert"
            with m.State("convert"):
                with m.If(self._pins.converted):
                    m.d.comb += sums.start[0].eq(1)
                    m.next = "sense"
            with m.State("sense"):
                with m.If(sums.done & stepping):
                    m.next = "cog"
                with m.Elif(sums.done):
                    m.next = "wait"
            with m.State("cog"):  # it may give its result before it has taken the sample
                m.d.comb += cog.i.valid.eq(~taken)
                m.d.sync += taken.eq(taken | cog.i.ready)
                with m.If(cog.o.valid & (taken | cog.i.ready)):
                    m.d.comb += sums.start[1].eq(1)
                    m.next = "act"
            with m.State("act"):
                with m.If(sums.done):
                    m.d.comb += guard.answer.eq(1)
                    m.next = "wait"
            with m.State("wait"):
                with m.If(due):
                    m.d.comb += closing.eq(1)
                    m.d.sync += stepping.eq(0)
                    m.next = "idle"

        with m.If(closing & stepping):
            m.d.comb += cog.o.ready.eq(1)
            m.d.sync += age.eq(age + 1 if design.time_limit else 1)
            with m.If(terminated | truncated):
                m.d.sync += age.eq(0)
                drawn = [points[n] for n, p in design.io.set_point.items() if p.value is None]
                m.d.sync += [point.eq(_next_draw(point)) for point in drawn]

        told = {"index": index, "stepped": stepping, "restarted": restarted}
        told |= {
            "terminated": terminated,
            "truncated": truncated,
            "reward": values[design.wiring.reward],
        }
        told = {f"sample.{name}": value for name, value in told.items()}
        told |= {"guard.armed": guard.armed, "guard.cause": guard.cause}
        for name, drive, cut in zip(design.io.pwm, guard.drives, cuts, strict=True):
            told |= {
                f"before.{name}": readings.pop(name),
                f"after.{name}": drive.duty,
                f"cut.{name}": cut,
            }
        told |= {f"result.{design.cog.result.label(c)}": results[c] for c in design.shown}
        return closing, told | readings

    def _serve(self, m: Module, access: Any, stepping: Value, serving: Signal) -> dict[str, Value]:
        """Requests and samples from outside. Returns the cog's switches, as the bus set them."""
        design, cog, guard, bus = self.design, self._cog, self._guard, self.bus
        ours, phase, is_open = bus.address[-1], Signal(Access.CYCLES), Signal(init=1)
        m.d.sync += phase.eq(phase << 1 | bus.request & ours & (phase == 0))
        with m.If(guard.update):
            m.d.sync += is_open.eq(1)
        with m.Elif(guard.at(-1 - design.guard.delay - design.quiet)):
            m.d.sync += is_open.eq(0)
        m.d.comb += [
            access.active.eq(phase.any()),
            access.write.eq(phase[-1] & bus.write),
            cog.bus.write.eq(bus.write),
            bus.ack.eq(phase[-1] | cog.bus.ack),
            bus.read_data.eq(Mux(ours, access.read_data, cog.bus.read_data)),
            guard.heard.eq(bus.ack),
            self.o.payload.eq(cog.o.payload),
        ]
        for port in (access, cog.bus):
            m.d.comb += [port.address.eq(bus.address), port.write_data.eq(bus.write_data)]

        offering, awaiting = Signal(), Signal()
        with m.FSM():
            with m.State("idle"):
                with m.If(is_open & ~stepping & bus.request & ~ours):
                    m.next = "access"
                with m.Elif(is_open & ~stepping & self.i.valid & ~guard.armed):
                    m.d.sync += [offering.eq(1), awaiting.eq(1)]
                    m.next = "guest"
            with m.State("access"):
                m.d.comb += [serving.eq(1), cog.bus.request.eq(1)]
                with m.If(cog.bus.ack):
                    m.next = "idle"
            with m.State("guest"):
                m.d.comb += [serving.eq(1), cog.i.valid.eq(offering), cog.o.ready.eq(self.o.ready)]
                m.d.comb += [self.i.ready.eq(offering & cog.i.ready), self.o.valid.eq(cog.o.valid)]
                m.d.sync += offering.eq(offering & ~cog.i.ready)
                m.d.sync += awaiting.eq(awaiting & ~(cog.o.valid & self.o.ready))
                with m.If(~offering & ~awaiting):
                    m.next = "idle"

        switches = {}
        for array in design.switches:
            switch = Signal(init=int(array.codes(array.initial)), reset_less=array.kept)
            with m.If(cog.bus.ack & bus.write & (cog.bus.address == array.base)):
                m.d.sync += switch.eq(bus.write_data)
            switches[f"cog.{array.name}"] = switch
        return switches


def _columns(payload: Any, port: Any) -> list[Value]:
    return [payload[f.name][element] if f.shape else payload[f.name] for f, element in port.columns]


def _next_draw(point: Value) -> Value:
    """A 16-bit xorshift, which visits every code but 0."""
    x = point.as_unsigned()
    for shift in (7, -9, 8):
        x = (x ^ x.shift_left(shift))[: len(point)]
    return x
