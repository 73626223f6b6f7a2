"""Two blocks in a row, as one. See `spec/chain.py`."""

from typing import Any

from amaranth import Module

from cognimat.hdl.block import Block, feed, layout_of
from cognimat.hdl.bus import Decoder
from cognimat.spec.state import Layout


class Chain(Block):
    """The learner starts when the encoder ends. Their tables are views of this one."""

    def __init__(self, layout: Layout, encoder: Block, learner: Block) -> None:
        self._encoder, self._learner = encoder, learner
        self.latency = encoder.latency + learner.latency
        self.interval = max(encoder.interval, encoder.latency + learner.interval)
        self.rows = max(encoder.rows, learner.rows)
        self.access_cycles = max(encoder.access_cycles, learner.access_cycles)
        super().__init__(layout.state, layout_of(layout.sample), layout_of(layout.result))

    @property
    def depth(self) -> int:
        return max(self._encoder.depth, self._encoder.latency + self._learner.depth)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        with Decoder(m, self.access) as state:
            encoder, learner = state.add("net", self._encoder), state.add("learner", self._learner)
        i = self.i.payload
        feed(m, encoder.i, self.i.valid, observation=i.observation, first=i.first)
        sample = {name: i[name] for name, _ in i.shape()}
        sample["observation"] = list(encoder.o.payload.output)
        feed(m, learner.i, encoder.o.valid, **sample)
        m.d.comb += [self.o.valid.eq(learner.o.valid), self.o.payload.eq(learner.o.payload)]
        return m
