"""The sparse store again, with hardware of its own for every operation: one step in each cycle.

It computes just what `sparse.py` does, so the two share a golden model and their checkpoints. The
`delay` steps that an update waits are the time that it takes to come round::

    quantiser ─► banks ─┬─► Bernoulli units ─► decoder ─► action
        │        ▲   ▲  └─► director ─► reinforcer ─► window ─► updater ─┐
        └► trace ┘   └────────────────────── pending ◄───────────────────┘
"""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Value

from cognimat.hdl import slots
from cognimat.hdl.actor import Actor
from cognimat.hdl.actor_critic.sparse import count_events
from cognimat.hdl.banks import Banks
from cognimat.hdl.block import Block, Timeline, delayed, feed, layout_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.counters import Counters
from cognimat.hdl.director import Director
from cognimat.hdl.encoder import Quantiser
from cognimat.hdl.generator import Generator
from cognimat.hdl.reinforcer import Reinforcer
from cognimat.hdl.ring import Ring
from cognimat.hdl.rounding import aligned, noise_for
from cognimat.hdl.stages import NARROW_CYCLES, narrow_in_stages
from cognimat.hdl.traces import DeepWindow
from cognimat.hdl.updater import Updater
from cognimat.spec.actor_critic.sparse import SparseDesign

_TRACED = Ring.SLOTTED_LATENCY


