"""The reinforcer: δ = r + γ·G − v."""

from typing import Any

from amaranth import Array, Module, Mux

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Timeline, feed, kept, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.rounding import aligned, narrow, noise_for
from cognimat.spec.actor_critic.design import Design


class Reinforcer(Block):
    """v is the previous target of the same slot. `linked` is low, and δ is 0, where that sample
    was not `live` or this one is `first`. The output is steady until the next one."""

    latency = interval = multiplier.LATENCY + 1

    def __init__(self, design: Design) -> None:
        self._design, n = design, design.numbers
        i = {
            "slot": design.slot.width,
            "reward": shape_of(n.reward),
            "target": shape_of(n.value),
            "first": 1,
            "live": 1,
            "noise": design.noise_bits,
        }
        o = {"delta": shape_of(n.delta), "linked": 1, "saturated": 1}
        super().__init__(design.layout.state, i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, n, how = self.i.payload, self._design.numbers, self._design.delta
        time, now = Timeline(m, self.i.valid), multiplier.LATENCY
        with Decoder(m, self.access) as state:
            gamma = state.registers(self.table["critic.gamma"])
            previous = Array(state.registers(self.table["episode.value"]))[i.slot]
            live = Array(state.registers(self.table["episode.live"]))[i.slot]

        discounted = multiplier.multiply(m, "gamma", i.target, gamma)
        surplus = aligned(i.reward, n.reward, how) - aligned(previous, n.value, how)
        exact = kept(m, surplus) + aligned(discounted, n.value.times(n.gamma), how)
        delta, over = narrow(m, exact, how, noise_for(how, i.noise))
        linked = live & ~i.first
        with m.If(time.at(now)):
            m.d.sync += [previous.eq(i.target), live.eq(i.live)]
        feed(
            m,
            self.o,
            time.at(self.latency),
            delta=time.latch(Mux(linked, delta, 0), now),
            linked=time.latch(linked, now),
            saturated=time.latch(linked & over, now),
        )
        return m
