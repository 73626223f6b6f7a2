"""What turns a block into a cog: handshakes on both streams, and the state bus."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import Block, feed
from cognimat.hdl.bus import Access, Bus
from cognimat.spec.state import Layout


class Cog(wiring.Component):
    """Takes samples on `i`, and gives one result for each on `o`, in order.

    Work on a sample starts while it is offered, and `i.ready` comes once it has been read. So, as
    on any stream, an offer must stay as it is until it is taken. Work starts only when there is
    room for the result, so the datapath never stalls, and the bus works even while results wait.

    Reset drops what is in flight and restores the initial state, but for arrays that are `kept`. If
    the memories were written, that takes `clear_cycles`, during which `i` and the bus wait.

    If the datapath's table is frozen, the bus is tied off: it reads as 0 and ignores writes. Then
    all that only learning needs is constant or unread, and synthesis removes it.
    """

    layout: Layout  #: Set on a cog that is made from a spec.

    def __init__(self, datapath: Block, **more_ports: Any) -> None:
        self.datapath, table = datapath, datapath.table
        super().__init__(
            {
                "i": In(stream.Signature(datapath.i.payload.shape())),
                "o": Out(stream.Signature(datapath.o.payload.shape())),
                "bus": In(Bus(1 if table.frozen else table.address_bits)),
                **more_ports,
            }
        )

    @property
    def interval(self) -> int:
        """Cycles from one sample to the next, at full rate."""
        return self.datapath.interval

    @property
    def latency(self) -> int:
        """Cycles from the offer of a sample to the offer of its result."""
        return self.datapath.latency + 1

    @property
    def clear_cycles(self) -> int:
        return (self.datapath.access_cycles + 1) * self.datapath.rows

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.datapath = datapath = self.datapath
        capacity = self.latency // self.interval + 1
        depth = max(datapath.depth, self.interval)
        width = len(self.o.payload.as_value())
        m.submodules.results = results = fifo.SyncFIFO(width=width, depth=capacity)

        started, owed = Signal(), Signal(range(capacity + 1))
        pause = Signal(range(self.interval))
        settling = Signal(range(depth + 1))
        m.d.sync += owed.eq(owed + started - (self.o.valid & self.o.ready))
        with m.If(started):
            m.d.sync += [pause.eq(self.interval - 1), settling.eq(depth)]
        with m.Else():
            m.d.sync += [pause.eq(pause - pause.any()), settling.eq(settling - settling.any())]

        feed(m, datapath.i, started)
        waiting = self._serve_bus(m, drained=settling == 0, started=started)
        held = self.bus.hold | self.bus.request | waiting
        m.d.comb += [
            started.eq(self.i.valid & (pause == 0) & (owed < capacity) & ~held),
            self.i.ready.eq(pause == 1 if self.interval > 1 else started),
            datapath.i.payload.eq(self.i.payload),
            results.w_en.eq(datapath.o.valid),
            results.w_data.eq(datapath.o.payload),
            results.r_en.eq(self.o.ready),
            self.o.valid.eq(results.r_rdy),
            self.o.payload.eq(results.r_data),
        ]
        return m

    def _serve_bus(self, m: Module, *, drained: Any, started: Any) -> Any:
        """Run requests, and after a reset the sweep that clears memories. True if samples wait."""
        bus, access, table = self.bus, self.datapath.access, self.datapath.table
        if table.frozen:
            m.d.comb += self.bus.ack.eq(self.bus.request)
            bus = Bus(table.address_bits).create()
        used = Signal(reset_less=True)  # the memories hold more than zeros; outlasts a reset
        after_reset, row = Signal(init=1), Signal(range(self.datapath.rows))
        clearing = Const(0) if table.all_kept else after_reset & used
        phase, active = Signal(self.datapath.access_cycles), Signal()  # the phase is one-hot

        begin = ~active & drained & ~access.unsettled & (bus.request | clearing)
        m.d.sync += [phase.eq(Cat(begin, phase)), active.eq(begin | active & ~phase[-1])]
        with m.If(table.all_kept or ~used):
            m.d.sync += after_reset.eq(0)
        with m.If(started | bus.ack | access.unsettled):
            m.d.sync += used.eq(1)
        with m.If(access.clear):
            m.d.sync += row.eq(row + 1)
            with m.If(row == self.datapath.rows - 1):
                m.d.sync += after_reset.eq(0)

        m.d.comb += [
            access.settle.eq(drained & bus.request),
            access.active.eq(active),
            access.address.eq(Mux(clearing, row, bus.address)),
            access.write.eq(bus.ack & bus.write),
            access.write_data.eq(Mux(clearing, 0, bus.write_data)),
            access.clear.eq(phase[-1] & clearing),
            bus.ack.eq(phase[-1] & ~clearing),
            bus.read_data.eq(access.read_data),
        ]
        # A reset does not hold a kept register, so no sample may start while it lasts.
        waiting = after_reset if table.all_kept else clearing
        if deep_by := self.datapath.access_cycles - Access.CYCLES:  # the access is still on its way
            trail, trailing = Signal(deep_by), Signal()
            m.d.sync += [trail.eq(Cat(phase[-1], trail)), trailing.eq(active | trail.any())]
            waiting |= trailing
        return waiting
