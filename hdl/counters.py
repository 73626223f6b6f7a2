"""64-bit event counters that share one adder and one RAM."""

from collections.abc import Collection, Mapping
from typing import Any

from amaranth import Array, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from cognimat.hdl.block import delayed, total
from cognimat.hdl.bus import DATA_BITS, Access, Decoder, any_of, repeated
from cognimat.hdl.ram import Ram
from cognimat.spec.state import StateTable


class Counters(wiring.Component):
    """Counts the high bits of `events[name]` in every cycle. `widths` names two counters or more.

    Events gather in small registers, which are added to the RAM in turn. As flip-flops, six
    counters would fill a fifth of an iCE40UP5K.

    The events of the `amounts` are numbers to add instead. If `deep`, it needs three counters.
    """

    def __init__(
        self,
        table: StateTable,
        widths: Mapping[str, int],
        *,
        amounts: Collection[str] = (),
        deep: bool = False,
    ) -> None:
        self._table, self._widths, self._amounts, self._deep = table, widths, amounts, deep
        super().__init__(
            {"events": In(data.StructLayout(widths)), "access": In(Access(table.address_bits))}
        )

    @staticmethod
    def depth(count: int, *, deep: bool = False) -> int:
        """Cycles from an event until the bus sees it."""
        return count + 2 + 2 * deep

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count, deep = len(self._widths), self._deep
        initial = [int(self._table[name].initial_bits()) for name in self._widths]
        m.submodules.ram = ram = Ram(DATA_BITS, count, init=initial)
        reading, writing = Signal(range(count), init=1), Signal(range(count))
        m.d.sync += [reading.eq(Mux(reading == count - 1, 0, reading + 1)), writing.eq(reading)]
        taking = reading if deep else writing

        def stage(value: Value) -> Value:
            return repeated(m, value, reset=True) if deep else value

        gathered = []
        for row, (name, width) in enumerate(self._widths.items()):
            events, amount = repeated(m, self.events[name], reset=True), name in self._amounts
            events = events if amount else total(list(events))
            tally = Signal(range((2**width - 1 if amount else width) * count + 1))
            m.d.sync += tally.eq(Mux(taking == row, 0, tally) + stage(events))
            gathered.append(tally)
        recent = stage(Value.cast(Array(gathered)[taking]))

        with Decoder(m, self.access, deep=deep) as state:
            access = state.access
            hits = [state.hit(self._table[name]) for name in self._widths]
            loading = state.expose(any_of(hits), ram.read_data)
        addressed = stage(any_of([Mux(hit, row, 0) for row, hit in enumerate(hits)]))
        bus_row = Mux(access.clear, access.address, addressed)
        added = delayed(m, ram.read_data + recent, deep)
        m.d.comb += [
            ram.read_row.eq(Mux(access.active, addressed, reading)),
            ram.write.eq(stage(recent != 0) | loading | access.clear),
            ram.write_row.eq(Mux(access.active, bus_row, delayed(m, writing, deep))),
            ram.write_data.eq(Mux(access.active, access.write_data, added)),
        ]
        return m


def add_counters(
    m: Module, state: Decoder, table: StateTable, events: Mapping[str, Value], **options: Any
) -> None:
    """Add `Counters` of these `events` to a block."""
    widths = {name: len(bits) for name, bits in events.items()}
    counters = state.add("counters", Counters(table, widths, **options))
    m.d.comb += [counters.events[name].eq(bits) for name, bits in events.items()]
