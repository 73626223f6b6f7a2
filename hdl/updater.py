"""From a step's credit to the increments of its weights."""

from typing import Any

from amaranth import Cat, Module, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Fold, Timeline, beats_for, delayed, feed, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.rounding import aligned, noise_for
from cognimat.hdl.stages import narrow_in_halves
from cognimat.spec.actor_critic.sparse import SparseDesign
from cognimat.spec.formats import Narrowing

MULTIPLY = multiplier.LATENCY


class Updater(Block):
    """Δw = αw·(critic_owed + drift), and Δθj = αθ·actor_owed·eligibility[j].

    `eligibility` is read for `beats` cycles from the cycle `weighing` on, and the rest in the first
    only. The units share `lanes` pairs of multipliers. The `*_saturated` bits are events of their
    own cycles, whatever `o.valid` says.
    """

    def __init__(self, design: SparseDesign, *, lanes: int, deep: bool = False) -> None:
        self._design, self._lanes, n = design, lanes, design.numbers
        self.beats, self._deep = beats_for(design.units, lanes), deep
        self.interval, self.weighing = self.beats + (not deep), 1 + deep
        self.latency = self.weighing + self.beats + 2 * (MULTIPLY + deep)
        used = beats_for(design.units, self.beats)
        i = {
            "critic_owed": shape_of(design.trace_sum),
            "actor_owed": shape_of(design.trace_sum),
            "drift": shape_of(n.value.plus(n.value)),
            "eligibility": shape_of(design.eligibility, design.units),
            "noise": design.noise_bits,
        }
        o = {
            "critic": shape_of(n.critic_weight),
            "actor": shape_of(n.actor_weight, design.units),
            "delta_saturated": 2 + used,
            "critic_saturated": 1,
            "actor_saturated": used,
        }
        super().__init__(design.layout.state, i, o)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, design, deep = self.i.payload, self._design, self._deep
        time = Timeline(m, self.i.valid, self.beats)
        fold = Fold(time, design.units, self._lanes)
        with Decoder(m, self.access, deep=deep) as state:
            critic_alpha = state.registers(self.table["critic.alpha"])
            actor_alpha = state.registers(self.table["actor.alpha"])

        def narrow_at(x: Value, how: Narrowing, cycle: int) -> tuple[Value, Value]:
            noise = time.carry(noise_for(how, i.noise), 0, cycle)
            value, over = narrow_in_halves(m, x, how, noise, deep=deep)
            return value, over & time.at(cycle + deep)

        def narrow_lane(x: Value, how: Narrowing, lane: int, cycle: int) -> tuple[Value, Value]:
            noises = [noise_for(how, i.noise, j) for j in range(design.units)]
            kept = [time.carry(noise, 0, cycle, self.beats) for noise in noises]
            value, over = narrow_in_halves(m, x, how, fold.pick(kept, lane, cycle), deep=deep)
            return value, over & fold.busy(cycle + deep)

        corrected = aligned(i.critic_owed, design.trace_sum, design.error)
        corrected += aligned(i.drift, design.numbers.value, design.error)
        error, error_over = narrow_at(delayed(m, corrected, deep), design.error, deep)
        step = multiplier.multiply(m, "critic", time.latch(error, 2 * deep), critic_alpha)
        stepped = 2 * deep + 1 + MULTIPLY
        critic, critic_over = narrow_at(step, design.critic_step, stepped)

        advantage, advantage_over = narrow_at(i.actor_owed, design.advantage, 0)
        advantage = time.latch(advantage, deep)
        weighed = self.weighing + MULTIPLY
        scaled = weighed + deep + MULTIPLY
        increments, credit_overs, actor_overs = [], [], []
        for lane in range(fold.lanes):
            eligibility = fold.pick(i.eligibility, lane, self.weighing)
            product = multiplier.multiply(m, f"credit_{lane}", advantage, eligibility)
            credit, credit_over = narrow_lane(product, design.credit, lane, weighed)
            step = multiplier.multiply(m, f"actor_{lane}", credit, actor_alpha)
            increment, actor_over = narrow_lane(step, design.actor_step, lane, scaled)
            increments.append(increment)
            credit_overs.append(credit_over)
            actor_overs.append(actor_over)

        feed(
            m,
            self.o,
            time.at(self.latency),
            critic=time.carry(critic, stepped + deep, self.latency),
            actor=fold.gather(increments, scaled + deep),
            delta_saturated=Cat(error_over, advantage_over, *credit_overs),
            critic_saturated=critic_over,
            actor_saturated=Cat(actor_overs),
        )
        return m
