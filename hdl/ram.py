"""Memory in the form that synthesis maps to a block RAM with no logic around it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import delayed


class Ram(wiring.Component):
    """One write port and one registered read port. A reset leaves it alone.

    No user may rely on a read of the row that is being written in the same cycle. Block RAMs
    differ there, and ``no_rw_check`` tells Yosys not to spend logic on hiding it.
    """

    def __init__(
        self,
        shape: Any,
        depth: int,
        *,
        masked: bool = False,
        init: Sequence[int] = (),
        latency: int = 1,
    ) -> None:
        """If `masked`, `write` has a bit for each bit of a row. Rows past `init` start as 0.

        With a `latency` of 2 and `read` left high, an ECP5 build uses the block's output register.
        """
        self.latency = latency
        self._init = init if any(init) else ()  # Amaranth takes long over each row
        self._depth, self._granularity = max(2, depth), 1 if masked else None
        super().__init__(
            {
                "read": In(1, init=1),
                "read_row": In(range(self._depth)),
                "read_data": Out(shape),
                "write": In(shape if masked else 1),
                "write_row": In(range(self._depth)),
                "write_data": In(shape),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape = self.read_data.shape()
        memory = Memory(shape=shape, depth=self._depth, init=self._init, attrs={"no_rw_check": 1})
        m.submodules.rows = memory
        read = memory.read_port(domain="comb")
        write = memory.write_port(granularity=self._granularity)
        data = Signal(shape, reset_less=True)
        with m.If(self.read):
            m.d.sync += data.eq(read.data)
        m.d.comb += [
            read.addr.eq(self.read_row),
            self.read_data.eq(delayed(m, data, self.latency - 1)),
            write.en.eq(self.write),
            write.addr.eq(self.write_row),
            write.data.eq(self.write_data),
        ]
        return m
