"""Read, add and write back, against registers that add at once. No update may be lost.

A RAM gives anything at all for a row that is read as it is written.
"""

from types import SimpleNamespace

from amaranth import Array, Cat, Module, ResetSignal, Signal, signed
from planting import colliding_rams

from cognimat.hdl import banks, evaluator, link_lane
from cognimat.hdl.block import delayed, total
from cognimat.hdl.bus import Access
from cognimat.hdl.encoder import tile_indices
from cognimat.hdl.link import Link
from cognimat.spec import state
from cognimat.spec.encoding import Tiling
from cognimat.spec.formats import Format
from proofs.bench import Bench, clamped

_WEIGHT = Format(3, 0)


class Forwarding(Bench):
    """An ensemble net's lane sums its currents by target, one in every cycle.

    The sums are visited, and so cleared, in a later part of the tick.
    """

    depth = 2 + Link.FORWARD

    def __init__(self, module=link_lane, neurons=3):
        super().__init__()
        m, target, current = self._m, self._any(range(neurons)), self._any(signed(3))
        visit = SimpleNamespace(valid=self._any(1), neuron=self._any(range(neurons)))
        lane = SimpleNamespace(
            _design=SimpleNamespace(size=neurons),
            access=Access(2).create(),
            visit=visit,
            live=self._any(1),
            binding=self._any(1),
            inflow=Signal(signed(4)),
            linked=Signal(),
        )
        module.LinkLane._gather(lane, part := Module(), SimpleNamespace(forward=current), target)
        with colliding_rams(self._any):
            self._under_test(part)

        adding, binds = (delayed(m, x, Link.FORWARD) for x in (lane.live, lane.binding))
        reading, to = delayed(m, lane.live, Link.FORWARD - 1), delayed(m, target, Link.FORWARD + 1)
        visited, neuron = self._past(visit.valid), self._past(visit.neuron)
        self._assume(~ResetSignal() & (target < neurons) & (visit.neuron < neurons))
        self._assume(~reading | ~(visit.valid | visited))
        self._assume(~(visit.valid & visited) | (visit.neuron != neuron))

        for n, row in enumerate(self._rows("inflow", "rows")):
            inflow, linked = Signal.like(lane.inflow), Signal()
            with m.If(adding & (to == n)):
                m.d.sync += [inflow.eq(inflow + current), linked.eq(linked | binds)]
            with m.If(visited & (neuron == n)):
                m.d.sync += [inflow.eq(0), linked.eq(0)]
                self._rule("summed", (lane.inflow == inflow) & (lane.linked == linked))
            self._lemma(row == Cat(inflow, linked))


class Weights(Bench):
    """The sparse store's evaluator, with reads and adjustments as close as its schedule allows."""

    depth = 8

    def __init__(self, beats, module=evaluator):
        super().__init__()
        m, tiling = self._m, Tiling([2], 2, [[0]], bank_size=2)
        shapes = {"critic.weight": (2, 2), "actor.weight": (1, 2, 2)}
        table = state.StateTable(*(state.Array(n, _WEIGHT, shape) for n, shape in shapes.items()))
        dut = module.Evaluator(table, tiling, beats=beats)
        with colliding_rams(self._any):
            self._under_test(dut)
        i, valid = dut.i.payload, dut.i.valid
        self._free(valid, i)
        reads, adjusts = (self._history(valid & on, dut.interval) for on in (~i.adjust, i.adjust))
        self._assume(~ResetSignal())
        self._assume(~valid | ~Cat(reads[1:beats], adjusts[1 : dut.interval]).any())

        active = []
        for bank, index in enumerate(tile_indices(tiling, i.cell)):
            weights = Array(Signal(signed(_WEIGHT.width)) for _ in range(tiling.bank_size))
            active.append(weights[index])
            with m.If(adjusts[0]):
                m.d.sync += active[-1].eq(clamped(active[-1] + i.critic, _WEIGHT))
            lane, beat = divmod(bank, beats)
            rows = self._rows(f"critic_ram_{lane}", "rows")[beat * tiling.bank_size :]
            for weight, row in zip(weights, rows, strict=False):
                self._lemma(row == delayed(m, weight, 2 + 2 * beat))
        due, value = (delayed(m, x, dut.latency) for x in (reads[0], total(active)))
        self._rule("current", ~due | (dut.o.valid & (dut.o.payload.critic == value)))


class Pipelined(Bench):
    """A bank of the learner that takes a step in every cycle, with any rows in any order."""

    depth = 7

    def __init__(self, module=banks, rows=2):
        super().__init__()
        m, dut = self._m, module.Bank([_WEIGHT.width], rows)
        with colliding_rams(self._any):
            self._under_test(dut)
        self._free(dut.update, dut.row, dut.increments, dut.now_row, dut.earlier_row)
        self._assume(~ResetSignal())

        weights = Array(Signal(signed(_WEIGHT.width)) for _ in range(rows))
        weight, step = weights[delayed(m, dut.row, dut.ADD)], self._past(dut.increments.w0)
        with m.If(delayed(m, dut.update, dut.ADD)):
            m.d.sync += weight.eq(held := clamped(weight + step, _WEIGHT))
            self._rule("added", dut.operands.w0 == weight)
            self._rule("added", dut.overflows == (held != weight + step))
        for row, read in ((dut.now_row, dut.now.w0), (dut.earlier_row, dut.earlier)):
            self._rule("forwarded", read == delayed(m, weights[row], dut.LATENCY))
        for copy in ("now", "earlier", "updated"):
            for row, each in zip(self._rows(copy, "rows"), weights, strict=True):
                self._lemma(row.as_signed() == self._past(each))
