"""The δs of the last K steps, and the credit that they owe to the step before them."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value

from cognimat.hdl import multiplier, slots
from cognimat.hdl.block import (
    Block,
    Fold,
    Timeline,
    beats_for,
    delayed,
    feed,
    shape_of,
    staged_total,
    total,
    tree_levels,
)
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
        super().__init__(design.layout.state, *_ports(design))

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


class DeepWindow(Block):
    """The same with two multipliers for each δ, and a sample in every cycle.

    `slot` and `linked` are read in the first cycle, and `delta` in the cycle `DELTA`.
    """

    DELTA = slots.LATENCY + 1

    def __init__(self, design: SparseDesign) -> None:
        self.latency = self.DELTA + 1 + multiplier.LATENCY + tree_levels(design.spec.traces.length)
        super().__init__(design.layout.state, *_ports(design))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, time, sums = self.i.payload, Timeline(m, self.i.valid), {}
        with Decoder(m, self.access, deep=True) as state:

            def slide(name: str, newest: Value, cycle: int) -> list[Value]:
                asked = cycle - slots.LATENCY
                turn = self.table[name], delayed(m, i.slot, asked), time.at(asked)
                return slots.revise(m, state, *turn, lambda row: [*row[1:], newest])[1]

            links = slide("trace.linked", delayed(m, i.linked, slots.LATENCY), slots.LATENCY)
            reached = [delayed(m, Cat(links[: k + 1]).all(), 1) for k in range(len(links))]
            deltas = slide("trace.delta", i.delta, self.DELTA)
            # The multipliers lie far apart, so the way to them has a cycle to itself.
            owed = [delayed(m, Mux(*pair, 0), 1) for pair in zip(reached, deltas, strict=True)]
            for name in ("critic", "actor"):
                taps = enumerate(state.registers(self.table[f"{name}.taps"]))
                products = [multiplier.multiply(m, f"{name}_{k}", owed[k], tap) for k, tap in taps]
                sums[name] = staged_total(m, products)
        due = delayed(m, reached[0], self.latency - self.DELTA)
        feed(m, self.o, time.at(self.latency), due=due, **sums)
        return m


def _ports(design: SparseDesign) -> tuple[dict[str, Any], dict[str, Any]]:
    i = {"slot": design.slot.width, "delta": shape_of(design.numbers.delta), "linked": 1}
    return i, {"critic": shape_of(design.trace_sum), "actor": shape_of(design.trace_sum), "due": 1}
