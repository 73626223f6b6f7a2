"""Several blocks side by side in one. See `spec/team.py`."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal

from cognimat.hdl.block import Block, layout_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.spec.state import Layout


class Team(Block):
    """The members are alike, so they all take the same time. Their tables are views of this one."""

    def __init__(self, layout: Layout, members: Sequence[Block]) -> None:
        self._members, first = members, members[0]
        self.latency, self.interval, self.rows = first.latency, first.interval, first.rows
        self._deep = first.access_cycles > Access.CYCLES
        self.access_cycles = first.access_cycles + Access.DEEP_CYCLES * self._deep
        super().__init__(layout.state, layout_of(layout.sample), layout_of(layout.result))

    @property
    def depth(self) -> int:
        return self._members[0].depth

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        samples, results = self.i.payload.as_value(), self.o.payload.as_value()
        asked, answered = (len(port) // len(self._members) for port in (samples, results))
        with Decoder(m, self.access, deep=self._deep) as state:
            for index, member in enumerate(self._members):
                state.add(f"agent{index}", member)
                sample, result = samples.word_select(index, asked), member.o.payload.as_value()
                m.d.comb += [
                    member.i.valid.eq(self.i.valid & ~sample[-1]),
                    member.i.payload.eq(sample[:-1]),
                    results.word_select(index, answered).eq(Mux(member.o.valid, result, 0)),
                ]

        # A result is due even if every member rests. One timer can span one interval.
        strobe = self.i.valid
        for done in range(0, self.latency, self.interval):
            left = Signal(range(self.interval + 1))
            m.d.sync += left.eq(
                Mux(strobe, min(self.interval, self.latency - done), left - left.any())
            )
            strobe = left == 1
        m.d.comb += self.o.valid.eq(strobe)
        return m
