"""A multiplier in the form that synthesis maps safely to a DSP block."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import delayed

LATENCY = 2


class Multiplier(wiring.Component):
    """`product` is a·b, `LATENCY` cycles later.

    nextpnr does not time the iCE40's DSP blocks, so both sides are registered. And Yosys can
    miscompile a product that is registered and then added to, so builds keep every module whose
    name starts with ``mul`` apart from its surroundings. ECP5 builds then move the registers into
    the block.
    """

    def __init__(self, a: Any, b: Any) -> None:
        super().__init__({"a": In(a), "b": In(b), "product": Out((Signal(a) * Signal(b)).shape())})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a, b, product = (Signal.like(s, reset_less=True) for s in (self.a, self.b, self.product))
        m.d.sync += [a.eq(self.a), b.eq(self.b), product.eq(a * b)]
        m.d.comb += self.product.eq(product)
        return m


def multiply(m: Module, name: str, a: Value, b: Value) -> Value:
    if min(len(a), len(b)) == 1:  # a flag only selects
        return delayed(m, Mux(a, b, 0) if len(a) == 1 else Mux(b, a, 0), LATENCY)
    m.submodules[f"mul_{name}"] = multiplier = Multiplier(a.shape(), b.shape())
    m.d.comb += [multiplier.a.eq(a), multiplier.b.eq(b)]
    return multiplier.product
