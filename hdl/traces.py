"""The δs of the last K steps, and the credit that they owe to the step before them."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Fold, Timeline, beats_for, feed, shape_of, total
from cognimat.hdl.bus import Decoder
from cognimat.spec.actor_critic.sparse import SparseDesign


class Window(Block):
    """Takes in one δ, and gives Σk (γλ)^k·δk for the critic and the actor, oldest δ first.

    The sums stop at the first step that is not `linked`; `due` is low if that is the very first.
    They are exact, so the number of lanes (two multipliers each) cannot change them.
    The payload is read in the first cycle only.
    """

    def __init__(self, design: SparseDesign, *, lanes: int) -> None:
        self._length, self._lanes = design.spec.traces.length, lanes
        self.interval = beats_for(self._length, lanes)
        self.latency = 1 + self.interval + multiplier.LATENCY
        i = {"slot": design.slot.width, "delta": shape_of(design.numbers.delta), "linked": 1}
        o = {"critic": shape_of(design.trace_sum), "actor": shape_of(design.trace_sum), "due": 1}
        super().__init__(design.layout.state, i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, time = self.i.payload, Timeline(m, self.i.valid, self.interval)
        fold, first = Fold(time, self._length, self._lanes), 1 + multiplier.LATENCY
        slot = time.latch(i.slot, 0)
        with Decoder(m, self.access) as state:
            links = state.registers(self.table["trace.linked"])
            linked = Value.cast(Array(map(Cat, links))[slot])
            deltas, owed = state.register_file(
                self.table["trace.delta"],
                fold.lanes,
                lambda row, k: fold.turn(k, 1) & (slot == row) & linked[: k + 1].all(),
            )
            for name in ("critic", "actor"):
                array = self.table[f"{name}.taps"]
                _, taps = state.register_file(array, fold.lanes, lambda k: fold.turn(k, 1))
                products = [
                    multiplier.multiply(m, f"{name}_{lane}", delta, tap)
                    for lane, (delta, tap) in enumerate(zip(owed, taps, strict=True))
                ]
                sum_ = Signal.like(self.o.payload[name], name=f"{name}_sum", reset_less=True)
                m.d.sync += sum_.eq(Mux(time.at(first), total(products), sum_ + total(products)))
                m.d.comb += self.o.payload[name].eq(sum_)

        for rows, newest in ((deltas, i.delta), (links, i.linked)):
            for number, row in enumerate(rows):
                with m.If(self.i.valid & (i.slot == number)):
                    m.d.sync += Cat(row).eq(Cat(row[1:], newest))
        due = time.carry(linked[0], self.interval, self.latency)
        feed(m, self.o, time.at(self.latency), due=due)
        return m
