"""The datapath, with two multipliers for each tap."""

from typing import Any

from amaranth import Const, Module

from cognimat.hdl.block import Timeline, feed, total
from cognimat.hdl.bus import Decoder
from cognimat.hdl.datapath import Datapath
from cognimat.hdl.multiplier import LATENCY, multiply
from cognimat.hdl.rounding import aligned, narrow, saturate
from cognimat.spec.state import Layout
from cognimat_lms.spec import Design


class Lms(Datapath):
    latency = interval = 2 * (LATENCY + 1)

    def __init__(self, design: Design, layout: Layout) -> None:
        self._design = design
        super().__init__(layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, i, time = self._design, self.i.payload, Timeline(m, self.i.valid)
        with Decoder(m, self.access) as state:
            weights, learn = (state.registers(self.table[name]) for name in ("weight", "learn"))
        products = [multiply(m, f"wx{k}", w, i.input[k]) for k, w in enumerate(weights)]
        exact = aligned(i.desired, design.signal, design.to_error) - total(products)
        error = time.latch(narrow(m, exact, design.to_error, Const(0))[0], LATENCY)
        updating = time.at(self.latency - 1) & learn
        for k, w in enumerate(weights):
            product = multiply(m, f"ex{k}", error, i.input[k])
            step, _ = narrow(m, product, design.to_step, Const(0))
            moved, _ = saturate(m, w + step, design.to_step.target)
            with m.If(updating):
                m.d.sync += w.eq(moved)
        feed(m, self.o, time.at(self.latency), error=error)
        return m
