"""The plant that goes on the chip. `spec/cart_pole.py` has its equations."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl import multiplier
from cognimat.hdl.block import Timeline, delayed, feed, shape_of, total
from cognimat.hdl.bus import Access, Decoder, any_of
from cognimat.hdl.generator import Generator
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.rounding import aligned
from cognimat.hdl.stages import narrow_in_halves
from cognimat.spec import cart_pole as plant
from cognimat.spec.cart_pole import FRACTION, PRODUCT, RATE, Series
from cognimat.spec.formats import Narrowing
from cognimat.spec.loop import PREFIX, LoopDesign

#: What a deep `next_state` takes.
DEEP_CYCLES = 15


def _times(m: Module, name: str, code: int, x: Value) -> Value:
    """A product with a coefficient. One of two set bits is an adder, which saves a DSP block."""
    if abs(code).bit_count() > 2:
        return multiply(m, name, Const(code, shape_of(FRACTION)), x)
    size = delayed(m, total([x.shift_left(n) for n in range(18) if abs(code) >> n & 1]), 1)
    return delayed(m, -size if code < 0 else size, multiplier.LATENCY - 1)


def _rounded(m: Module, x: Value, how: Narrowing, *, deep: bool = False) -> Value:
    return narrow_in_halves(m, x, how, Const(0), deep=deep)[0]


def next_state(m: Module, state: Sequence[Value], action: Value, *, deep: bool) -> list[Value]:
    """A pipeline that never stops. It works out both actions, and `action` chooses at its end.

    A `deep` one takes a state in every cycle. Else its outputs hold once its inputs have held.
    """
    position, speed, angle, spin = state

    def wait(x: Value, cycles: int = 1) -> Value:
        return delayed(m, x, cycles * deep)

    def stage(x: Value, how: Narrowing) -> Value:
        return delayed(m, _rounded(m, x, how, deep=deep), 1)

    def integral(name: str, x: Value, rate: Value, how: Narrowing) -> Value:
        change = _times(m, name, plant.TAU, wait(rate, 10))
        return stage(wait(aligned(wait(x, 12), how.target, how) + change), how)

    # Where it is deep, the squares come in cycle 4, the slopes in 9, and the pushes in 12.
    angle2 = stage(multiply(m, "angle2", angle, angle), plant.TO_ANGLE_SQUARED)
    spin2 = stage(multiply(m, "spin2", spin, spin), plant.TO_SPIN_SQUARED)

    def next_rate(name: str, rate: Value, c: Series) -> Value:
        tilt2 = _times(m, f"{name}_tilt", c.tilt2, angle2)
        whirl = _times(m, f"{name}_whirl", c.whirl, spin2)
        push2 = _times(m, f"{name}_push", c.push2, wait(angle2, 5))
        whirl = aligned(whirl, FRACTION.times(plant.SPIN_SQUARED), plant.TO_SLOPE)
        gain = PRODUCT.gain_from(FRACTION)
        slope = stage(wait(c.tilt * gain + tilt2 + whirl), plant.TO_SLOPE)
        push = delayed(m, c.push * gain + push2, 1)
        falling = multiply(m, name, wait(angle, 9), slope)
        coasting = wait(aligned(wait(rate, 11), RATE, plant.TO_RATE) + falling)
        right, left = (stage(wait(x), plant.TO_RATE) for x in (coasting + push, coasting - push))
        return Mux(action, right, left)

    return [
        integral("position", position, speed, plant.TO_POSITION),
        next_rate("speed", speed, plant.CART),
        integral("angle", angle, spin, plant.TO_ANGLE),
        next_rate("spin", spin, plant.POLE),
    ]


def spread(m: Module, name: str, uniform: Value) -> Value:
    """Where a quantity starts, before rounding, `multiplier.LATENCY` cycles after its draw."""
    return multiply(m, name, Cat(uniform[:-1], ~uniform[-1]).as_signed(), Const(plant.SPREAD))


def out_of_bounds(state: Sequence[Value]) -> list[Value]:
    """The ways in which an episode can end."""
    limits = (state[0], plant.TRACK), (state[2], plant.TILT)
    return [beyond for x, most in limits for beyond in (x > most, x < -most)]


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

        following = next_state(m, state, self.i.payload.action, deep=False)
        with m.If(stepping):
            m.d.sync += [now.eq(then) for now, then in zip(state, following, strict=True)]
        scattering, scattered = self._scatter(m, state, generator, taken & self.i.payload.first)

        wait = Signal(range(self.SETTLING + 1), init=self.SETTLING)
        changing = taken | scattering | self.access.write
        m.d.sync += wait.eq(Mux(changing, self.SETTLING, wait - wait.any()))
        m.d.comb += self.i.ready.eq(wait == 0)

        sensed = zip(state, self._design.sensors, strict=True)
        feed(
            m,
            self.o,
            Timeline(m, stepping | scattered).at(2),
            observation=[delayed(m, _rounded(m, x, how), 1) for x, how in sensed],
            terminated=delayed(m, any_of(out_of_bounds(state)), 1),
        )
        return m

    def _scatter(
        self, m: Module, state: list[Signal], generator: Generator, first: Value
    ) -> tuple[Value, Value]:
        """Give each quantity a draw, in turn. Returns strobes of any such write, and the last."""
        time = Timeline(m, first)
        feed(m, generator.i, any_of([time.at(turn) for turn in range(len(state))]))
        start = spread(m, "start", generator.o.payload.draws[0][-plant.UNIFORM.width :])
        due = [time.at(generator.latency + multiplier.LATENCY + n) for n in range(len(state))]
        for register, how, strobe in zip(state, plant.TO_START, due, strict=True):
            value = _rounded(m, start, how)
            with m.If(strobe):
                m.d.sync += register.eq(value)
        return any_of(due), due[-1]
