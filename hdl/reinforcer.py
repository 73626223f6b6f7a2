"""The reinforcer: δ = r − r̄ + γ·G − v."""

from typing import Any

from amaranth import Cat, Module, Mux

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Timeline, feed, kept, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.rounding import aligned, narrow, noise_for, saturate
from cognimat.spec.actor_critic.design import Critics, Design


class Reinforcer(Block):
    """One δ for each critic, or 0 if the sample is not `linked` to the one before.

    r̄ exists under the average-reward director only. `delta` is steady until the next one, and
    each bit of `saturated` is an event of its own cycle.
    """

    latency = interval = multiplier.LATENCY + 1

    def __init__(self, design: Design, critics: Critics) -> None:
        self._design, self._critics, n, count = design, critics, design.numbers, critics.count
        self._averaged = critics.director == "average-reward"
        i = {
            "reward": shape_of(n.reward, count),
            "target": shape_of(n.value, count),
            "value": shape_of(n.value, count),
            "linked": 1,
            "noise": design.noise_bits,
        }
        o = {"delta": shape_of(n.delta, count), "saturated": count * (1 + self._averaged)}
        super().__init__(design.layout.state, i, o)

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
        time, now = Timeline(m, self.i.valid), multiplier.LATENCY
        due, deltas, overs = time.at(now) & i.linked, [], []
        with Decoder(m, self.access) as state:
            gammas = state.vector(self.table[f"{critics.name}.gamma"])
            averages = (
                state.vector(self.table[f"{critics.name}.average_reward"]) if self._averaged else []
            )

        for k, gamma in enumerate(gammas):
            discounted = multiplier.multiply(m, f"gamma_{k}", i.target[k], gamma)
            surplus = kept(
                m, aligned(i.reward[k], n.reward, how) - aligned(i.value[k], n.value, how)
            )
            if averages:
                surplus = kept(m, surplus - aligned(averages[k], critics.average, how))
            exact = surplus + aligned(discounted, n.value.times(n.gamma), how)
            delta, over = narrow(m, exact, how, noise_for(how, i.noise, k))
            deltas.append(time.latch(Mux(i.linked, delta, 0), now))
            overs.append(over & due)
            if averages:  # r̄ ← r̄ + δ / lag
                followed, over = saturate(m, averages[k] + deltas[k], critics.average)
                with m.If(time.at(self.latency)):
                    m.d.sync += averages[k].eq(followed)
                overs.append(over & time.at(self.latency))
        feed(m, self.o, time.at(self.latency), delta=deltas, saturated=Cat(overs))
        return m
