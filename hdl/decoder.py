"""From the units' command word to the level of each action. See `spec/decoding.py`."""

from typing import Any

from amaranth import Const, Module, Mux, Value

from cognimat.hdl.block import Block, feed, shape_of, total
from cognimat.hdl.bus import any_of
from cognimat.spec.decoding import Decoding
from cognimat.spec.state import StateTable


def allowed_actions(mask: Value, levels: int) -> Value:
    """An empty mask allows all."""
    everything = Const(2**levels - 1, levels)
    return Mux(mask.any(), mask, everything) if len(mask) else everything


def first_set(bits: Value) -> Value:
    """The place of the lowest high bit."""
    lowest = bits & -bits
    return any_of([Mux(lowest[place], place, 0) for place in range(len(bits))])


class ActionDecoder(Block):
    """Combinational."""

    latency = 0

    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding
        i = {"word": decoding.total_units, "mask": decoding.levels * decoding.masked}
        o = {"action": shape_of(decoding.level, decoding.outputs)}
        super().__init__(StateTable(), i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        how, levels = self._decoding, []
        for output in range(how.outputs):
            bits = self.i.payload.word.word_select(output, how.units)
            folded = Mux(bits < how.levels, bits, bits - how.levels)
            level = folded.as_unsigned()[: how.units] if how.code else total(list(bits))
            if how.masked:
                allowed = allowed_actions(self.i.payload.mask, how.levels)
                onward = allowed & (Const(2**how.levels - 1) << level)[: how.levels]
                level = first_set(Mux(onward.any(), onward, allowed))
            levels.append(level)
        feed(m, self.o, self.i.valid, action=levels)
        return m
