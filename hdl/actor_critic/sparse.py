"""The actor–critic with the sparse trace store, as one statically scheduled pipeline.

Each sample makes three passes through the evaluator: it reads x', reads again the features of the
step K samples ago, and adjusts the weights of the update that has waited `delay` samples::

    quantiser ─► evaluator ─┬─► Bernoulli units ─► decoder ─► action
        │          ▲   ▲    └─► director ─► reinforcer ─► window ─► updater ─┐
        └► trace ──┘   └─────────────────────── pending ◄────────────────────┘
"""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Value

from cognimat.hdl.actor import Actor
from cognimat.hdl.block import Block, Timeline, beats_for, feed, layout_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.counters import Counters, add_counters
from cognimat.hdl.director import Director
from cognimat.hdl.encoder import Quantiser
from cognimat.hdl.evaluator import Evaluator
from cognimat.hdl.generator import Generator
from cognimat.hdl.queue import Queue
from cognimat.hdl.reinforcer import Reinforcer
from cognimat.hdl.rounding import aligned, narrow, noise_for
from cognimat.hdl.traces import Window
from cognimat.hdl.updater import Updater
from cognimat.spec.actor_critic.sparse import SparseDesign, banks_per_ram


class SparseActorCritic(Block):
    def __init__(self, design: SparseDesign) -> None:
        self._design = design
        table, lanes, sample = design.layout.state, design.spec.hardware.lanes, design.layout.sample
        self._quantiser = Quantiser(table, sample.fields["observation"], design.tiling, lanes=lanes)
        self._evaluator = Evaluator(table, design.tiling, beats=banks_per_ram(design.spec))
        self._units = Actor(design, design.preference)
        self._reinforcer = Reinforcer(design, design.critic)
        self._window = Window(design, lanes=lanes)
        self._updater = Updater(design, lanes=lanes)

        # The cycle in which each thing is known, counted from the sample.
        self._cells = self._quantiser.latency
        self._sums = self._cells + self._evaluator.latency
        self._value = self._sums + 1
        self._delta = self._value + self._reinforcer.latency
        self._owed = self._delta + self._window.latency
        self._increments = self._owed + self._updater.latency
        self.latency = self._sums + self._units.latency

        # An update is due `delay` samples after its own, so samples may not come any faster than
        # lets it be ready by then. With no delay, the next sample waits for the write itself.
        two_reads = 2 * self._evaluator.beats
        if delay := design.spec.traces.delay:
            self._adjust = self._cells + two_reads
            recurrence = beats_for(self._increments + 2 - self._adjust, delay)
        else:
            self._adjust = self._increments
            recurrence = self._adjust + self._evaluator.interval - self._cells
        blocks = (self._quantiser, self._reinforcer, self._window, self._updater)
        self.interval = max(
            two_reads + self._evaluator.interval, recurrence, *(block.interval for block in blocks)
        )
        traces = design.spec.traces
        rings = 2 * max(traces.slots * traces.length, traces.delay)
        self.rows = max(self._evaluator.rows, rings, len(design.counters))
        super().__init__(table, layout_of(sample), layout_of(design.layout.result))

    @property
    def depth(self) -> int:
        last = max(self._increments, self._adjust + self._evaluator.depth)
        return last + Counters.depth(len(self._design.counters))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        time = Timeline(m, self.i.valid, self.interval)
        with Decoder(m, self.access) as state:
            for name in ("quantiser", "evaluator", "units", "reinforcer", "window", "updater"):
                state.add(name, getattr(self, f"_{name}"))
            learn = state.registers(self.table["learn"])
            noise = self._noise(m, state, time)

            feed(m, self._quantiser.i, time.at(0), observation=self.i.payload.observation)
            self._use_weights(m, state, time, learn)
            value, again, value_over = self._evaluate(m, state, time, noise)
            self._act(m, time, noise, value)
            linked = self._criticise(m, state, time, noise, learn, value)
            self._give_credit(m, state, time, noise, value, again, linked)
            parts = self._quantiser, self._evaluator, self._reinforcer, self._updater
            count_events(m, state, time.at(0), value_over, *parts)
        return m

    def _sample(self, time: Timeline, name: str, cycle: int, span: int = 1) -> Value:
        """A field of the sample, for `span` cycles from `cycle` on."""
        return time.carry(self.i.payload[name], self.interval - 1, cycle, span)

    def _noise(self, m: Module, state: Decoder, time: Timeline) -> Any:
        """A function that gives the step's draw for stochastic rounding in the cycles asked for."""
        if not self._design.noise_bits:
            return lambda cycle, span=1: Const(0, 0)
        generator = state.add("rounding", Generator(self.table, "generator.rounding"))
        feed(m, generator.i, time.at(self._sums - 1))
        draw, last = generator.o.payload.draws[0], self._sums - 1 + self.interval
        return lambda cycle, span=1: time.carry(draw, last, cycle, span)

    def _delay(
        self,
        m: Module,
        state: Decoder,
        time: Timeline,
        pop: int,
        push: int,
        **entry: tuple[str, Any],
    ) -> Any:
        """Push an entry through the queue of its arrays. Returns the one that comes out."""
        names = {field: name for field, (name, _) in entry.items()}
        name = next(iter(names.values()))
        slotted = name.startswith("trace")
        queue = Queue(self.table, slotted=slotted, **names)
        state.add(name.replace(".", "_"), queue)
        m.d.comb += [queue.pop.eq(time.at(pop)), queue.push.eq(time.at(push))]
        m.d.comb += [queue.pushed[field].eq(value) for field, (_, value) in entry.items()]
        if slotted:
            m.d.comb += queue.pop_slot.eq(self._sample(time, "slot", pop))
            m.d.comb += queue.push_slot.eq(self._sample(time, "slot", push))
        return queue.popped

    def _use_weights(self, m: Module, state: Decoder, time: Timeline, learn: Value) -> None:
        t, now, update = self._cells, self._quantiser.o.payload.cell, self._updater.o.payload
        if self.table.frozen:  # synthesis cannot see that no one reads the other two passes
            feed(m, self._evaluator.i, time.at(t), cell=now)
            return
        then = ripe = self._delay(m, state, time, t - 1, t, cell=("trace.cell", now)).cell
        critic, actor = update.critic, update.actor
        if self._design.spec.traces.delay:
            ripe = self._delay(m, state, time, t, t + 1, cell=("pending.cell", then)).cell
            entry = {"critic": ("pending.critic", critic), "actor": ("pending.actor", actor)}
            waited = self._delay(m, state, time, self._adjust - 1, self._increments, **entry)
            critic, actor = waited.critic[0], waited.actor
        again = time.at(t + self._evaluator.beats)
        feed(
            m,
            self._evaluator.i,
            time.at(t) | again | time.at(self._adjust),
            cell=Mux(time.at(t), now, Mux(again, then, ripe)),
            adjust=time.at(self._adjust) & learn,
            critic=critic,
            actor=actor,
        )

    def _evaluate(self, m: Module, state: Decoder, time: Timeline, noise: Any) -> tuple[Value, ...]:
        """v = v0 + w·x: for x' from cycle `_value` on, and for the old step a read later."""
        n, how = self._design.numbers, self._design.value
        offset = state.registers(self.table["critic.offset"])
        exact = aligned(self._evaluator.o.payload.critic, n.critic_weight, how)
        exact += aligned(offset, n.value, how)
        cycles = (self._sums, self._sums + self._evaluator.beats)
        draw = noise(self._sums, 1 + self._evaluator.beats)
        narrowed, over = narrow(m, exact, how, noise_for(how, draw))
        counted = over & (time.at(cycles[0]) | time.at(cycles[1]))
        return *(time.latch(narrowed, cycle) for cycle in cycles), counted

    def _act(self, m: Module, time: Timeline, noise: Any, value: Value) -> None:
        t, actor = self._sums, self._units
        mask = self._sample(time, "mask", t + 1) if self._design.decoding.masked else 0
        preference = self._evaluator.o.payload.actor
        feed(m, actor.i, time.at(t), preference=preference, mask=mask, noise=noise(t))
        feed(m, self.o, actor.o.valid, action=actor.o.payload.action, value=value)

    def _criticise(
        self, m: Module, state: Decoder, time: Timeline, noise: Any, learn: Value, value: Value
    ) -> Value:
        """v is the slot's previous G. Returns whether this sample continues that one, with δ."""
        t, span = self._value, self._reinforcer.interval
        slot, reward, first, terminated, truncated = (
            self._sample(time, name, t, span)
            for name in ("slot", "reward", "first", "terminated", "truncated")
        )
        previous, live = (
            Array(state.registers(self.table[f"episode.{name}"]))[slot]
            for name in ("value", "live")
        )
        m.submodules.director = director = Director(self._design.numbers.value)
        feed(m, director.i, time.at(t), value=value, terminated=terminated)
        target, linked = director.o.payload.target, learn & live & ~first
        given = {"reward": [reward], "target": [target], "value": [previous]}
        feed(m, self._reinforcer.i, director.o.valid, linked=linked, noise=noise(t, span), **given)
        with m.If(time.at(t + span - 1)):
            m.d.sync += [previous.eq(target), live.eq(learn & ~terminated & ~truncated)]
        return time.latch(linked, t + span - 1)

    def _give_credit(
        self,
        m: Module,
        state: Decoder,
        time: Timeline,
        noise: Any,
        value: Value,
        again: Value,
        linked: Value,
    ) -> None:
        judged, owed = self._reinforcer.o.payload, self._window.o.payload
        slot = self._sample(time, "slot", self._delta)
        feed(
            m,
            self._window.i,
            time.at(self._delta),
            slot=slot,
            delta=judged.delta[0],
            linked=linked,
        )

        t = self._value
        then = self._delay(
            m,
            state,
            time,
            t,
            self.latency,
            value=("trace.value", value),
            eligibility=("trace.eligibility", self._units.o.payload.eligibility),
        )
        drift = then.value[0] - again
        drift = time.carry(drift, t + self.interval, self._owed)
        eligibility = time.carry(
            then.eligibility, t + self.interval, self._owed + 1, self._updater.beats
        )
        feed(
            m,
            self._updater.i,
            time.at(self._owed),
            critic_owed=owed.critic,
            actor_owed=owed.actor,
            drift=Mux(owed.due, drift, 0),
            eligibility=eligibility,
            noise=noise(self._owed),
        )


def count_events(
    m: Module, state: Decoder, sample: Value, value_over: Value, *parts: Block, deep: bool = False
) -> None:
    """`parts` are the quantiser, the evaluator, the reinforcer and the updater."""
    cells, weights, judged, update = (part.o.payload for part in parts)
    events = {
        "samples": sample,
        "clipped": cells.clipped,
        "saturations.value": value_over,
        "saturations.delta": Cat(judged.saturated, update.delta_saturated),
        "saturations.critic_weight": Cat(weights.critic_saturated, update.critic_saturated),
        "saturations.actor_weight": Cat(weights.actor_saturated, update.actor_saturated),
    }
    add_counters(m, state, parts[0].table, events, deep=deep)
