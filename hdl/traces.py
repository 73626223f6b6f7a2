"""The δs of the last K steps, and the credit that they owe to the step before them."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Fold, Timeline, beats_for, feed, shape_of, total
from cognimat.hdl.bus import Decoder
from cognimat.spec.actor_critic.design import Design


class Window(Block):
    """Takes in one δ, and gives Σk (γλ)^k·δk for the critic and the actor, oldest δ first.

    The sums stop at the first step that is not `linked`; `due` is low if that is the very first.
    They are exact, so the number of lanes (two multipliers each) cannot change them.
    The payload is read in the first cycle only.
    """

    def __init__(self, design: Design, *, lanes: int) -> None:
        self._length, self._lanes = design.spec.traces.length, lanes
        self.interval = beats_for(self._length, lanes)
        self.latency = 1 + self.interval + multiplier.LATENCY
        i = {"slot": design.slot.width, "delta": shape_of(design.numbers.delta), "linked": 1}
        o = {"critic": shape_of(design.trace_sum), "actor": shape_of(design.trace_sum), "due": 1}
        super().__init__(design.layout.state, i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, time = self.i.payload, Timeline(m, self.i.valid, self.interval)
        with Decoder(m, self.access) as state:
            taps = {name: state.registers(self.table[f"{name}.taps"]) for name in ("critic", "actor")}
            deltas, links = (state.registers(self.table[f"trace.{n}"]) for n in ("delta", "linked"))

        slot = time.latch(i.slot, 0)

        def slide(rows: list[list[Signal]], newest: Value) -> list[Value]:
            for number, row in enumerate(rows):
                with m.If(self.i.valid & (i.slot == number)):
                    m.d.sync += Cat(row).eq(Cat(row[1:], newest))
            return [Value.cast(Array(column)[slot]) for column in zip(*rows, strict=True)]

        deltas, links = slide(deltas, i.delta), slide(links, i.linked)
        reached = [Cat(links[: k + 1]).all() for k in range(self._length)]
        fold, first = Fold(time, self._length, self._lanes), 1 + multiplier.LATENCY
        owed = [
            Mux(fold.pick(reached, lane, 1), fold.pick(deltas, lane, 1), 0)
            for lane in range(fold.lanes)
        ]
        for name, values in taps.items():
            products = [
                multiplier.multiply(m, f"{name}_{lane}", delta, fold.pick(values, lane, 1))
                for lane, delta in enumerate(owed)
            ]
            accumulator = Signal.like(self.o.payload[name], name=f"{name}_sum", reset_less=True)
            m.d.sync += accumulator.eq(Mux(time.at(first), 0, accumulator) + total(products))
            m.d.comb += self.o.payload[name].eq(accumulator)
        feed(m, self.o, time.at(self.latency), due=time.carry(links[0], self.interval, self.latency))
        return m
