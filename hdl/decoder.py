"""From the units' command word to the level of each action. See `spec/decoding.py`."""

from typing import Any

from amaranth import Module, Mux

from cognimat.hdl.block import Block, feed, shape_of, total
from cognimat.spec.decoding import Decoding
from cognimat.spec.state import StateTable


class ActionDecoder(Block):
    """Combinational."""

    latency = 0

    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding
        o = {"action": shape_of(decoding.level, decoding.outputs)}
        super().__init__(StateTable(), {"word": decoding.total_units}, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        how, levels = self._decoding, []
        for output in range(how.outputs):
            bits = self.i.payload.word.word_select(output, how.units)
            folded = Mux(bits < how.levels, bits, bits - how.levels)
            levels.append(folded if how.code else total(list(bits)))
        feed(m, self.o, self.i.valid, action=levels)
        return m
