"""The board's end of the serial link, which may hear any bytes at any time.

The rules find the frames and their checksums for themselves. The UART is left out, and the cog
answers whatever and whenever it likes.
"""

from binascii import crc_hqx
from types import SimpleNamespace
from unittest import mock

from amaranth import Cat, Elaboratable, Module, Mux, ResetSignal, Signal
from amaranth.lib import stream, wiring

from cognimat.boards import link as serial_link
from cognimat.boards import protocol
from cognimat.hdl.bus import Bus
from proofs.bench import Bench

#: The states of the link, in the order in which its machine numbers them.
RECEIVE, CHECK, REPLY, SAMPLE, ACCESS, RESULT = range(6)
_GAP_CYCLES = 3


def _crc_after(m, crc, byte):
    """CRC-16/CCITT-FALSE, bit by bit."""
    for bit in reversed(byte):
        before, crc = crc, Signal(16)
        m.d.comb += crc.eq((before << 1) ^ Mux(before[15] ^ bit, 0x1021, 0))
    return crc


class _Bytes(Elaboratable):
    """Stands in for the UART."""

    def __init__(self):
        self.rx, self.tx = Signal(), Signal()
        self.received = stream.Signature(8, always_ready=True).create()
        self.to_send = stream.Signature(8).create()

    def elaborate(self, platform):
        return Module()


