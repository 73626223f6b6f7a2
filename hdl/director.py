"""The director: the value that the last prediction should have led to."""

from typing import Any

from amaranth import Module, Mux

from cognimat.hdl.block import Block, feed, shape_of
from cognimat.spec.formats import Format
from cognimat.spec.state import StateTable


class Director(Block):
    """G = w·x', or 0 after a terminal step. Combinational."""

    latency = 0

    def __init__(self, value: Format) -> None:
        i = {"value": shape_of(value), "terminated": 1}
        super().__init__(StateTable(), i, {"target": shape_of(value)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i = self.i.payload
        feed(m, self.o, self.i.valid, target=Mux(i.terminated, 0, i.value))
        return m
