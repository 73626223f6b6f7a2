"""An 8N1 serial port."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out


class Uart(wiring.Component):
    """`divisor` is the clock cycles per bit. A byte with no stop bit is dropped."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "received": Out(stream.Signature(8, always_ready=True)),
                "to_send": In(stream.Signature(8)),
            }
        )

    def _bit_clock(self, m: Module, start: Any, first_wait: int) -> tuple[Signal, Any]:
        """The bits left of a frame that begins on `start`, and a strobe as each one is due."""
        left, timer = Signal(range(11)), Signal(range(self._divisor))
        due = left.any() & (timer == 0)
        m.d.sync += timer.eq(timer - 1)
        with m.If((left == 0) & start):
            m.d.sync += [left.eq(10), timer.eq(first_wait - 1)]
        with m.Elif(due):
            m.d.sync += [left.eq(left - 1), timer.eq(self._divisor - 1)]
        return left, due

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        rx, byte = Signal(init=1), self.received.payload
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, rx, init=1)
        left, due = self._bit_clock(m, ~rx, first_wait=self._divisor // 2)
        m.d.comb += self.received.valid.eq(due & (left == 1) & rx)
        with m.If(due):
            m.d.sync += byte.eq(Cat(byte[1:], rx))

        frame = Signal(9, init=0x1FF)
        left, due = self._bit_clock(m, self.to_send.valid, first_wait=self._divisor)
        m.d.comb += [self.to_send.ready.eq(left == 0), self.tx.eq(frame[0])]
        with m.If(self.to_send.valid & self.to_send.ready):
            m.d.sync += frame.eq(Cat(0, self.to_send.payload))
        with m.Elif(due):
            m.d.sync += frame.eq(Cat(frame[1:], 1))
        return m
