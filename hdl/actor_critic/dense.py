"""The actor–critic with the dense trace store: one sweep over the features, and a short tail.

    scanner ─► columns ─► values ─► (chooser) ─► director ─► reinforcer ─► α·δ ─► actor
                  ▲                                                        │
                  └─────────────── applied by the next sweep ──────────────┘

The bus must see the textbook's weights, so it first asks for a sweep that only applies the update.
"""

from collections import defaultdict
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value

from cognimat.hdl import multiplier
from cognimat.hdl.actor import Actor
from cognimat.hdl.actor_critic.meta import Meta
from cognimat.hdl.block import Block, Timeline, delayed, feed, layout_of, total
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.chooser import Chooser
from cognimat.hdl.columns import Columns, step_cycles
from cognimat.hdl.counters import Counters, add_counters
from cognimat.hdl.director import Director
from cognimat.hdl.generator import Generator
from cognimat.hdl.lanes import reach_cycles
from cognimat.hdl.reinforcer import Reinforcer
from cognimat.hdl.rounding import aligned, noise_for
from cognimat.hdl.scanner import Scanner
from cognimat.hdl.similarity import Similarity
from cognimat.hdl.stages import NARROW_CYCLES, narrow_in_stages
from cognimat.spec.actor_critic.dense import DenseDesign
from cognimat.spec.actor_critic.design import Critics


class DenseActorCritic(Block):
    """The sample is steady until the tail ends, so nothing of it needs carrying."""

    def __init__(self, design: DenseDesign) -> None:
        self._design, self._scanner, value = design, Scanner(design), design.numbers.value
        sweep, deep = self._scanner.sweep, self._scanner.sweep.deep
        # The tail counts from the last row's last stage. The sums are known in its cycle 1.
        self._judged = self._valued = 2 + NARROW_CYCLES * deep
        if design.actions:
            self._chooser = Chooser(value, design.actions, masked=design.decoding.masked)
            self._judged += self._chooser.latency
        self._reinforced = self._judged + Reinforcer.cycles(deep=deep)
        self._end = self._stepped = self._reinforced + step_cycles(sweep)
        if design.units:
            self._actor = Actor(design, design.preference, deep=deep)
            self._acting = self._stepped + multiplier.LATENCY + 1
            self._end = self._acting + self._actor.latency
        self._answered, tail = self._end, self._scanner.head + sweep.rows + sweep.sum
        self.interval = tail + self._end + 1
        self.rows = max(sweep.rows, len(design.counters))

        # These two work beside the next sweep, on a tension that is steady for one interval.
        if "values.reference" in design.layout.state:
            self._similarity = Similarity(value, design.needs)
            self._answered = max(self._end, self._valued + self._similarity.latency)
            self.interval = max(self.interval, self._similarity.interval + 1)
        self._counted = Counters.depth(len(design.counters), deep=deep)
        self._depth = tail + self._answered + self._counted
        if deep:  # two decoders lead to the shelves
            self.access_cycles += 2 * Access.DEEP_CYCLES
            self.access_cycles += reach_cycles(sweep.lanes, design.size, sweep.write)
        if design.meta:
            self._meta = Meta(design, DenseActorCritic(design.meta))
            self.interval = max(self.interval, self._meta.interval + 1)
            self.rows = max(self.rows, self._meta.rows)
            nested = self._meta.access_cycles + Access.DEEP_CYCLES * deep
            self.access_cycles = max(self.access_cycles, nested)
            self._depth = max(self._depth, tail + self._valued + self._meta.depth)
        self.latency = tail + self._answered
        ports = layout_of(design.layout.sample), layout_of(design.layout.result)
        super().__init__(design.layout.state, *ports)

    @property
    def depth(self) -> int:
        return self._depth

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        with Decoder(m, self.access, deep=self._scanner.sweep.deep) as state:
            _Wiring(self, m, state)
        return m


