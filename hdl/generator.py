"""xoroshiro128+ (Blackman and Vigna)."""

from typing import Any

from amaranth import Module
from amaranth.lib import data

from cognimat.hdl.block import Block, Timeline, feed
from cognimat.hdl.bus import Decoder
from cognimat.spec.state import StateTable


class Generator(Block):
    """One 64-bit draw from each stream of the array `name`, steady until the next is asked for."""

    latency = 1

    def __init__(self, table: StateTable, name: str, *, deep: bool = False) -> None:
        self._array, self._deep = table[name], deep
        super().__init__(table, {}, {"draws": data.ArrayLayout(64, self._array.shape[0])})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        time, draws = Timeline(m, self.i.valid), []
        with Decoder(m, self.access, deep=self._deep) as state:
            for s0, s1 in state.registers(self._array):
                draws.append(time.latch((s0 + s1)[:64], 0))
                both = s0 ^ s1
                with m.If(self.i.valid):
                    m.d.sync += s0.eq(s0.rotate_left(24) ^ both ^ both.shift_left(16))
                    m.d.sync += s1.eq(both.rotate_left(37))
        feed(m, self.o, time.at(1), draws=draws)
        return m
