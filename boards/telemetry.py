"""Records on their way to the serial port."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC16_CCITT_FALSE
from amaranth.lib.wiring import In, Out

from cognimat.boards import protocol


class Telemetry(wiring.Component):
    """Takes a record when it is idle. `bytes` is then valid for the whole of its frame."""

    def __init__(self, size: int) -> None:
        self._size = size
        super().__init__(
            {"record": In(stream.Signature(8 * size)), "bytes": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: Any) -> Module:
        m, out = Module(), self.bytes
        m.submodules.crc = crc = CRC16_CCITT_FALSE(data_width=8).create()
        body = Signal(8 + 8 * self._size, reset_less=True)
        left = Signal(range(self._size + protocol.OVERHEAD_BYTES + 1))
        m.d.comb += [
            self.record.ready.eq(left == 0),
            out.valid.eq(left != 0),
            out.payload.eq(Mux(left > 2, body[:8], Mux(left == 2, crc.crc[8:], crc.crc[:8]))),
            crc.start.eq(left == 0),
            crc.valid.eq(out.ready & (left > 2)),
            crc.data.eq(body[:8]),
        ]
        with m.If(self.record.valid & self.record.ready):
            m.d.sync += body.eq(Cat(Const(protocol.RECORD, 8), self.record.payload))
            m.d.sync += left.eq(self._size + protocol.OVERHEAD_BYTES)
        with m.Elif(out.valid & out.ready):
            m.d.sync += [body.eq(body >> 8), left.eq(left - 1)]
        return m
