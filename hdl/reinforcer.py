"""The reinforcer: δ = r − r̄ + γ·G − v."""

from typing import Any

from amaranth import Cat, Module, Mux

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Timeline, delayed, feed, kept, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.rounding import aligned, noise_for, saturate
from cognimat.hdl.stages import NARROW_CYCLES, narrow_in_stages
from cognimat.spec.actor_critic.design import Critics, Design


class Reinforcer(Block):
    """One δ for each critic, or 0 if the sample is not `linked` to the one before.

    r̄ exists under the average-reward director only. `delta` is steady until the next one, and
    each bit of `saturated` is an event of its own cycle. The input must be steady until then, but
    that a `deep` one reads it in the first cycle only.
    """

    def __init__(self, design: Design, critics: Critics, *, deep: bool = False) -> None:
        self._deep = deep
        self.latency = self.interval = self.cycles(deep=deep)
        self._design, self._critics, n, count = design, critics, design.numbers, critics.count
        self._averaged = critics.director == "average-reward"
        if deep and not self._averaged:
            self.interval = 1
        i = {
            "reward": shape_of(n.reward, count),
            "target": shape_of(n.value, count),
            "value": shape_of(n.value, count),
            "linked": 1,
            "noise": design.noise_bits,
        }
        o = {"delta": shape_of(n.delta, count), "saturated": count * (1 + self._averaged)}
        super().__init__(design.layout.state, i, o)

    @staticmethod
    def cycles(*, deep: bool) -> int:
        return multiplier.LATENCY + NARROW_CYCLES * deep + 1

    @property
    def depth(self) -> int:
        return self.latency + 1

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, n, critics, how = (
            self.i.payload,
            self._design.numbers,
            self._critics,
            self._critics.delta,
        )
        time, now, deep = Timeline(m, self.i.valid), self.latency - 1, self._deep
        linked, noise = delayed(m, i.linked, now * deep), delayed(m, i.noise, 2 * deep)
        due, deltas, overs = time.at(now) & linked, [], []
        with Decoder(m, self.access, deep=deep) as state:
            gammas = state.vector(self.table[f"{critics.name}.gamma"])
            averages = (
                state.vector(self.table[f"{critics.name}.average_reward"]) if self._averaged else []
            )

        for k, gamma in enumerate(gammas):
            discounted = multiplier.multiply(m, f"gamma_{k}", i.target[k], gamma)
            surplus = aligned(i.reward[k], n.reward, how) - aligned(i.value[k], n.value, how)
            surplus = delayed(m, kept(m, surplus), deep)
            if averages:
                surplus = kept(m, surplus - aligned(averages[k], critics.average, how))
            exact = delayed(m, surplus, deep) + aligned(discounted, n.value.times(n.gamma), how)
            delta, over = narrow_in_stages(m, exact, how, noise_for(how, noise, k), deep=deep)
            deltas.append(time.latch(Mux(linked, delta, 0), now))
            overs.append(over & due)
            if averages:  # r̄ ← r̄ + δ / lag
                followed, over = saturate(m, averages[k] + deltas[k], critics.average)
                with m.If(time.at(self.latency)):
                    m.d.sync += averages[k].eq(followed)
                overs.append(over & time.at(self.latency))
        feed(m, self.o, time.at(self.latency), delta=deltas, saturated=Cat(overs))
        return m
