"""One link of an ensemble net in every cycle. `golden/links.py` has the equations."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import delayed, shape_of
from cognimat.hdl.excitation import NO_NOISE, rounded, within
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.rounding import round_off
from cognimat.spec.ensemble_net.formats import ROOT_BITS, EnsembleFormats, signed


def rules_of(n: EnsembleFormats) -> Any:
    """Steady through a tick. `loss` is 1 − Ithr, and `ageing` lets long-term memory work."""
    formats = {"krev": n.gain, "loss": n.weight, "ylo": n.signal}
    return data.StructLayout(
        {name: shape_of(form) for name, form in formats.items()} | {"ageing": 1}
    )


class Link(wiring.Component):
    """A pipeline from a link and the Y at its ends to its currents and its new conductance.

    A `weight` of 0 is no link, and stays 0. If `refreshed`, the current strengthens the link. If
    `binding`, so does its target's Y. Each output comes in the cycle that its constant gives.
    """

    FORWARD, REVERSE, RENEWED = 6, 8, 14

    def __init__(self, n: EnsembleFormats) -> None:
        self._formats = n
        super().__init__(
            {
                "rules": In(rules_of(n)),
                "weight": In(shape_of(n.weight)),
                "yi": In(shape_of(n.signal)),
                "yj": In(shape_of(n.signal)),
                **dict.fromkeys(("inverts", "inhibited", "refreshed", "binding"), In(1)),
                "forward": Out(shape_of(signed(n.flow))),
                "reverse": Out(shape_of(n.flow.times(n.gain))),
                "renewed": Out(data.StructLayout({"weight": shape_of(n.weight), "inverts": 1})),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        n, rules = self._formats, self.rules
        finer, w = n.weight.fraction - n.signal.fraction, delayed(m, self.weight, 3)

        echo = delayed(m, rounded(m, multiply(m, "echo", rules.krev, self.yj), n.to_echo), 1)
        u = delayed(m, self.yi, 3) - echo
        size = abs(u)[: n.signal.width]
        flow = delayed(m, rounded(m, multiply(m, "flow", size, w[finer:]), n.to_flow), 1)
        ahead, inverts = delayed(m, u > 0, 3), delayed(m, self.inverts, self.FORWARD)
        m.d.comb += self.forward.eq(Mux(ahead, Mux(inverts, -flow, flow), 0))
        m.d.comb += self.reverse.eq(multiply(m, "reverse", Mux(ahead, 0, flow), rules.krev))

        current = delayed(m, Mux(ahead, flow, 0), 2) | rounded(m, self.reverse, n.to_current)
        current = delayed(m, Mux(delayed(m, self.refreshed, self.REVERSE), current, 0), 1)
        growth, w = delayed(m, self._growth(m, current), 1), delayed(m, w, 7)
        change = round_off(m, multiply(m, "growth", w[finer:], growth), n.to_weight, NO_NOISE)
        w, one = delayed(m, w, 2), 1 << n.weight.fraction
        aged = within(m, w + change, 1, one, n.weight)
        w = Mux(delayed(m, w.any(), 1) & rules.ageing, aged, delayed(m, w, 1))

        # Cycle 13. A link that changes its sign starts afresh.
        excited = self.yj >= rules.ylo
        bound = self.binding & self.weight.any() & (excited | self.inhibited)
        gain = delayed(m, Mux(bound, Mux(excited, self.yj, self.yi), 0), 13).shift_left(finer)
        flips = delayed(m, bound & (self.inverts == excited), 13)
        grown = Signal(n.weight.width + 1)
        m.d.comb += grown.eq(Mux(flips, 0, w) + gain)
        grown = Mux(delayed(m, bound, 13) & (grown > one), one, grown[:-1])
        renewed = Cat(grown[: n.weight.width], delayed(m, inverts, 7) ^ flips)
        m.d.comb += self.renewed.eq(delayed(m, renewed, 1))
        return m

    def _growth(self, m: Module, current: Value) -> Value:
        """2·(√(Ithr + I) − 1): its tangent at I = 0, less a table."""
        n = self._formats
        held = Signal(n.signal.fraction)
        m.d.comb += held.eq(Mux(current[len(held) :].any(), -1, current))
        bend, curved = Array(n.bend.tolist())[held[-ROOT_BITS:]], Signal.like(held)
        m.d.comb += curved.eq(held - bend)
        return curved.shift_left(n.weight.fraction - n.signal.fraction) - self.rules.loss
