"""A queue of fixed length in a ring of RAM, which the bus sees oldest first."""

import math
from typing import Any

import numpy as np
from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import shape_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.ram import Ram
from cognimat.spec.state import StateTable


class Entries(wiring.Component):
    """Each sample pops one entry and, in a later cycle, pushes one. `fields` name its arrays.

    Their axes are the slot (if `slotted`), the age, and optionally the element.
    """

    def __init__(self, table: StateTable, *, slotted: bool, **fields: str) -> None:
        self._arrays = {field: table[name] for field, name in fields.items()}
        first = next(iter(self._arrays.values()))
        self._axes, self._kept = 1 + slotted, first.kept
        self._slots, self._length = first.shape[0] if slotted else 1, first.shape[slotted]
        self._bits = max(1, (self._length - 1).bit_length())
        entry = data.StructLayout(
            {
                field: shape_of(array.format, math.prod(array.shape[self._axes :]))
                for field, array in self._arrays.items()
            }
        )
        super().__init__(
            {
                "pop": In(1),
                "pop_slot": In(range(self._slots)),
                "popped": Out(entry),
                "push": In(1),
                "push_slot": In(range(self._slots)),
                "pushed": In(entry),
                "access": In(Access(table.address_bits)),
            }
        )

    def _ring(self, latency: int = 1) -> Ram:
        """For each slot a ring of a power of two of entries. At first, the oldest is in front."""
        bits = self._bits
        rows = [0] * (self._slots << bits)
        for field, array in self._arrays.items():
            codes = array.initial_bits().reshape(self._slots, self._length, -1)
            offset = self.popped.shape()[field].offset
            for (slot, age, element), code in np.ndenumerate(codes):
                rows[slot << bits | age] |= int(code) << offset + element * array.format.width
        return Ram(self.popped.shape().size, len(rows), masked=True, init=rows, latency=latency)

    def _expose(self, m: Module, state: Decoder, ring: Ram) -> None:
        """Wire up the data: `pushed`, or one element of the row that the bus has addressed."""
        access, loaded, mask = state.access, Signal.like(self.popped), Signal.like(self.popped)
        for field, array in self._arrays.items():
            place = Cat(state.indices(array)[self._axes :])
            for element, value in enumerate(self.popped[field]):
                written = state.expose(state.hit(array) & (place == element), value)
                written |= self.push if self._kept else self.push | access.clear
                m.d.comb += mask[field][element].eq(written.replicate(len(value)))
                m.d.comb += loaded[field][element].eq(access.write_data)
        m.d.comb += [
            self.popped.eq(ring.read_data),
            ring.write.eq(mask),
            ring.write_data.eq(Mux(access.active, loaded, self.pushed)),
        ]

    def _place(self, state: Decoder, array: Any) -> tuple[Value, Value]:
        """The slot and the age that the bus means."""
        indices = state.indices(array)
        return Cat(indices[: self._axes - 1]), indices[self._axes - 1]


class Queue(Entries):
    """`popped` is valid from the cycle after `pop` until the next. An entry must be pushed before
    the cycle that pops it."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        access, bits = self.access, self._bits
        m.submodules.ring = ring = self._ring()
        heads = Array(
            Signal(bits, name=f"head_{slot}", reset_less=self._kept) for slot in range(self._slots)
        )
        tails = Array(Signal(bits, init=self._length % (1 << bits), name="tail") for _ in heads)
        if self._kept:  # a reset may have come between a pop and its push
            after_reset = Signal(init=1)
            m.d.sync += after_reset.eq(0)
            with m.If(after_reset):
                m.d.sync += [t.eq(h + self._length) for h, t in zip(heads, tails, strict=True)]
        for strobe, pointer in (
            (self.pop, heads[self.pop_slot]),
            (self.push, tails[self.push_slot]),
        ):
            with m.If(strobe):
                m.d.sync += pointer.eq(pointer + 1)

        row = Signal.like(ring.read_row)
        m.d.comb += row.eq(access.address)
        with Decoder(m, access) as state:
            self._expose(m, state, ring)
            for array in self._arrays.values():
                slot, age = self._place(state, array)
                with m.If(state.hit(array) & ~access.clear):
                    m.d.comb += row.eq(Cat((heads[slot] + age)[:bits], slot))

        m.d.comb += [
            ring.read.eq(self.pop | access.active),
            ring.read_row.eq(Mux(access.active, row, Cat(heads[self.pop_slot], self.pop_slot))),
            ring.write_row.eq(Mux(access.active, row, Cat(tails[self.push_slot], self.push_slot))),
        ]
        return m
