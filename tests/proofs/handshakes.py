"""A cog's streams and bus, around a datapath that does nothing but keep its schedule."""

from amaranth import Cat, Module, Mux, Signal

from cognimat.hdl import cog
from cognimat.hdl.block import Block, feed, total
from cognimat.spec.state import StateTable, counter
from proofs.bench import Bench

_NUMBER_BITS = 3


class Numbering(Block):
    """Each result is its own number. A cog never looks at a payload, so this stands for any."""

    rows = 3

    def __init__(self, latency, interval, depth, access_cycles):
        self.latency, self.interval, self._depth = latency, interval, depth
        self.access_cycles = access_cycles
        self.in_flight, self.finished = Signal(latency), Signal(_NUMBER_BITS)
        super().__init__(StateTable(counter("samples")), {"x": 2}, {"number": _NUMBER_BITS})

    @property
    def depth(self):
        return self._depth

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.in_flight.eq(Cat(self.i.valid, self.in_flight))
        m.d.sync += self.finished.eq(self.finished + self.o.valid)
        feed(m, self.o, self.in_flight[-1], number=self.finished)
        return m


class Handshakes(Bench):
    """Both partners may stall for ever, and a reset may come in any cycle."""

    def __init__(self, schedule, module=cog):
        """`schedule` is the latency, the interval, the depth, and the cycles of an access."""
        super().__init__()
        self._path = path = Numbering(*schedule)
        self.depth = path.access_cycles + 2
        self._cog = dut = module.Cog(path)
        self._under_test(dut)
        bus = dut.bus
        self._free(dut.i.valid, dut.i.payload, dut.o.ready, path.access.unsettled)
        self._free(bus.hold, bus.request, bus.write, bus.address)
        self._assume(self._steady(dut.i.valid, dut.i.ready, dut.i.payload))
        self._assume(self._steady(bus.request, bus.ack, Cat(bus.write, bus.address)))
        starts = self._history(path.i.valid, max(path.depth, path.interval))
        self._samples(starts)
        self._results()
        self._bus(starts)

    def _steady(self, valid, ready, payload):
        """What is offered stays until it is taken."""
        bits = Cat(payload)
        return ~self._past(valid & ~ready) | (valid & (bits == self._past(bits)))

    def _samples(self, starts):
        dut, interval = self._cog, self._path.interval
        read = dut.i.valid & (Cat(self._path.i.payload) == Cat(dut.i.payload))
        self._rule("taken", (dut.i.valid & dut.i.ready) == starts[interval - 1])
        self._rule("taken", ~Cat(starts[:interval]).any() | read)
        self._rule("paced", ~starts[0] | ~Cat(starts[1:interval]).any())
        for name, cycles in (("pause", interval - 1), ("settling", len(starts) - 1)):
            left = 0
            for ago in range(cycles, 0, -1):
                left = Mux(starts[ago], cycles + 1 - ago, left)
            self._lemma(self._register(name) == left)

    def _results(self):
        m, path, o = self._m, self._path, self._cog.o
        given = Signal(_NUMBER_BITS)
        m.d.sync += given.eq(given + (o.valid & o.ready))
        waiting, rows = (path.finished - given)[:_NUMBER_BITS], self._rows("results", "storage")
        self._rule("answered", o.valid == (waiting != 0))
        self._rule("in_order", ~o.valid | (o.payload.number == given))
        self._rule("steady", self._steady(o.valid, o.ready, o.payload))

        owed, level = self._register("owed"), self._register("results", "level")
        self._lemma((level == waiting) & (owed == waiting + total(list(path.in_flight))))
        self._lemma(owed <= len(rows))
        head, tail = (self._register("results", name) for name in ("consume", "produce"))
        self._lemma((head < len(rows)) & (tail == (head + level) % len(rows)))
        for row, number in enumerate(rows):
            place = (row + len(rows) - head) % len(rows)
            self._lemma((place >= level) | (number == (given + place)[:_NUMBER_BITS]))

    def _bus(self, starts):
        bus, access = self._cog.bus, self._path.access
        self._rule("drained", ~access.active | ~Cat(starts).any())
        self._rule("held", ~(bus.hold | bus.request) | ~starts[0])
        cycles, steady = self._path.access_cycles, access.active & (access.address == bus.address)
        served = Cat(self._history(steady, cycles - 1)).all()
        self._rule("served", ~bus.ack | (bus.request & served & ~self._past(bus.ack)))
        *lately, before = self._history(access.active, cycles)
        self._rule("served", (bus.ack | access.clear) == Cat(lately).all())
        self._rule("served", ~Cat(*lately, before).all())
        self._rule("served", access.write == (bus.ack & bus.write))
