"""The dense store: linear functions with a weight and a trace for every feature.

One sweep does a whole step, because the update of the weights waits for the next sweep. That one
applies it on the way in, so it sees just what the textbook's step would.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl import multiplier
from cognimat.hdl.block import Timeline, delayed, shape_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.lanes import Shelves
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.rounding import aligned, noise_for, rounding_of, saturate
from cognimat.hdl.scanner import Sweep, scan_layout
from cognimat.hdl.stages import NARROW_CYCLES, narrow_in_stages
from cognimat.spec.actor_critic.dense import Bank, DenseDesign, product


def step_cycles(sweep: Sweep) -> int:
    return multiplier.LATENCY + NARROW_CYCLES * sweep.deep + 1


class Columns(wiring.Component):
    """During a sweep: w ← w + step·z, then z ← γλ·z + eligibility·x, then the sums.

    `now` is w·x'. `other` is w·x for a critic and z·x' for the actor, and `lagged` is u·x'. They
    are complete after the last row's stage `sum`, and steady until the next sweep. `step` is α·δ
    from `step_cycles` after `judge` until the next one, or until `forget`. Saturations of traces
    and weights are the lanes' tally for each column.
    """

    def __init__(self, design: DenseDesign, bank: Bank) -> None:
        self._design, self._bank, self._table = design, bank, design.layout.state
        self._sweep = Sweep(design)
        tallies = data.ArrayLayout(self._sweep.lanes.tally_bits, bank.columns)
        super().__init__(
            {
                "scan": In(scan_layout(design)),
                "carried": In(1),  # old credit counts
                "linked": In(1),  # x counts
                "learn": In(1),
                "eligibility": In(shape_of(bank.eligibility, bank.columns)),
                "now": Out(shape_of(bank.sum, bank.columns)),
                "other": Out(
                    shape_of(bank.overlap.source if bank.overlap else bank.sum, bank.columns)
                ),
                "lagged": Out(shape_of(bank.sum, bank.columns)),
                "judge": In(1),
                "delta": In(shape_of(design.numbers.delta, bank.steps)),
                "noise": In(design.noise_bits),
                "forget": In(1),
                "step": Out(shape_of(bank.step.target, bank.steps)),
                "step_saturated": Out(bank.steps),
                "trace_saturated": Out(tallies),
                "weight_saturated": Out(tallies),
                "access": In(Access(self._table.address_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bank, scan, sweep = self._bank, self.scan, self._sweep
        rows, afresh = Timeline(m, scan.valid), Timeline(m, scan.first).at(sweep.sum)
        before, now = (
            [delayed(m, x, sweep.write - sweep.read) for x in side]
            for side in (scan.before, scan.now)
        )
        with Decoder(m, self.access, deep=sweep.deep) as state:
            self._take_steps(m, self._per_step(state, "alpha"))
            decays = bank.shifts or [
                Mux(self.carried, decay, 0) for decay in self._per_step(state, "decay")
            ]
            shelves = Shelves(m, state, sweep.lanes, scan.place, sweep.write)
            for c in range(bank.columns):
                pairs = self._column(m, shelves, rows, c, decays[c // bank.per], before, now)
                for name, (elements, xs) in pairs.items():
                    terms = [
                        delayed(m, Mux(x, element, 0), 1)
                        if sweep.selects
                        else multiply(m, f"{name}_{c}_{lane}", element, x)
                        for lane, (element, x) in enumerate(zip(elements, xs, strict=True))
                    ]
                    out, part = getattr(self, name)[c], sweep.lanes.sum(m, terms)
                    sum_ = Signal.like(out, reset_less=True)
                    with m.If(rows.at(sweep.sum)):
                        m.d.sync += sum_.eq(Mux(afresh, part, sum_ + part))
                    m.d.comb += out.eq(sum_)
        return m

    def _per_step(self, state: Decoder, setting: str) -> list[Signal]:
        registers = state.vector(self._table[f"{self._bank.name}.{setting}"])
        return registers * (self._bank.steps // len(registers))

    def _take_steps(self, m: Module, alphas: list[Signal]) -> None:
        how, due = self._bank.step, Timeline(m, self.judge).at(step_cycles(self._sweep) - 1)
        for k, (alpha, delta) in enumerate(zip(alphas, self.delta, strict=True)):
            exact, noise = multiply(m, f"step_{k}", delta, alpha), noise_for(how, self.noise, k)
            rounded, over = narrow_in_stages(m, exact, how, noise, deep=self._sweep.deep)
            step = Signal.like(rounded, name=f"held_step_{k}")
            with m.If(due | self.forget):
                m.d.sync += step.eq(Mux(due, rounded, 0))
            m.d.comb += [self.step[k].eq(step), self.step_saturated[k].eq(over & due)]

    def _column(
        self, m: Module, shelves: Shelves, rows: Timeline, c: int, decay: Any, *x: list[Value]
    ) -> dict[str, tuple[list[Value], list[Value]]]:
        """A row of column `c` in each cycle. Returns the factors of each sum, at stage `write`."""
        bank, sweep, lanes, (before, now) = self._bank, self._sweep, self._sweep.lanes, x
        weight, trace = (self._table[f"{bank.name}.{what}"] for what in ("weight", "trace"))
        if self._table.frozen:  # synthesis cannot see through a multiplier that the step is 0
            return {"now": (shelves.add(weight, c, late=sweep.write - sweep.read), now)}

        writing = rows.at(sweep.write)
        tracing = writing & self.scan.tracing
        w, z = (
            [Signal(shape_of(array.format), reset_less=True) for _ in range(lanes.count)]
            for array in (weight, trace)
        )
        old_w = shelves.add(weight, c, (writing, w), late=multiplier.LATENCY + sweep.deep)
        old_z = shelves.add(trace, c, (tracing, z))
        for registers, results, saturated, counted in (
            (w, self._weights(m, c, old_w, old_z), self.weight_saturated, 1),
            (z, self._traces(m, c, decay, old_z), self.trace_saturated, self.scan.tracing),
        ):
            values, overs = zip(*results, strict=True)
            m.d.sync += [held.eq(value) for held, value in zip(registers, values, strict=True)]
            tally = lanes.tally(m, overs, rows, sweep.write - 1)
            m.d.comb += saturated[c].eq(Mux(counted, tally, 0))

        factors = {"now": (w, now), "other": (z, now) if bank.overlap else (w, before)}
        if bank.lag_bits:
            lagged = self._table[f"{bank.name}.lagged"]
            followed = [Signal(shape_of(lagged.format)) for _ in w]
            late = sweep.write - sweep.read
            copies = shelves.add(lagged, c, (tracing & self.learn, followed), late)
            coarse = [copy.shift_right(bank.lag_bits) for copy in copies]
            m.d.comb += [u.eq(copies[k] + w[k] - coarse[k]) for k, u in enumerate(followed)]
            factors["lagged"] = coarse, now
        return factors

    def _weights(
        self, m: Module, c: int, old_w: list[Value], old_z: list[Value]
    ) -> list[tuple[Value, Value]]:
        """Each lane's w + step·z, and whether it saturated, in the cycle before `write`."""
        how, lanes, deep, results = self._bank.increment, self._sweep.lanes, self._sweep.deep, []
        steps = lanes.spread(m, self.step[c // self._bank.per])
        for lane, draw in enumerate(lanes.spread(m, self.scan.noise)):
            exact = multiply(m, f"update_{c}_{lane}", steps[lane], old_z[lane])
            noise = noise_for(how, draw, c * self._design.size + lane)
            kept, up = rounding_of(m, exact, how, noise)
            w, kept, up = old_w[lane], delayed(m, kept, deep), delayed(m, up, deep)
            moved = (Cat(up, w).as_signed() + Cat(up, kept).as_signed()).shift_right(1)  # one adder
            results.append(saturate(m, delayed(m, moved, deep), how.target))
        return results

    def _traces(
        self, m: Module, c: int, decay: Any, old_z: list[Value]
    ) -> list[tuple[Value, Value]]:
        """The same for γλ·z + eligibility·x."""
        bank, design, lanes, results = self._bank, self._design, self._sweep.lanes, []
        how, n = bank.trace, design.numbers
        olds = self._decayed(m, c, decay, old_z)
        credits = lanes.spread(m, Mux(self.linked, self.eligibility[c], 0))
        for lane, x in enumerate(self.scan.before):
            new = multiply(m, f"credit_{c}_{lane}", credits[lane], x)
            old = aligned(olds[lane], n.decay.times(n.trace), how)
            new = aligned(new, product(bank.eligibility, design.feature), how)
            replacing = design.spec.traces.kind == "replacing"
            exact = Mux(abs(new) >= abs(old), new, old) if replacing else old + new
            noise = noise_for(how, self.scan.noise)
            results.append(narrow_in_stages(m, exact, how, noise, deep=self._sweep.deep))
        return results

    def _decayed(self, m: Module, c: int, decay: Any, old_z: list[Value]) -> list[Value]:
        """Each lane's γλ·z, as from a multiplier. `decay` is γλ, or the k of γλ = 1 − 2^−k."""
        lanes, fraction = self._sweep.lanes, self._design.numbers.decay.fraction
        if not self._bank.shifts:
            factors = enumerate(zip(lanes.spread(m, decay), old_z, strict=True))
            return [multiply(m, f"decay_{c}_{lane}", *pair) for lane, pair in factors]
        carried = zip(lanes.spread(m, self.carried), old_z, strict=True)
        return [
            delayed(m, z.shift_left(decay) - z, 1).shift_left(fraction - decay)
            for z in (delayed(m, Mux(*pair, 0), multiplier.LATENCY - 1) for pair in carried)
        ]