class _Wiring:
    """One elaboration, part by part."""

    def __init__(self, block: DenseActorCritic, m: Module, state: Decoder) -> None:
        self.block, self.m, self.state = block, m, state
        self.design, self.table, self.i = block._design, block.table, block.i.payload
        self.events: dict[str, list[Value]] = defaultdict(list, samples=[block.i.valid])
        self.results: dict[str, Any] = {}
        self.stages, self.deep = block._scanner.sweep, block._scanner.sweep.deep
        self.sweep()

        values, now, targets = self.estimate("critic")
        judged = (
            self.choose(values, now, targets) if self.design.actions else (values, now[0], targets)
        )
        self.results["value"] = judged[1]
        deltas = self.criticise(self.design.critic, [self.i.reward], judged[0], judged[2])
        goal: Value = Const(0, 0)
        if self.design.values:
            values, tension, targets = self.estimate("values")
            deltas += self.criticise(self.design.values, list(self.i.rewards), values, targets)
            goal = self.feel(tension)
        if self.design.units:
            self.act(deltas[self.design.driver :][: self.design.goals], goal)
        feed(m, block.o, self.tail.at(block._answered), **self.results)
        self.count()

    def count(self) -> None:
        """What a relay of lanes tallies comes as numbers, and all else as flags."""
        tallied = ("weight", "trace", *["clipped"] * self.design.raw)
        amounts = [name for name in self.design.counters if self.deep and name.endswith(tallied)]
        events = {
            name: (total if name in amounts else Cat)(self.events[name])
            for name in self.design.counters
        }
        add_counters(self.m, self.state, self.table, events, amounts=amounts, deep=self.deep)

    def generator(self, name: str) -> Any:
        return self.state.add(name, Generator(self.table, f"generator.{name}", deep=self.deep))

    def remember(self, register: Signal, value: Value) -> None:
        with self.m.If(self.tail.at(self.block._end)):
            self.m.d.sync += register.eq(value)

    def sweep(self) -> None:
        m, state, i, design = self.m, self.state, self.i, self.design
        scanner = state.add("scanner", self.block._scanner)
        swept = Timeline(m, scanner.scan.last).at(self.stages.sum)
        self.tail, flushed = (
            Timeline(m, swept & on) for on in (scanner.scan.tracing, ~scanner.scan.tracing)
        )
        self.events["clipped"].append(scanner.clipped)

        waiting, flushing = Signal(), Signal()
        with m.If(self.block.i.valid):
            m.d.sync += waiting.eq(1)
        with m.If(scanner.flush):
            m.d.sync += flushing.eq(1)
        with m.If(flushed.at(self.block._counted)):
            m.d.sync += [waiting.eq(0), flushing.eq(0)]
        state.unsettled(waiting)

        self.noise: Value = Const(0, 0)
        if design.noise_bits:
            generator = self.generator("rounding")
            feed(m, generator.i, self.tail.at(0))
            self.noise = generator.o.payload.draws[0]
        m.d.comb += [
            scanner.start.eq(self.block.i.valid),
            scanner.flush.eq(state.access.settle & waiting & ~flushing),
            scanner.observation.eq(i.observation),
            scanner.draw.eq(self.noise),
        ]

        learn, (live,) = (
            state.registers(self.table["learn"]),
            state.vector(self.table["episode.live"]),
        )
        self.linked = delayed(m, learn & live & ~i.first, self.deep)
        self.remember(live, learn & ~i.terminated & ~i.truncated)
        self.columns = {
            name: state.add(name, Columns(design, bank)) for name, bank in design.banks.items()
        }
        for name, columns in self.columns.items():
            m.d.comb += [
                columns.scan.eq(scanner.scan),
                columns.carried.eq(self.linked),
                columns.linked.eq(self.linked),
                columns.learn.eq(learn),
                columns.eligibility.eq(-1),  # for a critic of states; the others replace it
                columns.judge.eq(self.tail.at(self.block._reinforced)),
                columns.noise.eq(self.noise),
                columns.forget.eq(flushed.at(0)),
            ]
            part = "actor" if name == "actor" else "critic"
            self.events[f"saturations.{part}_weight"].extend(columns.weight_saturated)
            self.events["saturations.trace"].extend(columns.trace_saturated)
            self.events["saturations.delta"].append(columns.step_saturated)

    def estimate(self, name: str) -> tuple[list[Value], list[Value], list[Value]]:
        """Each column's v, its value of x', and the director's value of x'."""
        columns, bank, how = self.columns[name], self.design.banks[name], self.design.value
        offsets, last = self.state.vector(self.table[f"{name}.offset"]), self.block._valued - 1

        def values(sums: Any, which: int) -> list[Value]:
            latched = []
            for k, sum_ in enumerate(sums):
                exact = aligned(sum_, bank.sum, how) + aligned(
                    offsets[k // bank.per], how.target, how
                )
                noise = noise_for(how, self.noise, 3 * k + which)
                value, over = narrow_in_stages(self.m, exact, how, noise, deep=self.deep)
                self.events["saturations.value"].append(over & self.tail.at(last))
                latched.append(self.tail.latch(value, last))
            return latched

        before, now = values(columns.other, 0), values(columns.now, 1)
        return before, now, values(columns.lagged, 2) if bank.lag_bits else now

    def choose(
        self, before: list[Value], now: list[Value], targets: list[Value]
    ) -> tuple[list[Value], Value, list[Value]]:
        """Among action values. Returns v of the last action, the best value, and the target."""
        m, state, columns = self.m, self.state, self.columns["critic"]
        m.submodules.chooser = chooser = self.block._chooser
        generator = self.generator("choice")
        feed(m, generator.i, self.tail.at(0))
        feed(
            m,
            chooser.i,
            self.tail.at(self.block._valued),
            values=now,
            mask=self.mask(),
            chances=generator.o.payload.draws[0][-len(chooser.i.payload.chances) :],
            epsilon=state.registers(self.table["actor.epsilon"]),
            explore=state.registers(self.table["explore"]),
        )
        chosen, taken = chooser.o.payload, state.registers(self.table["episode.action"])
        self.remember(taken, chosen.action)
        m.d.comb += columns.eligibility.eq(1 << taken)
        self.results["action"], aim = chosen.action, chosen.action
        if "episode.greedy" in self.table:
            greedy, aim = state.registers(self.table["episode.greedy"]), chosen.best
            self.remember(greedy, chosen.greedy)
            m.d.comb += columns.carried.eq(self.linked & greedy)
        return [Array(before)[taken]], Array(now)[chosen.best], [Array(targets)[aim]]

    def mask(self) -> Value:
        return self.i.mask.as_value() if self.design.decoding.masked else Const(0, 0)

    def criticise(
        self, critics: Critics, rewards: list[Value], values: list[Value], targets: list[Value]
    ) -> list[Value]:
        m, start, directed = self.m, self.tail.at(self.block._judged), []
        for k, target in enumerate(targets):
            m.submodules[f"{critics.name}_director_{k}"] = director = Director(
                self.design.numbers.value
            )
            feed(m, director.i, start, value=target, terminated=self.i.terminated)
            directed.append(director.o.payload.target)
        reinforcer = Reinforcer(self.design, critics, deep=self.deep)
        self.state.add(f"{critics.name}_reinforcer", reinforcer)
        given = {"reward": rewards, "target": directed, "value": values}
        feed(m, reinforcer.i, start, linked=self.linked, noise=self.noise, **given)
        self.events["saturations.delta"].append(reinforcer.o.payload.saturated)
        m.d.comb += self.columns[critics.name].delta.eq(reinforcer.o.payload.delta)
        return list(reinforcer.o.payload.delta)

    def feel(self, tension: list[Value]) -> Value:
        """What follows from the tension. Returns the goal that holds for this sample."""
        m, block, start = self.m, self.block, self.tail.at(self.block._valued)
        self.results["tension"] = tension
        if "values.reference" in self.table:
            m.submodules.similarity = block._similarity
            reference = self.state.vector(self.table["values.reference"])
            feed(m, block._similarity.i, start, a=tension, b=reference)
            self.results["similarity"] = block._similarity.o.payload.cosine
        if not self.design.meta:
            return Const(0, 0)
        meta = self.state.add("meta", block._meta)
        names = ("reward", "first", "terminated", "truncated")
        steady = {name: self.tail.latch(self.i[name], block._valued - 1) for name in names}
        feed(m, meta.i, start, tension=tension, **steady)
        self.results["goal"] = goal = self.tail.latch(meta.o.payload.goal, self.block._stepped - 1)
        return goal

    def act(self, deltas: list[Value], goal: Value) -> None:
        """θ·x' after the update is θ·x' + α·δ·z·x', with θ as it is before."""
        m, design, columns, bank = (
            self.m,
            self.design,
            self.columns["actor"],
            self.design.banks["actor"],
        )
        assert bank.overlap
        m.d.comb += columns.delta.eq(Cat(deltas))
        preferences, how = [], design.preference
        for j in range(design.units):
            before, overlap = (
                Array(list(sums)[j :: design.units])[goal] for sums in (columns.now, columns.other)
            )
            overlap = Value.cast(overlap).shift_right(bank.overlap.dropped)
            step = Value.cast(Array(list(columns.step))[goal])
            exact = aligned(before, bank.sum, how)
            if not self.table.frozen:
                correction = multiplier.multiply(m, f"correction_{j}", step, overlap)
                exact += aligned(correction, design.correction, how)
            preferences.append(self.tail.latch(exact, self.block._acting - 1))

        actor = self.state.add("units", self.block._actor)
        start = self.tail.at(self.block._acting)
        feed(m, actor.i, start, preference=preferences, mask=self.mask(), noise=self.noise)
        self.results["action"] = actor.o.payload.action
        registers = self.state.vector(self.table["episode.eligibility"])
        m.d.comb += columns.eligibility.eq(Cat(registers))
        for c, register in enumerate(registers):
            eligibility = actor.o.payload.eligibility[c % design.units]
            self.remember(register, Mux(goal == c // design.units, eligibility, 0))