class PipelinedActorCritic(Block):
    """Samples may come from any slots in any order. They are read in their first cycle only."""

    # The longest ways of the bus: through two decoders to a ring, and three to a generator.
    access_cycles = Access.CYCLES + 2 * Access.DEEP_CYCLES + Ring.BUS_CYCLES

    def __init__(self, design: SparseDesign) -> None:
        self._design, table, traces = design, design.layout.state, design.spec.traces
        inputs = design.layout.sample.fields["observation"]
        self._quantiser = Quantiser(table, inputs, design.tiling, lanes=inputs.size, deep=True)
        self._banks = Banks(table, design.tiling)
        self._units = Actor(design, design.preference, deep=True)
        self._reinforcer = Reinforcer(design, design.critic, deep=True)
        self._window = DeepWindow(design)
        self._updater = Updater(design, lanes=design.units, deep=True)

        # The cycle in which each thing is known, counted from the sample.
        self._cells = max(self._quantiser.latency, _TRACED)
        self._sums = self._cells - Banks.CELLS + self._banks.latency
        self._value = self._sums + NARROW_CYCLES + 1
        self._delta = self._value + self._reinforcer.latency
        self._owed = self._delta - DeepWindow.DELTA + self._window.latency
        self._increments = self._owed + self._updater.latency
        self.latency = self._sums + self._units.latency

        def ring(pop: int, push: int, **fields: str) -> tuple[Ring, int, int]:
            slotted = next(iter(fields.values())).startswith("trace")
            return Ring(table, slotted=slotted, lag=push - pop, **fields), pop, push

        cells, chosen = self._cells, self.latency
        self._rings = {
            "trace_cell": ring(cells - _TRACED, cells, cell="trace.cell"),
            "trace_step": ring(
                chosen - _TRACED, chosen, value="trace.value", eligibility="trace.eligibility"
            ),
            "pending_cell": ring(cells - Banks.CELLS - 1, cells, cell="pending.cell"),
            "pending_step": ring(
                cells - 1, self._increments, critic="pending.critic", actor="pending.actor"
            ),
        }
        waits = [ring.interval for ring, _, _ in self._rings.values()]
        self.interval = max(self._reinforcer.interval, *waits)
        rings = 2 * max(traces.slots * traces.length, traces.delay)
        self.rows = max(self._banks.rows, rings, len(design.counters))
        super().__init__(table, layout_of(design.layout.sample), layout_of(design.layout.result))

    @property
    def depth(self) -> int:
        return self._increments + Counters.depth(len(self._design.counters), deep=True)

    def elaborate(self, platform: Any) -> Module:
        self._m = m = Module()
        self._time = Timeline(m, self.i.valid)
        with Decoder(m, self.access, deep=True, apart=True) as state:
            for name in ("quantiser", "banks", "units", "reinforcer", "window", "updater"):
                state.add(name, getattr(self, f"_{name}"))
            learn = state.registers(self.table["learn"])
            self._draw = self._rounding_draw(state)

            self._use_weights(state, learn)
            value, again, value_over = self._evaluate(state)
            self._act(value)
            linked = self._criticise(state, learn, value)
            self._give_credit(state, value, again, linked)
            parts = self._quantiser, self._banks, self._reinforcer, self._updater
            count_events(m, state, self._time.at(1), value_over, *parts, deep=True)
        return m

    def _carry(self, value: Any, known: int, needed: int) -> Value:
        return delayed(self._m, Value.cast(value), needed - known)

    def _sample(self, name: str, cycle: int) -> Value:
        return self._carry(self.i.payload[name], 0, cycle)

    def _noise(self, cycle: int) -> Value:
        return self._carry(self._draw, self._sums, cycle)

    def _rounding_draw(self, state: Decoder) -> Value:
        if not self._design.noise_bits:
            return Const(0, 0)
        generator = state.add("rounding", Generator(self.table, "generator.rounding", deep=True))
        feed(self._m, generator.i, self._time.at(self._sums - 1))
        return generator.o.payload.draws[0]

    def _exchange(self, state: Decoder, name: str, **entry: Any) -> Any:
        """Push an entry through a ring. Returns the one that comes out."""
        m, (ring, pop, push) = self._m, self._rings[name]
        state.add(name, ring)
        m.d.comb += [ring.pop.eq(self._time.at(pop)), ring.push.eq(self._time.at(push))]
        m.d.comb += ring.pop_slot.eq(self._sample("slot", pop))
        m.d.comb += [ring.pushed[field].eq(value) for field, value in entry.items()]
        return ring.popped

    def _use_weights(self, state: Decoder, learn: Value) -> None:
        m, time, update = self._m, self._time, self._updater.o.payload
        feed(m, self._quantiser.i, time.at(0), observation=self.i.payload.observation)
        now = self._carry(self._quantiser.o.payload.cell, self._quantiser.latency, self._cells)
        then = self._exchange(state, "trace_cell", cell=now).cell
        ripe = self._exchange(state, "pending_cell", cell=then).cell
        waited = self._exchange(state, "pending_step", critic=update.critic, actor=update.actor)
        feed(
            m,
            self._banks.i,
            time.at(self._cells - Banks.CELLS),
            cell=now,
            earlier=then,
            ripe=ripe,
            adjust=learn,
            critic=waited.critic[0],
            actor=waited.actor,
        )

    def _evaluate(self, state: Decoder) -> tuple[Value, Value, Value]:
        """v = v0 + w·x for x' and for the old step, in cycle `_value`, and which saturated."""
        m, n, how = self._m, self._design.numbers, self._design.value
        offset = aligned(state.registers(self.table["critic.offset"]), n.value, how)
        noise, sums = noise_for(how, self._noise(self._sums)), self._banks.o.payload
        (value, over), (again, over_again) = (
            narrow_in_stages(m, aligned(x, n.critic_weight, how) + offset, how, noise, deep=True)
            for x in (sums.critic, sums.earlier)
        )
        counted = Mux(self._time.at(self._value - 1), Cat(over, over_again), 0)
        return delayed(m, value, 1), delayed(m, again, 1), counted

    def _act(self, value: Value) -> None:
        m, t, actor = self._m, self._sums, self._units
        mask = self._sample("mask", t + 1) if self._design.decoding.masked else 0
        given = {"preference": self._banks.o.payload.actor, "mask": mask, "noise": self._noise(t)}
        feed(m, actor.i, self._time.at(t), **given)
        value = self._carry(value, self._value, self.latency)
        feed(m, self.o, actor.o.valid, action=actor.o.payload.action, value=value)

    def _criticise(self, state: Decoder, learn: Value, value: Value) -> Value:
        """v is the slot's previous G. Returns whether this sample continues that one."""
        m, t = self._m, self._value
        reward, first, terminated, truncated = (
            self._sample(name, t) for name in ("reward", "first", "terminated", "truncated")
        )
        m.submodules.director = director = Director(self._design.numbers.value)
        feed(m, director.i, self._time.at(t), value=value, terminated=terminated)
        target, slot = director.o.payload.target, self._sample("slot", t - slots.LATENCY)

        asked = self._time.at(t - slots.LATENCY)

        def swap(name: str, new: Value) -> Value:
            array = self.table[f"episode.{name}"]
            return slots.revise(m, state, array, slot, asked, lambda _: [new])[0][0]

        linked = learn & swap("live", learn & ~terminated & ~truncated) & ~first
        given = {"reward": [reward], "target": [target], "value": [swap("value", target)]}
        feed(m, self._reinforcer.i, director.o.valid, linked=linked, noise=self._noise(t), **given)
        return linked

    def _give_credit(self, state: Decoder, value: Value, again: Value, linked: Value) -> None:
        m, t, chosen = self._m, self._delta - DeepWindow.DELTA, self.latency
        feed(
            m,
            self._window.i,
            self._time.at(t),
            slot=self._sample("slot", t),
            linked=self._carry(linked, self._value, t),
            delta=self._reinforcer.o.payload.delta[0],
        )
        value, again = (self._carry(v, self._value, chosen) for v in (value, again))
        eligibility = self._units.o.payload.eligibility
        then = self._exchange(state, "trace_step", value=value, eligibility=eligibility)
        t, owed = self._owed, self._window.o.payload
        drift = self._carry(then.value[0] - again, chosen, t)
        feed(
            m,
            self._updater.i,
            self._time.at(t),
            critic_owed=owed.critic,
            actor_owed=owed.actor,
            drift=Mux(owed.due, drift, 0),
            eligibility=self._carry(then.eligibility, chosen, t + self._updater.weighing),
            noise=self._noise(t),
        )
