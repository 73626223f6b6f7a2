"""An ensemble net: a pass through the links, and then one through the neurons.

links ─► currents ─► neuron ─► attention ─► result
  ▲                    │           │
  └──────── Y ─────────┴─ active ──┘
"""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value

from cognimat.hdl.block import Timeline, delayed, feed, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.datapath import Datapath
from cognimat.hdl.excitation import DRIVE_CYCLE, Excitable
from cognimat.hdl.links import Links
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.rounding import aligned
from cognimat.hdl.stored import stored
from cognimat.spec.ensemble_net.design import COUNTERS, NONE, EnsembleDesign

_REGISTERS = (
    *(f"constant.{name}" for name in ("kstm", "hold", "stimulus", "kn", "wfree")),
    *(f"mechanism.{name}" for name in ("recruit", "release", "evict", "mismatch")),
    *("learn", "active", "released", "taught"),
)
#: Cycles from a neuron's visit until its new state is written.
_FIRED = 1 + Excitable.latency


class EnsembleNet(Datapath):
    """Every tick takes the same time. The result is steady until the next tick's second pass."""

    def __init__(self, design: EnsembleDesign) -> None:
        self._design, layout = design, design.layout
        self._links = Links(design)
        self.latency = self.interval = self._links.latency + design.size + _FIRED + 1
        self.rows = max(self._links.rows, design.size)
        super().__init__(layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, table, i = self._design, self.table, self.i.payload
        clock = Signal(range(self.latency))  # 0 between ticks
        done = clock == self.latency - 1
        m.d.sync += clock.eq(Mux(done, 0, clock + (self.i.valid | clock.any())))
        visiting, turn = Signal(), [Signal(range(design.size))]
        more = visiting & (turn[0] != design.size - 1)
        m.d.sync += visiting.eq((clock == self._links.latency - 1) | more)
        m.d.sync += turn[0].eq(Mux(more, turn[0] + 1, 0))
        for _ in range(_FIRED):  # `turn[c]` is the neuron that was visited c cycles ago
            turn.append(delayed(m, turn[-1], 1))
        time = Timeline(m, visiting)

        with Decoder(m, self.access) as state:
            r = {name.rpartition(".")[2]: state.registers(table[name]) for name in _REGISTERS}
            links = state.add("links", self._links)
            neuron = state.add("neuron", Excitable(table, design.formats))
            was, fired, new = links.now.active, neuron.o.valid, neuron.o.payload
            known = ~i.first & (r["active"] > NONE) & (r["active"] < design.neurons)
            m.d.sync += was.eq(Mux(known, r["active"], NONE))
            taught = i.teach & (links.found.binding | r["taught"] & ~i.first)
            recruit = self._recruit(m, r, r["learn"] & i.teach & ~taught)

            old = {}
            for name in ("sum", "slope", "critical"):
                lasting = name == "critical"
                write = (fired & r["learn"] if lasting else fired), turn[-1], new[name]
                value = stored(m, state, table[f"neuron.{name}"], turn[0], write)
                old[name] = value if lasting else Mux(i.first, 0, value)
            attended = (was > NONE) & (turn[1] == design.atoms + was)
            feed(
                m,
                neuron.i,
                time.at(1),
                retention=Mux(attended, r["hold"], r["kstm"]),
                drive=self._drive(m, r, time, turn, recruit),
                excitation=links.excitation,
                **old,
            )
            self._recall(m, state, time, turn, delayed(m, neuron.scp0 + old["critical"], 1))

            active, found = self._attend(m, turn, fired, new), links.found
            faded = r["release"] & (found.least < r["wfree"])
            evicted = (found.weakest == recruit) & (found.weakest == active)
            releasing = r["learn"] & (found.weakest > NONE) & (faded | evicted)
            inference = (was > NONE) & (active > NONE) & (active != was)
            events = (
                *(self.i.valid, done & inference, links.made, links.refused, done & releasing),
                *(fired & new.sum_saturated, fired & new.slope_saturated),
            )
            self.count(m, state, dict(zip(COUNTERS, events, strict=True)))

        m.d.comb += [
            links.start.eq(self.i.valid),
            links.now.released.eq(r["released"]),
            links.now.learn.eq(r["learn"]),
            links.now.first.eq(i.first),
            links.now.teach.eq(i.teach),
            links.visit.eq(Cat(visiting, turn[0])),
            links.fired.eq(Cat(fired, turn[-1], new.excitation, new.inhibited)),
        ]
        m.d.sync += self.o.valid.eq(done)
        with m.If(done):
            m.d.sync += [
                r["active"].eq(active),
                r["released"].eq(Mux(releasing, found.weakest, NONE)),
                r["taught"].eq(taught),
                self.o.payload.inference.eq(inference),
            ]
        return m

    def _recruit(self, m: Module, r: dict[str, Value], wanted: Value) -> Value:
        """The first free neuron or, in a full net, the one whose ensemble is weakest."""
        found = self._links.found
        recruit = Signal.like(found.free, reset_less=True)
        choice = Mux((found.free == NONE) & r["evict"], found.weakest, found.free)
        m.d.sync += recruit.eq(Mux(wanted & r["recruit"], choice, NONE))
        return recruit

    def _drive(
        self, m: Module, r: dict[str, Value], time: Timeline, turn: list[Value], recruit: Value
    ) -> Value:
        """All that flows into a neuron, in the cycle in which `Excitable` needs it."""
        design, links, n = self._design, self._links, self._design.formats
        total = Signal(shape_of(n.total), reset_less=True)
        outside = time.at(1) & (turn[1] < design.atoms)
        m.d.sync += total.eq(Mux(self.i.valid, 0, total + Mux(outside, links.excitation, 0)))
        chosen = (recruit > NONE) & (turn[1] == design.atoms + recruit)
        doubt = Mux(r["mismatch"], links.misses, 0).shift_left(n.signal.fraction)
        doubt = Mux(self.i.payload.teach, doubt, doubt.shift_right(n.lenience))
        product = multiply(m, "kn", r["kn"], Mux(chosen, total, doubt)[: n.total.width])

        # Two cycles on, that product is the recruit's own input, or comes off a reverse current.
        product = aligned(product, n.kn.times(n.total), n.to_sum)
        rest = aligned(delayed(m, links.backflow, 1), n.backflow, n.to_sum) - product
        normal = Mux(delayed(m, chosen, 2), product, Mux(rest < 0, 0, rest))
        codes = [code for name in design.fields for code in self.i.payload[name]]
        code = delayed(m, Array(codes)[turn[2]], 1)
        stimulus = Mux(code < 0, -r["stimulus"], Mux(code > 0, r["stimulus"], 0))
        own = Mux(turn[3] < design.atoms, aligned(stimulus, n.sum, n.to_sum), normal)
        inflow = aligned(delayed(m, links.inflow, 1), n.inflow, n.to_sum)
        return delayed(m, own + inflow, DRIVE_CYCLE - 2)

    def _recall(
        self, m: Module, state: Decoder, time: Timeline, turn: list[Value], critical: Value
    ) -> None:
        """An atom is recalled once the links alone carry it past Scp. The result is shifted in."""
        design, n, array = self._design, self._design.formats, self.table["neuron.recalled"]
        inflow = aligned(self._links.inflow, n.inflow, n.to_sum)
        critical = aligned(critical, n.sum, n.to_sum)
        outside, recalled = time.at(2) & (turn[2] < design.atoms), Signal(shape_of(array.format))
        old = stored(m, state, array, turn[1], (outside, turn[2], recalled))
        otherwise = Mux(inflow <= -critical, -1, Mux(self.i.payload.first, 0, old))
        m.d.comb += recalled.eq(Mux(inflow >= critical, 1, otherwise))
        result = Cat(self.o.payload[name] for name in design.fields)
        with m.If(outside):
            m.d.sync += result.eq(Cat(result[len(recalled) :], recalled))

    def _attend(self, m: Module, turn: list[Value], fired: Value, new: Any) -> Value:
        """The highest Y among the normal neurons with S above 0; then S, then the best link."""
        atoms, o = self._design.atoms, self.o.payload
        m.d.comb += self._links.ranked.eq(turn[-2] - atoms)
        lesser = Cat(self._links.strength, new.sum[:-1])
        highest = Signal(len(lesser), reset_less=True)
        higher = Cat(lesser, new.excitation) > Cat(highest, o.excitation)
        with m.If(fired & (turn[-1] < atoms)):
            m.d.sync += [highest.eq(0), o.excitation.eq(0), o.active.eq(NONE)]
        with m.Elif(fired & (new.sum > 0) & higher):
            m.d.sync += [
                highest.eq(lesser),
                o.excitation.eq(new.excitation),
                o.active.eq(turn[-1] - atoms),
            ]
        return o.active
