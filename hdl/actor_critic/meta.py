"""The meta level: a second actor–critic that sees the tension and chooses the first one's goal."""

from typing import Any

from amaranth import Module, Mux

from cognimat.hdl.block import Block, Timeline, feed, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.spec.actor_critic.dense import DenseDesign


class Meta(Block):
    """Takes every sample of the base, and hands `learner` one when a decision is due.

    `o.payload.goal` is the goal register itself. It changes `latency` cycles after such a sample.
    """

    def __init__(self, design: DenseDesign, learner: Block) -> None:
        assert design.spec.meta
        self._learner, self._every, n = learner, design.spec.meta.every, design.numbers
        self.latency, self.rows = learner.latency + 2, learner.rows
        self.interval, self.access_cycles = learner.interval + 1, learner.access_cycles
        i = {"tension": shape_of(n.value, design.needs), "reward": shape_of(n.reward)}
        i |= dict.fromkeys(("first", "terminated", "truncated"), 1)
        super().__init__(design.layout.state, i, {"goal": range(design.goals)})

    @property
    def depth(self) -> int:
        return self._learner.depth + 1

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, time = self.i.payload, Timeline(m, self.i.valid)
        with Decoder(m, self.access) as state:
            learner = state.add("learner", self._learner)
            goal, age, reward = (
                state.registers(self.table[f"goal.{n}"]) for n in ("index", "age", "reward")
            )

        due = (age + 1 >= self._every) | i.first | i.terminated | i.truncated
        with m.If(self.i.valid):
            m.d.sync += [age.eq(Mux(due, 0, age + 1)), reward.eq(Mux(due, 0, reward + i.reward))]
        flags = {name: i[name] for name in ("first", "terminated", "truncated")}
        start, earned = time.at(1) & time.latch(due, 0), time.latch(reward + i.reward, 0)
        feed(m, learner.i, start, observation=i.tension, reward=earned, **flags)
        with m.If(learner.o.valid):
            m.d.sync += goal.eq(learner.o.payload.action[0])
        feed(m, self.o, time.at(self.latency), goal=goal)
        return m
