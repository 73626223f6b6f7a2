"""A cog in a closed loop with a plant for each of its slots, which take turns."""

from copy import copy
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import Out

from cognimat.hdl.block import Block, Timeline, beats_for, delayed, feed, layout_of
from cognimat.hdl.bus import Access, Decoder, repeated
from cognimat.hdl.cog import Cog
from cognimat.hdl.plants import Plants
from cognimat.spec.loop import BUDGET, STEPS, LoopDesign

#: After an access, a running loop has so many cycles of turns before the next.
_BURST_CYCLES = 256
#: From a change of the budget until the loop knows of it.
_NOTICE = 4


class Interleaver(Block):
    """The learners and their plants, which take a turn every `spacing` cycles by themselves.

    A sample on `i` is a guest: the plants pause for it. They pause for the bus too, by `settle`.
    """

    def __init__(self, learners: Block, design: LoopDesign) -> None:
        self._learners, self._design = learners, design
        self.plants = [Plants(design, path, learners.latency + 1) for path in design.paths]
        one = self.plants[0]
        self.spacing = max(learners.interval, beats_for(one.recurrence, design.slots))
        self._admitted = one.latency + self.spacing + 3  # by then, the last turn's sample has gone
        self.latency = self._admitted + learners.latency + 2
        self.interval = self._admitted + learners.interval + 1
        self.rows = max(learners.rows, one.rows, len(design.counters))
        deepest = max(learners.access_cycles, Access.CYCLES + 2 * Access.DEEP_CYCLES)
        self.access_cycles = deepest + Access.DEEP_CYCLES
        self.turn = Signal()
        table = copy(design.layout.state)
        table.frozen = False  # the plants keep their bus
        super().__init__(table, layout_of(design.layout.sample), layout_of(design.layout.result))

    @property
    def depth(self) -> int:
        return self._admitted + 1 + max(self._learners.depth, self.plants[0].depth)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        learners, guest = self._learners, Timeline(m, self.i.valid)
        with Decoder(m, self.access, deep=True) as state:
            self._share_bus(m, state)
            slot = self._take_turns(m, state, guest.at(1))

        ports = self.i.payload, learners.i.payload, learners.o.payload
        for n, plant in enumerate(self.plants):
            offered, sample, result = (
                port.as_value().word_select(n, len(port.as_value()) // len(self.plants))
                for port in ports
            )
            feed(m, plant.i, self.turn, slot=slot)
            admit = repeated(m, guest.at(self._admitted - 1), apart=True)
            held = Signal(len(sample), name="sample", reset_less=True)
            with m.If(plant.o.valid | admit if learners.interval > 1 else 1):
                m.d.sync += held.eq(Mux(admit, offered, plant.o.payload.as_value()))
            m.d.comb += [sample.eq(held), plant.action.eq(result[0])]

        m.d.sync += learners.i.valid.eq(self.plants[0].o.valid | guest.at(self._admitted))
        m.d.comb += self.o.valid.eq(guest.at(self.latency))
        m.d.comb += self.o.payload.eq(delayed(m, learners.o.payload.as_value(), 1))
        return m

    def _share_bus(self, m: Module, state: Decoder) -> None:
        """The top bit of an address tells the plants' arrays from the learners'."""
        table, upper = self._learners.table, state.access.address[-1]
        selected = ~upper & (not table.frozen)
        state.add(
            "learners", self._learners, selected, cleared=not (table.all_kept or table.frozen)
        )
        for n, plant in enumerate(self.plants):
            state.add(f"plants_{n}", plant)

    def _take_turns(self, m: Module, state: Decoder, guest: Value) -> Value:
        """Drives `turn`, and returns its slot."""
        access, names = state.access, (BUDGET, STEPS)
        budget, steps = (state.registers(self.table[name]) for name in names)
        with m.If(self.turn):
            m.d.sync += [budget.eq(budget - 1), steps.eq(steps + 1)]
        # These lag behind, so the last few turns of a budget come slowly.
        some, plenty = (repeated(m, bits.any()) for bits in (budget, budget[_NOTICE:]))

        def timer(name: str, start: Value, cycles: Any, most: int, init: int = 0) -> Value:
            """High for so many cycles after `start`."""
            left = Signal(range(most + 1), name=name, init=init)
            running = Signal(name=f"{name}_running", init=init > 0)
            m.d.sync += left.eq(Mux(start, cycles, left - running))
            m.d.sync += running.eq(Mux(start, cycles != 0, left[1:].any()))
            return running

        go, slow = Signal(), max(self.spacing, _NOTICE)
        spaced = timer("gap", go, Mux(plenty, self.spacing - 1, slow - 1), slow)
        resting = timer("rest", access.active, _NOTICE, _NOTICE, init=_NOTICE)
        hosting = timer("guest", guest, self.interval, self.interval)
        busy = timer("busy", self.turn, self.depth, self.depth)

        burst = beats_for(_BURST_CYCLES, self.spacing)
        owed, owing = Signal(range(burst + 1)), Signal()
        with m.If(access.active):
            m.d.sync += [owed.eq(burst), owing.eq(~access.clear)]
        with m.Elif(self.turn & owing):
            m.d.sync += [owed.eq(owed - 1), owing.eq(owed != 1)]

        asked = repeated(m, access.settle)
        m.d.comb += go.eq(some & ~(spaced | resting | hosting) & (owing | ~asked))
        m.d.sync += self.turn.eq(go)
        state.unsettled(self.turn | busy | owing & (some | resting) | access.settle & ~asked)
        return steps[: len(self.plants[0].i.payload.slot)]


class InterleavedLoop(Cog):
    """Takes turns by itself while ``plant.budget`` lasts, which is from power-on.

    From outside it is a cog with more state. `bus.hold` does not stop it: write 0 to the budget.
    `stepped` is high in each turn, and `score` is the length of the first learner's last episode.
    """

    datapath: Interleaver

    def __init__(self, cog: Cog, design: LoopDesign) -> None:
        self.layout, self.best_score = design.layout, design.time_limit
        score = Out(range(design.time_limit + 1))
        super().__init__(Interleaver(cog.datapath, design), stepped=Out(1), score=score)

    def elaborate(self, platform: Any) -> Module:
        m, loop = super().elaborate(platform), self.datapath
        m.d.comb += self.stepped.eq(loop.turn)
        m.d.sync += self.score.eq(loop.plants[0].score)
        return m
