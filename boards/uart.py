"""An 8N1 serial port."""

from itertools import pairwise
from typing import Any

from amaranth import Array, Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

#: In a byte on the wire: a start bit, eight of data and a stop bit.
BITS = 10


class Uart(wiring.Component):
    """`divisor` is the clock cycles per bit. It need not be whole: each bit gets its nearest cycle.

    A glitch starts no byte, and a byte with no stop bit is dropped.
    """

    def __init__(self, divisor: float) -> None:
        self._divisor = divisor
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "received": Out(stream.Signature(8, always_ready=True)),
                "to_send": In(stream.Signature(8)),
            }
        )

    def _bit_clock(self, m: Module, start: Any, first: float) -> tuple[Signal, Any]:
        """The bits left of a byte that begins on `start`, and a strobe as each one is due.

        The first is due after `first` bits' time.
        """
        ends = [0, *(round((first + bit) * self._divisor) for bit in range(BITS + 1))]
        waits = [end - before - 1 for before, end in pairwise(ends)][::-1]  # by the bits left
        left, timer = Signal(range(BITS + 1)), Signal(range(max(waits) + 1))
        due = Signal()  # it is known a cycle ahead, since a bit lasts for several
        m.d.sync += [timer.eq(timer - 1), due.eq(left.any() & (timer == 1))]
        with m.If((left == 0) & start):
            m.d.sync += [left.eq(BITS), timer.eq(waits[BITS]), due.eq(waits[BITS] == 0)]
        with m.Elif(due):
            m.d.sync += [left.eq(left - 1), timer.eq(Array([0, *waits[:BITS]])[left])]
        return left, due

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        rx, byte = Signal(init=1), self.received.payload
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, rx, init=1)
        # The start bit's edge is seen half a cycle late, on average.
        left, due = self._bit_clock(m, ~rx, first=0.5 - 0.5 / self._divisor)
        m.d.sync += self.received.valid.eq(due & (left == 1) & rx)
        with m.If(due & (left != 1)):
            m.d.sync += byte.eq(Cat(byte[1:], rx))
            with m.If((left == BITS) & rx):
                m.d.sync += left.eq(0)

        frame = Signal(9, init=0x1FF)
        left, due = self._bit_clock(m, self.to_send.valid, first=1)
        m.d.comb += [self.to_send.ready.eq(left == 0), self.tx.eq(frame[0])]
        with m.If(self.to_send.valid & self.to_send.ready):
            m.d.sync += frame.eq(Cat(0, self.to_send.payload))
        with m.Elif(due):
            m.d.sync += frame.eq(Cat(frame[1:], 1))
        return m
