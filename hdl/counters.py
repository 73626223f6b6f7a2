"""64-bit event counters that share one adder and one RAM."""

from collections.abc import Mapping
from typing import Any

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from cognimat.hdl.block import total
from cognimat.hdl.bus import DATA_BITS, Access, Decoder, any_of
from cognimat.hdl.ram import Ram
from cognimat.spec.state import StateTable


class Counters(wiring.Component):
    """Counts the high bits of `events[name]` in every cycle. `widths` names two counters or more.

    Events gather in small registers, which are added to the RAM in turn. As flip-flops, six
    counters would fill a fifth of an iCE40UP5K.
    """

    def __init__(self, table: StateTable, widths: Mapping[str, int]) -> None:
        self._table, self._widths = table, widths
        super().__init__(
            {"events": In(data.StructLayout(widths)), "access": In(Access(table.address_bits))}
        )

    @staticmethod
    def depth(count: int) -> int:
        """Cycles from an event until the bus sees it."""
        return count + 2

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count, access = len(self._widths), self.access
        initial = [int(self._table[name].initial_bits()) for name in self._widths]
        m.submodules.ram = ram = Ram(DATA_BITS, count, init=initial)
        reading, writing = Signal(range(count), init=1), Signal(range(count))
        m.d.sync += [reading.eq(Mux(reading == count - 1, 0, reading + 1)), writing.eq(reading)]

        gathered = []
        for row, (name, width) in enumerate(self._widths.items()):
            events, tally = Signal(width), Signal(range(width * count + 1))
            m.d.sync += events.eq(self.events[name])
            m.d.sync += tally.eq(Mux(writing == row, 0, tally) + total(list(events)))
            gathered.append(tally)
        recent = Array(gathered)[writing]

        with Decoder(m, access) as state:
            hits = [state.hit(self._table[name]) for name in self._widths]
            loading = state.expose(any_of(hits), ram.read_data)
        addressed = any_of([Mux(hit, row, 0) for row, hit in enumerate(hits)])
        bus_row = Mux(access.clear, access.address, addressed)
        m.d.comb += [
            ram.read_row.eq(Mux(access.active, addressed, reading)),
            ram.write.eq((recent != 0) | loading | access.clear),
            ram.write_row.eq(Mux(access.active, bus_row, writing)),
            ram.write_data.eq(Mux(access.active, access.write_data, ram.read_data + recent)),
        ]
        return m
