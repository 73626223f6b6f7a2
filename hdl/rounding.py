"""Rounding and saturation. Nothing in a cog wraps."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from cognimat.hdl.block import Block, feed, shape_of
from cognimat.spec.formats import Format, Narrowing
from cognimat.spec.state import StateTable


def saturate(m: Module, x: Value, form: Format) -> tuple[Value, Value]:
    """The signed `x` held within the signed `form`, and whether that changed it."""
    wide = Signal(range(-(1 << max(len(x), form.width) - 1), 0), name="unsaturated")
    value, over = Signal(shape_of(form), name="saturated"), Signal()
    top = wide[form.width - 1 :]
    limit = Cat((~wide[-1]).replicate(form.width - 1), wide[-1])
    m.d.comb += [wide.eq(x), over.eq(top.any() & ~top.all()), value.eq(Mux(over, limit, wide))]
    return value, over


def aligned(x: Value, form: Format, how: Narrowing) -> Value:
    """A term in `form`, at the binary point of the exact sum that `how` narrows."""
    return Value.cast(x).shift_left(how.source.fraction - form.fraction)


def noise_for(how: Narrowing, draw: Value, element: int = 0) -> Value:
    """The bits of the step's draw that one element's stochastic rounding adds."""
    if not how.noise_bits or not how.dropped:
        return Const(0, 1)
    return draw.rotate_right(how.turn(element))[: how.dropped]


def narrow(m: Module, x: Value, how: Narrowing, noise: Value) -> tuple[Value, Value]:
    """Round and saturate an exact result. Also tells whether it saturated. Combinational."""
    return saturate(m, round_off(m, x, how, noise), how.target)


def round_off(m: Module, x: Value, how: Narrowing, noise: Value) -> Value:
    kept, up = rounding_of(m, x, how, noise)
    return kept if isinstance(up, Const) else kept + up


def rounding_of(m: Module, x: Value, how: Narrowing, noise: Value) -> tuple[Value, Value]:
    """`x` rounded down, and the bit that rounding adds to that."""
    exact = Signal(shape_of(Format(max(how.source.width, how.dropped + 1), 0)))
    m.d.comb += exact.eq(x)
    kept, lost = exact.shift_right(how.dropped), exact[: how.dropped]
    if not how.dropped or how.rounding == "floor":
        return kept.shift_left(how.added), Const(0, 1)
    round_up = {
        "toward-zero": exact[-1] & lost.any(),
        "nearest-even": lost[-1] & (lost[:-1].any() | kept[0]),
        "stochastic": (lost + noise).bit_select(how.dropped, 1),
    }
    return kept, round_up[how.rounding]


class Rounder(Block):
    """One narrowing, as a block. `noise` is a 64-bit draw, and is empty unless it is stochastic."""

    latency = 1

    def __init__(self, how: Narrowing) -> None:
        self._how = how
        i = {"value": shape_of(how.source), "noise": how.noise_bits}
        super().__init__(StateTable(), i, {"value": shape_of(how.target), "saturated": 1})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, valid, held = self.i.payload, Signal(), Signal.like(self.o.payload, reset_less=True)
        value, over = narrow(m, i.value, self._how, noise_for(self._how, i.noise))
        m.d.sync += [valid.eq(self.i.valid), held.value.eq(value), held.saturated.eq(over)]
        feed(m, self.o, valid, value=held.value, saturated=held.saturated)
        return m
