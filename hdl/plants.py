"""A CartPole for each slot of a learner, in one pipeline that takes a step in every cycle."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value

from cognimat.hdl import cart_pole, multiplier, slots
from cognimat.hdl.block import Block, Timeline, delayed, feed, layout_of, shape_of
from cognimat.hdl.bus import Decoder, any_of, repeated
from cognimat.hdl.counters import Counters, add_counters
from cognimat.hdl.generator import Generator
from cognimat.hdl.stages import narrow_in_halves
from cognimat.spec import cart_pole as plant
from cognimat.spec.loop import LoopDesign

# The cycle in which each thing is known, counted from the turn.
_STATE = 1 + slots.LATENCY
_CHOICE = _STATE + cart_pole.DEEP_CYCLES  #: Between the two actions and a new start.
_DRAW = _CHOICE - 2 - multiplier.LATENCY
_FIRST = _DRAW - Generator.latency
_NEW = _CHOICE + 1


class Plants(Block):
    """In its turn, a slot's plant starts an episode or takes a step, and gives a sample on `o`.

    `action` must answer that sample `patience` cycles later, and the slot's next turn must be
    `recurrence` cycles or more after this one. `score` is the length of the last episode.
    """

    latency = _NEW + 1

    def __init__(self, design: LoopDesign, path: str, patience: int) -> None:
        self._design, self._answered, self.rows = design, self.latency + patience, design.slots
        # From the cycle that asks for a row to the one that writes it: the state, and the action.
        self.recurrence = max(_NEW - 1, self._answered + 1 - (_CHOICE - slots.LATENCY))
        self.action, self.score = Signal(), Signal(range(design.time_limit + 1))
        turn = {"slot": design.sample.fields["slot"].format.width}
        super().__init__(design.layout.state.within(path), turn, layout_of(design.sample))

    @property
    def depth(self) -> int:
        return self._answered + 1 + Counters.depth(len(self._design.counters), deep=True)

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self._design
        time = Timeline(m, repeated(m, self.i.valid, apart=True, reset=True))
        slot = repeated(m, self.i.payload.slot, apart=True)

        def at(cycle: int) -> Value:
            return time.at(cycle - 1)

        def kept(name: str, needed: int, written: int) -> tuple[Value, Signal]:
            """The slot's element of an array in one cycle, and what replaces it in a later one."""
            new = Signal(shape_of(self.table[name].format), name=name, reset_less=True)
            asking, writing = (delayed(m, slot, t - 1) for t in (needed - slots.LATENCY, written))
            write = at(written), writing, [new]
            return slots.row_of(m, bus, self.table[name], asking, write)[0], new

        with Decoder(m, self.access, deep=True, apart=True) as bus:
            old, new = zip(*(kept(name, _STATE, _NEW) for name in plant.STATE), strict=True)
            action, next_action = kept("action", _CHOICE, self._answered + 1)
            age, next_age = kept("age", _FIRST - 1, self.latency + 2)
            m.d.sync += next_action.eq(self.action)

            first = delayed(m, age == 0, 1)
            starts = self._starts(m, bus, at(_FIRST) & first)
            first = delayed(m, first, _CHOICE - _FIRST)
            stepped = cart_pole.next_state(m, old, action, deep=True)
            m.d.sync += [
                x.eq(Mux(first, *two)) for x, *two in zip(new, starts, stepped, strict=True)
            ]

            first, age = delayed(m, first, 2), delayed(m, age, _NEW - (_FIRST - 1))
            terminated = any_of([delayed(m, out, 1) for out in cart_pole.out_of_bounds(new)])
            truncated = delayed(m, age == design.time_limit, 1)
            sensed = zip(new, design.sensors, strict=True)
            feed(
                m,
                self.o,
                at(self.latency),
                observation=[narrow_in_halves(m, *s, Const(0), deep=True)[0] for s in sensed],
                reward=Mux(first, *design.rewards),
                first=first,
                terminated=terminated,
                truncated=truncated,
                slot=delayed(m, slot, self.latency - 1),
            )

            ended = repeated(m, self.o.valid & (terminated | truncated), reset=True)
            age = delayed(m, age, 2)
            m.d.sync += next_age.eq(Mux(ended, 0, age + 1))
            with m.If(ended):
                m.d.sync += self.score.eq(age)
            self._count(m, bus, ended, Mux(ended, age, 0), self.o.valid & ~first)
        return m

    def _starts(self, m: Module, bus: Decoder, wanted: Value) -> list[Value]:
        """Each quantity takes a quarter of one draw, the first the highest."""
        generator = bus.add("generator", Generator(self.table, "generator", deep=True))
        feed(m, generator.i, wanted)
        draw, starts = generator.o.payload.draws[0], []
        for n, how in enumerate(plant.TO_START):
            uniform = draw.word_select(len(plant.TO_START) - 1 - n, plant.UNIFORM.width)
            exact = cart_pole.spread(m, f"start_{n}", uniform)
            starts.append(delayed(m, narrow_in_halves(m, exact, how, Const(0), deep=True)[0], 1))
        return starts

    def _count(self, m: Module, bus: Decoder, *events: Value) -> None:
        named = dict(zip(self._design.counters, events, strict=True))
        add_counters(m, bus, self.table, named, amounts=named, deep=True)