class ExactlyOnce(Bench):
    depth = 2

    def __init__(self, frames, module=serial_link):
        super().__init__()
        self._frames, self._uart = frames, _Bytes()
        i, o = (stream.Signature(8 * n) for n in (frames.request_bytes, frames.reply_bytes))
        ports = {"i": wiring.In(i), "o": wiring.Out(o), "bus": wiring.In(Bus(4))}
        core = SimpleNamespace(**vars(wiring.Signature(ports).create()))
        self._link = link = module.Link(core, frames, _GAP_CYCLES / protocol.GAP_SECONDS)
        with mock.patch.object(module, "Uart", return_value=self._uart):
            self._under_test(link)
        self._free(self._uart.received.valid, self._uart.received.payload, self._uart.to_send.ready)
        self._free(link.samples.ready, link.results.valid, link.results.payload)
        self._free(link.bus.ack, link.bus.read_data)

        self._state, self._count = self._register("fsm_state"), self._register("count")
        self._busy = Signal()  # from a whole request to the end of its reply, if it gets one
        request, good = self._hear()
        self._reply(request[:7], *self._carry_out(request, good))

    def _hear(self):
        """The last request, and a strobe if its checksum was right."""
        m, byte, size = self._m, self._uart.received, 1 + self._frames.request_bytes
        request, heard, crc = Signal(8 * size), Signal(range(size + 2)), Signal(16)
        quiet, whole = Signal(range(_GAP_CYCLES + 1)), Signal()
        m.d.sync += [quiet.eq(Mux(byte.valid, 0, quiet + 1)), whole.eq(0)]
        after = _crc_after(m, Mux(heard == 0, 0xFFFF, crc), byte.payload)
        with m.If(byte.valid & ~self._busy):
            m.d.sync += [heard.eq(heard + 1), crc.eq(after)]
            with m.If(heard < size):
                m.d.sync += request.word_select(heard, 8).eq(byte.payload)
            with m.If(heard == size + 1):
                m.d.sync += [heard.eq(0), whole.eq(1), self._busy.eq(1)]
        with m.Elif(quiet == _GAP_CYCLES):
            m.d.sync += heard.eq(0)
        with m.If(whole & (crc != 0)):
            m.d.sync += self._busy.eq(0)

        state, theirs = self._state, self._register("request")
        self._lemma((self._busy == (state != RECEIVE)) & (whole == (state == CHECK)))
        self._lemma((state <= RESULT) & (quiet == self._register("quiet")))
        self._lemma(Mux(self._busy, heard == 0, (heard == self._count) & (heard < size + 2)))
        self._lemma(~(whole | heard.any()) | (crc == self._register("crc", "crc_reg")))
        for n in range(1, size + 1):
            held = self._busy | (heard >= size) if n == size else heard == n
            self._lemma(~held | (theirs[-8 * n :] == request[: 8 * n]))
        return request, whole & (crc == 0)

    def _carry_out(self, request, good):
        """What the last request that was carried out gave, and whether a reply may go."""
        m, link, bus = self._m, self._link, self._link.bus
        header, operation, payload = request[:7], request[:2], request[8:]
        last, greeted, owed, awaited, replying = Signal(7), *(Signal() for _ in range(4))
        answer = Signal(8 * self._frames.reply_bytes)
        with m.If(good):
            m.d.sync += [last.eq(header), replying.eq(1)]
            with m.If(operation == protocol.HELLO):
                m.d.sync += [greeted.eq(1), answer.eq(self._frames.fingerprint)]
            with m.Else():
                m.d.sync += owed.eq(greeted & (header != last))
        with m.If(link.samples.valid & link.samples.ready):
            m.d.sync += [owed.eq(0), awaited.eq(1)]
        with m.If(link.results.valid & link.results.ready):
            m.d.sync += [awaited.eq(0), answer.eq(link.results.payload)]
        with m.If(bus.request & bus.ack):
            m.d.sync += [owed.eq(0), answer.eq(bus.read_data)]

        is_sample = operation == protocol.SAMPLE
        self._rule("at_most_once", ~(link.samples.valid | bus.request) | owed)
        self._rule("at_least_once", ~owed | Mux(is_sample, link.samples.valid, bus.request))
        self._rule("at_least_once", link.results.ready == awaited)
        asked = Cat(bus.write_data, bus.address) == payload[: 64 + len(bus.address)]
        asked &= ~is_sample & (bus.write == (operation == protocol.WRITE))
        self._rule("as_asked", ~bus.request | asked)
        self._rule(
            "as_asked", ~link.samples.valid | (is_sample & (link.samples.payload == payload))
        )

        state = self._state
        self._lemma(
            (last == self._register("last_header")) & (greeted == self._register("greeted"))
        )
        self._lemma((owed == state.matches(SAMPLE, ACCESS)) & (awaited == (state == RESULT)))
        self._lemma((replying == (state >= REPLY)) & (greeted | (state <= REPLY)))
        return answer, greeted, replying, ~owed & ~awaited

    def _reply(self, header, answer, greeted, replying, done):
        m, byte, size = self._m, self._uart.to_send, 1 + self._frames.reply_bytes
        sent, crc = Signal(range(size + 2)), Signal(16)
        after = _crc_after(m, Mux(sent == 0, 0xFFFF, crc), byte.payload)
        with m.If(byte.valid & byte.ready):
            m.d.sync += sent.eq(sent + 1)
            with m.If(sent < size):
                m.d.sync += crc.eq(after)
            with m.If(sent == size + 1):
                m.d.sync += [sent.eq(0), replying.eq(0), self._busy.eq(0)]
        right = byte.payload == Cat(header, greeted, answer, crc[8:], crc[:8]).word_select(sent, 8)
        unknown = ~greeted & (sent != 0) & (sent < size)  # a board that was reset has no answer
        self._rule("replied", byte.valid == (replying & done))
        self._rule("same_reply", ~byte.valid | right | unknown)

        sending, theirs = self._state == REPLY, self._register("reply")
        self._lemma(Mux(sending, (sent == self._count) & (sent < size + 2), sent == 0))
        self._lemma(sending | ~self._busy | (self._count == 0))
        body = 1 + Mux(sending, self._frames.reply_bytes, self._frames.request_bytes)
        self._lemma(self._register("opening") == (self._count == 0))
        self._lemma(self._register("in_body") == (self._count < body))
        self._lemma((sent == 0) | (crc == self._register("crc", "crc_reg")))
        greeting = sending & (sent == 0) & (header[:2] == protocol.HELLO)
        self._lemma(~greeting | (greeted & (answer == self._frames.fingerprint)))
        self._lemma(done | (header[:2] != protocol.HELLO))
        loading = greeting | ~done
        for n in range(size + 2):
            turned = answer.rotate_right(8 * (min(max(n, 1), size) - 1))
            self._lemma(~greeted | loading | (sent != n) | (theirs == turned))


class Conversation(ExactlyOnce):
    """The same with one given host and cog. Over free bytes, a search drowns in the checksums."""

    _PERIOD = 12
    CYCLES = 5 * _PERIOD

    def __init__(self, module=serial_link):
        super().__init__(protocol.Frames(1, 2, fingerprint=0x1234), module)
        read, write = (4 | operation for operation in (protocol.READ, protocol.WRITE))
        # A greeting, a request, its retry, another with the same number, and a damaged one.
        bodies = [bytes([header, 0x5A]) for header in (protocol.HELLO, read, read, write)]
        frames = [body + crc_hqx(body, 0xFFFF).to_bytes(2) for body in bodies] + [bytes(4)]
        line = [byte for frame in frames for byte in (*frame, *[-256] * (self._PERIOD - 4))]
        script = Signal(9 * len(line), init=sum((b & 511) << 9 * n for n, b in enumerate(line)))
        self._m.d.sync += script.eq(script >> 9)
        heard, link = self._uart.received, self._link
        self._assume(Cat(heard.payload, ~heard.valid) == script[:9])
        self._assume(~ResetSignal() & ~link.samples.ready & ~link.results.valid)
        self._assume(self._uart.to_send.ready & link.bus.ack & (link.bus.read_data == 0xABCD))
