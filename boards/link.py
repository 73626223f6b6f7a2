"""The board's end of the serial protocol."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC16_CCITT_FALSE
from amaranth.lib.wiring import In, Out

from cognimat.boards import protocol
from cognimat.boards.telemetry import Telemetry
from cognimat.boards.uart import Uart


class Link(wiring.Component):
    """A source of samples, and the master of the bus, for anything with a cog's ports.

    A request with a bad checksum gets no reply. One that repeats the last header gets the last
    reply again and is not carried out, so a retry never applies a step twice.

    Where the frames have records, those that `record` takes go out between the replies.
    """

    def __init__(self, cog: wiring.Component, frames: protocol.Frames, clock_hz: float) -> None:
        self._frames, self._divisor = frames, clock_hz / protocol.BAUD
        self._gap_cycles, size = round(clock_hz * protocol.GAP_SECONDS), frames.record_bytes
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "samples": Out(cog.i.signature.flip()),
                "results": In(cog.o.signature),
                "bus": Out(cog.bus.signature.flip()),
                **({"record": In(stream.Signature(8 * size))} if size else {}),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.uart = uart = Uart(self._divisor)
        m.submodules.crc = crc = CRC16_CCITT_FALSE(data_width=8).create()
        asked, answered = 1 + self._frames.request_bytes, 1 + self._frames.reply_bytes
        request = Signal(8 * asked, reset_less=True)
        reply = Signal(8 * self._frames.reply_bytes, reset_less=True)
        header, operation, payload = request[:7], request[:2], request[8:]
        last_header = Signal(7)
        greeted = Signal()
        count = Signal(range(max(asked, answered) + 2))
        quiet = Signal(range(self._gap_cycles + 1))
        # What `count` says is kept in flags too, since they steer registers all over the chip.
        opening = Signal(init=1)  # it is 0
        in_body = Signal(init=1)  # the checksum has not begun
        m.d.sync += quiet.eq(Mux(uart.received.valid, 0, quiet + 1))
        m.d.comb += [
            uart.rx.eq(self.rx),
            self.tx.eq(uart.tx),
            self.samples.payload.eq(payload),
            self.bus.address.eq(payload[protocol.ADDRESS_SHIFT :]),
            self.bus.write_data.eq(payload),
            self.bus.write.eq(operation == protocol.WRITE),
        ]

        def next_byte(body: int) -> None:
            m.d.sync += [count.eq(count + 1), opening.eq(0)]
            with m.If(count == body - 1):
                m.d.sync += in_body.eq(0)

        def start_over() -> None:
            m.d.sync += [count.eq(0), opening.eq(1), in_body.eq(1)]

        def answer(value: Any, done: Any) -> None:
            m.d.sync += reply.eq(value)
            with m.If(done):
                m.next = "reply"

        def checksum(byte: Any) -> None:
            m.d.comb += [crc.valid.eq(1), crc.data.eq(byte), crc.start.eq(opening)]

        to_send = self._share(m, uart) if self._frames.record_bytes else uart.to_send
        with m.FSM():
            with m.State("receive"):
                with m.If(uart.received.valid):
                    checksum(uart.received.payload)
                    next_byte(asked)
                    with m.If(in_body):
                        m.d.sync += request.eq(Cat(request[8:], uart.received.payload))
                    with m.If(count == asked + 1):
                        start_over()
                        m.next = "check"
                with m.Elif(quiet == self._gap_cycles):
                    start_over()
            with m.State("check"):
                with m.If(crc.match_detected):
                    m.d.sync += last_header.eq(header)
                with m.If(~crc.match_detected):
                    m.next = "receive"
                with m.Elif(operation == protocol.HELLO):
                    m.d.sync += greeted.eq(1)
                    m.next = "reply"
                with m.Elif(~greeted | (header == last_header)):
                    m.next = "reply"
                with m.Elif(operation == protocol.SAMPLE):
                    m.next = "sample"
                with m.Else():
                    m.next = "access"
            with m.State("sample"):
                m.d.comb += self.samples.valid.eq(1)
                with m.If(self.samples.ready):
                    m.next = "result"
            with m.State("result"):
                m.d.comb += self.results.ready.eq(1)
                answer(self.results.payload, self.results.valid)
            with m.State("access"):
                m.d.comb += self.bus.request.eq(1)
                answer(self.bus.read_data, self.bus.ack)
            with m.State("reply"):
                body = Mux(opening, Cat(header, greeted), reply[:8])
                byte = Mux(in_body, body, Mux(count == answered, crc.crc[8:], crc.crc[:8]))
                m.d.comb += [to_send.valid.eq(1), to_send.payload.eq(byte)]
                with m.If(opening & (operation == protocol.HELLO)):
                    m.d.sync += reply.eq(self._frames.fingerprint)
                with m.If(to_send.ready):
                    next_byte(answered)
                    with m.If(in_body):
                        checksum(body)
                        with m.If(~opening):
                            m.d.sync += reply.eq(reply.rotate_right(8))  # whole again for a retry
                    with m.If(count == answered + 1):
                        start_over()
                        m.next = "receive"
        return m

    def _share(self, m: Module, uart: Uart) -> Any:
        """The replies' stream to the transmitter, which a record borrows while none has it."""
        m.submodules.telemetry = telemetry = Telemetry(self._frames.record_bytes)
        wiring.connect(m, wiring.flipped(self.record), telemetry.record)
        lent, out, replies = Signal(), telemetry.bytes, stream.Signature(8).create()
        m.d.sync += lent.eq(out.valid & (lent | ~replies.valid))
        with m.If(lent & out.valid):
            wiring.connect(m, out, uart.to_send)
        with m.Else():
            wiring.connect(m, replies, uart.to_send)
        return replies
