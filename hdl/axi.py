"""A cog behind standard ports: AXI4-Stream for samples and results, AXI4-Lite for the state."""

from functools import reduce
from operator import and_
from typing import Any

from amaranth import Cat, ClockDomain, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.bus import DATA_BITS, any_of
from cognimat.hdl.cog import Cog
from cognimat.spec.ports import Port
from cognimat.spec.state import Array, StateTable

#: The byte offsets of two registers: the design's fingerprint, and the bus's `hold` in bit 0.
ID, HOLD = 0, 4
#: An element of the state takes two words, the low one first.
ELEMENT_BYTES = DATA_BITS // 8
WORD_BITS = 32
OKAY, SLVERR = 0b00, 0b10


def address_bits(table: StateTable) -> int:
    return table.address_bits + 1 + (ELEMENT_BYTES - 1).bit_length()


def offset_of(table: StateTable, address: Any) -> Any:
    """The byte offset of an element. The state is in the upper half of the address space."""
    return (address | 1 << table.address_bits) * ELEMENT_BYTES


def bytes_of(port: Port) -> int:
    return -(-port.width // 8)


def _holds(array: Array, address: Value) -> Value:
    """Whether `address` is an element of the array, and not in the padding of an axis."""
    inside, low = [address[array.address_bits :] == array.base >> array.address_bits], 0
    for length, bits in zip(array.shape[::-1], array.axis_bits[::-1], strict=True):
        inside += [address[low : low + bits] < length] * (length != 1 << bits)
        low += bits
    return reduce(and_, inside)


class AxiCog(wiring.Component):
    """The streams are the cog's own, padded to whole bytes. `aresetn` is synchronous.

    The register port serves one transfer at a time, reads and writes by turns. A write replaces
    the strobed bytes of an element and keeps the others. An address with nothing behind it, or a
    write to `ID`, gets SLVERR and changes nothing. No output of that port depends on an input
    within a cycle.
    """

    def __init__(self, cog: Cog) -> None:
        self._cog, layout = cog, cog.layout
        address = address_bits(layout.state)

        def channel(prefix: str, name: str, flow: Any, **signals: int) -> dict[str, Any]:
            members = {key: flow(width) for key, width in (signals | {"valid": 1}).items()}
            members["ready"] = flow(1).flip()
            return {f"{prefix}_{name}{key}": member for key, member in members.items()}

        super().__init__(
            {"aclk": In(1), "aresetn": In(1, init=1)}
            | channel("s_axis", "t", In, data=8 * bytes_of(layout.sample))
            | channel("m_axis", "t", Out, data=8 * bytes_of(layout.result))
            | channel("s_axil", "aw", In, addr=address)
            | channel("s_axil", "w", In, data=WORD_BITS, strb=WORD_BITS // 8)
            | channel("s_axil", "b", Out, resp=2)
            | channel("s_axil", "ar", In, addr=address)
            | channel("s_axil", "r", Out, data=WORD_BITS, resp=2)
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain(local=True)
        m.submodules.cog = cog = self._cog
        m.d.comb += [
            domain.clk.eq(self.aclk),
            domain.rst.eq(~self.aresetn),
            cog.i.payload.eq(self.s_axis_tdata),
            cog.i.valid.eq(self.s_axis_tvalid & self.aresetn),  # a master in reset may be undefined
            self.s_axis_tready.eq(cog.i.ready),
            self.m_axis_tdata.eq(cog.o.payload),
            self.m_axis_tvalid.eq(cog.o.valid),
            cog.o.ready.eq(self.m_axis_tready),
        ]
        self._serve_registers(m)
        return m

    def _serve_registers(self, m: Module) -> None:
        """A transfer is accepted only once it is done, so the master holds its data meanwhile."""
        bus, layout = self._cog.bus, self._cog.layout
        writing, failed, hold = Signal(), Signal(), Signal()
        offset, element = Signal.like(self.s_axil_araddr), Signal(DATA_BITS, reset_less=True)
        upper_word, address, in_state = offset[2], offset[3:-1], offset[-1]
        is_id, is_hold = (offset[2:] == register >> 2 for register in (ID, HOLD))
        is_element = in_state & any_of([_holds(array, address) for array in layout.state])

        strobes = Cat(Mux(upper_word == word, self.s_axil_wstrb, 0) for word in range(2))
        given = self.s_axil_wdata.replicate(2)
        merged = Cat(
            Mux(writing & strobe, given.word_select(n, 8), bus.read_data.word_select(n, 8))
            for n, strobe in enumerate(strobes)
        )
        m.d.comb += [
            bus.address.eq(address),
            bus.write_data.eq(element),
            bus.hold.eq(hold),
            self.s_axil_rdata.eq(element.word_select(upper_word, WORD_BITS)),
            self.s_axil_rresp.eq(Mux(failed, SLVERR, OKAY)),
            self.s_axil_bresp.eq(Mux(failed, SLVERR, OKAY)),
        ]

        with m.FSM():
            with m.State("idle"):
                wants_write = self.s_axil_awvalid & self.s_axil_wvalid
                write = wants_write & ~(self.s_axil_arvalid & writing)
                with m.If(wants_write | self.s_axil_arvalid):
                    m.d.sync += writing.eq(write)
                    m.d.sync += offset.eq(Mux(write, self.s_axil_awaddr, self.s_axil_araddr))
                    m.next = "decode"
            with m.State("decode"):
                m.d.sync += failed.eq(~(is_element | is_hold | is_id & ~writing))
                m.d.sync += element[:WORD_BITS].eq(Mux(is_id, layout.fingerprint(), 0))
                m.d.sync += element[WORD_BITS:].eq(is_hold & hold)
                with m.If(is_hold & writing & self.s_axil_wstrb[0]):
                    m.d.sync += hold.eq(self.s_axil_wdata[0])
                m.next = "accept"
                with m.If(is_element):
                    m.next = "fetch"
            with m.State("fetch"):  # the request stays up until "store" ends, so no step intervenes
                m.d.comb += bus.request.eq(1)
                with m.If(bus.ack):
                    m.d.sync += element.eq(merged)
                    m.next = "accept"
                    with m.If(writing):
                        m.next = "store"
            with m.State("store"):
                m.d.comb += [bus.request.eq(1), bus.write.eq(1)]
                with m.If(bus.ack):
                    m.next = "accept"
            with m.State("accept"):
                m.d.comb += [self.s_axil_awready.eq(writing), self.s_axil_wready.eq(writing)]
                m.d.comb += self.s_axil_arready.eq(~writing)
                m.next = "respond"
            with m.State("respond"):
                m.d.comb += [self.s_axil_bvalid.eq(writing), self.s_axil_rvalid.eq(~writing)]
                with m.If(Mux(writing, self.s_axil_bready, self.s_axil_rready)):
                    m.next = "idle"
