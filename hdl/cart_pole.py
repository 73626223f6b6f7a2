"""The plant that goes on the chip. `spec/cart_pole.py` has its equations."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl import multiplier
from cognimat.hdl.block import Timeline, delayed, feed, shape_of
from cognimat.hdl.bus import Access, Decoder, any_of
from cognimat.hdl.generator import Generator
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.rounding import aligned, narrow
from cognimat.spec import cart_pole as plant
from cognimat.spec.cart_pole import FRACTION, PRODUCT, RATE, Series
from cognimat.spec.formats import Narrowing
from cognimat.spec.loop import PREFIX, LoopDesign


def _coefficient(code: int) -> Value:
    return Const(code, shape_of(FRACTION))


def _rounded(m: Module, x: Value, how: Narrowing) -> Value:
    return narrow(m, x, how, Const(0))[0]


class CartPole(wiring.Component):
    """Each transfer on `i` starts an episode or takes a step. `o` then shows the outcome.

    `o` is valid for one cycle, and its payload is steady until the next transfer. The next state
    is worked out for both actions while the cog chooses, so a step takes only two cycles of the
    loop's time. `i.ready` is low for `SETTLING` cycles after the state has changed.
    """

    #: Three products in a row, each followed by a rounded sum.
    SETTLING = 3 * (multiplier.LATENCY + 1)

    def __init__(self, design: LoopDesign) -> None:
        self._design = design
        sensors = data.ArrayLayout(shape_of(design.sensors[0].target), len(design.sensors))
        outcome = data.StructLayout({"observation": sensors, "terminated": 1})
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"first": 1, "action": 1}))),
                "o": Out(stream.Signature(outcome, always_ready=True)),
                "access": In(Access(design.table.address_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, table = Module(), self._design.table
        with Decoder(m, self.access) as bus:
            state = [bus.registers(table[PREFIX + name]) for name in plant.STATE]
            generator = bus.add("generator", Generator(table, f"{PREFIX}generator"))
        taken = self.i.valid & self.i.ready
        stepping = taken & ~self.i.payload.first

        for register, following in zip(state, self._next_state(m, *state), strict=True):
            with m.If(stepping):
                m.d.sync += register.eq(following)
        scattering, scattered = self._scatter(m, state, generator, taken & self.i.payload.first)

        wait = Signal(range(self.SETTLING + 1), init=self.SETTLING)
        changing = taken | scattering | self.access.write
        m.d.sync += wait.eq(Mux(changing, self.SETTLING, wait - wait.any()))
        m.d.comb += self.i.ready.eq(wait == 0)

        position, _, angle, _ = state
        limits = (position, plant.TRACK), (angle, plant.TILT)
        sensed = zip(state, self._design.sensors, strict=True)
        feed(
            m,
            self.o,
            Timeline(m, stepping | scattered).at(2),
            observation=[delayed(m, _rounded(m, x, how), 1) for x, how in sensed],
            terminated=delayed(m, any_of([(x > most) | (x < -most) for x, most in limits]), 1),
        )
        return m

    def _next_state(
        self, m: Module, position: Value, speed: Value, angle: Value, spin: Value
    ) -> list[Value]:
        """A pipeline that never stops, so its outputs hold once its inputs have held."""

        def stage(x: Value, how: Narrowing) -> Value:
            return delayed(m, _rounded(m, x, how), 1)

        def integral(name: str, x: Value, rate: Value, how: Narrowing) -> Value:
            change = multiply(m, name, _coefficient(plant.TAU), rate)
            return stage(aligned(x, how.target, how) + change, how)

        angle2 = stage(multiply(m, "angle2", angle, angle), plant.TO_ANGLE_SQUARED)
        spin2 = stage(multiply(m, "spin2", spin, spin), plant.TO_SPIN_SQUARED)

        def next_rate(name: str, rate: Value, c: Series) -> Value:
            tilt2 = multiply(m, f"{name}_tilt", _coefficient(c.tilt2), angle2)
            whirl = multiply(m, f"{name}_whirl", _coefficient(c.whirl), spin2)
            push2 = multiply(m, f"{name}_push", _coefficient(c.push2), angle2)
            whirl = aligned(whirl, FRACTION.times(plant.SPIN_SQUARED), plant.TO_SLOPE)
            gain = PRODUCT.gain_from(FRACTION)
            slope = stage(c.tilt * gain + tilt2 + whirl, plant.TO_SLOPE)
            push = delayed(m, c.push * gain + push2, 1)
            coasting = aligned(rate, RATE, plant.TO_RATE) + multiply(m, name, angle, slope)
            right, left = (stage(x, plant.TO_RATE) for x in (coasting + push, coasting - push))
            return Mux(self.i.payload.action, right, left)

        return [
            integral("position", position, speed, plant.TO_POSITION),
            next_rate("speed", speed, plant.CART),
            integral("angle", angle, spin, plant.TO_ANGLE),
            next_rate("spin", spin, plant.POLE),
        ]

    def _scatter(
        self, m: Module, state: list[Signal], generator: Generator, start: Value
    ) -> tuple[Value, Value]:
        """Give each quantity a draw, in turn. Returns strobes of any such write, and the last."""
        time = Timeline(m, start)
        feed(m, generator.i, any_of([time.at(turn) for turn in range(len(state))]))
        top = generator.o.payload.draws[0][-plant.UNIFORM.width :]
        spread = multiply(m, "start", Cat(top[:-1], ~top[-1]).as_signed(), Const(plant.SPREAD))
        due = [time.at(generator.latency + multiplier.LATENCY + n) for n in range(len(state))]
        for register, how, strobe in zip(state, plant.TO_START, due, strict=True):
            value = _rounded(m, spread, how)
            with m.If(strobe):
                m.d.sync += register.eq(value)
        return any_of(due), due[-1]
