"""How alike two situations feel: the cosine of the angle between their tensions."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Timeline, adder_tree, feed, shape_of
from cognimat.hdl.long_hand import cycles_for, root
from cognimat.hdl.multiplier import multiply
from cognimat.spec.actor_critic.dense import COSINE, ROOT_BITS
from cognimat.spec.formats import Format
from cognimat.spec.state import StateTable

_QUOTIENT_BITS = COSINE.fraction + 1


class Similarity(Block):
    """a·b / (|a|·|b|), rounded toward zero; 0 if either is. The output is steady until the next.

    The roots take two bits a cycle, and the division one.
    """

    def __init__(self, value: Format, count: int) -> None:
        self._square = value.times(value).summed(count).width - 1
        self._rooted = multiplier.LATENCY + cycles_for(self._square + 2 * ROOT_BITS)
        self.latency = self.interval = self._rooted + multiplier.LATENCY + _QUOTIENT_BITS + 1
        vector = shape_of(value, count)
        super().__init__(StateTable(), {"a": vector, "b": vector}, {"cosine": shape_of(COSINE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, time, t = self.i.payload, Timeline(m, self.i.valid), multiplier.LATENCY

        def dot(x: str, y: str) -> Value:
            pairs = enumerate(zip(i[x], i[y], strict=True))
            return adder_tree(m, [multiply(m, f"{x}{y}_{k}", p, q) for k, (p, q) in pairs])

        roots = (
            root(m, time, t, dot(x, x)[: self._square].shift_left(2 * ROOT_BITS)) for x in "ab"
        )
        norms, ab = multiply(m, "norms", *roots), time.latch(dot("a", "b"), t)

        # Long division. The quotient is under 2, so its first bit is worth 1.
        t = self._rooted + multiplier.LATENCY
        rest, bits = (
            Signal(len(norms) + 1, reset_less=True),
            Signal(_QUOTIENT_BITS, reset_less=True),
        )
        goes = rest >= norms
        m.d.sync += [rest.eq(Mux(goes, rest - norms, rest) << 1), bits.eq(Cat(goes, bits))]
        with m.If(time.at(t - 1)):
            m.d.sync += rest.eq(abs(ab).shift_left(2 * ROOT_BITS))
        size = Mux(ab == 0, 0, Mux(bits[-1], 1 << COSINE.fraction, bits))
        cosine = time.latch(Mux(ab < 0, -size, size), t + _QUOTIENT_BITS)
        feed(m, self.o, time.at(self.latency), cosine=cosine)
        return m
