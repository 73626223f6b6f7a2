"""The queue of a pipeline that takes a sample in every cycle."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from cognimat.hdl.block import delayed
from cognimat.hdl.bus import Decoder, any_of, repeated
from cognimat.hdl.queue import Entries
from cognimat.spec.state import StateTable


class Ring(Entries):
    """`popped` is valid `latency` cycles after `pop`, and `push` must come `lag` cycles after it.

    Pops must be at least `interval` cycles apart, so that no entry is read before it is written.
    """

    #: With slots: the slot, its head, and a block RAM with its output register.
    SLOTTED_LATENCY = 4
    #: How much longer than a register it takes to answer the bus.
    BUS_CYCLES = 3

    def __init__(self, table: StateTable, *, slotted: bool, lag: int, **fields: str) -> None:
        super().__init__(table, slotted=slotted, **fields)
        self._slotted, self._lag, self._read_in = slotted, lag, 2 * slotted
        self.latency = self.SLOTTED_LATENCY if slotted else 1
        self.interval = -(-(lag + 1 - self._read_in) // self._length)

    def elaborate(self, platform: Any) -> Module:
        m, bits = Module(), self._bits
        m.submodules.ring = ring = self._ring(self.latency - self._read_in)
        with Decoder(m, self.access, deep=True) as state:
            self._expose(m, state, ring)
            access, arrays = state.access, self._arrays.values()
            places = [(access.active & state.hit(a), *self._place(state, a)) for a in arrays]
            slot = repeated(m, any_of([Mux(hit, slot, 0) for hit, slot, _ in places]))
            age = repeated(m, any_of([Mux(hit, age, 0) for hit, _, age in places]))

        row = Signal.like(ring.read_row, reset_less=True)
        if self._slotted:
            slot = repeated(m, Mux(access.active, slot, self.pop_slot))
            m.d.sync += row.eq(Cat((self._head_of(m, slot) + age)[:bits], slot))
        else:
            head = Signal(bits, reset_less=True)
            m.d.sync += head.eq(following := Mux(self.pop, head + 1, head))
            m.d.sync += row.eq(Mux(access.active, head + age, following))

        tail = Cat((row[:bits] + self._length)[:bits], row[bits:])
        tail = repeated(m, Mux(access.active, row, delayed(m, tail, self._lag - self._read_in - 1)))
        m.d.comb += [
            ring.read_row.eq(row),
            ring.write_row.eq(Mux(access.clear, access.address, tail)),
        ]
        return m

    def _head_of(self, m: Module, slot: Value) -> Value:
        """It moves on in the cycle after a pop. A cleared ring may start anywhere."""
        m.submodules.heads = heads = Memory(shape=self._bits, depth=max(2, self._slots), init=())
        read, write = heads.read_port(domain="comb"), heads.write_port()
        m.d.comb += [
            read.addr.eq(slot),
            write.addr.eq(slot),
            write.data.eq(read.data + 1),
            write.en.eq(repeated(m, self.pop, reset=True)),
        ]
        return read.data
