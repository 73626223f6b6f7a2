"""The dense store: linear functions with a weight and a trace for every feature.

One sweep does a whole step, because the update of the weights waits for the next sweep. That one
applies it on the way in, so it sees just what the textbook's step would.
"""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl import multiplier
from cognimat.hdl.block import Timeline, adder_tree, beats_for, delayed, shape_of
from cognimat.hdl.bus import Access, Decoder
from cognimat.hdl.multiplier import multiply
from cognimat.hdl.ram import Ram
from cognimat.hdl.rounding import aligned, narrow, noise_for, round_off, saturate
from cognimat.hdl.scanner import READ, ROUND, SUM, WRITE, lanes_of, scan_layout
from cognimat.spec.actor_critic.dense import Bank, DenseDesign, product
from cognimat.spec.state import Array

STEP_CYCLES = multiplier.LATENCY + 1


class Columns(wiring.Component):
    """During a sweep: w ← w + step·z, then z ← γλ·z + eligibility·x, then the sums.

    `now` is w·x'. `other` is w·x for a critic and z·x' for the actor, and `lagged` is u·x'. They
    are complete after the last row's stage `SUM`, and steady until the next sweep. `step` is α·δ
    from `STEP_CYCLES` after `judge` until the next one, or until `forget`.
    """

    def __init__(self, design: DenseDesign, bank: Bank) -> None:
        self._design, self._bank, self._table = design, bank, design.layout.state
        count = bank.columns * lanes_of(design)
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
                "trace_saturated": Out(count),
                "weight_saturated": Out(count),
                "access": In(Access(self._table.address_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bank, scan = self._bank, self.scan
        rows, afresh = Timeline(m, scan.valid), Timeline(m, scan.first).at(SUM)
        xs = [
            (before, *(delayed(m, x, WRITE - READ) for x in (before, now)))
            for before, now in zip(scan.before, scan.now, strict=True)
        ]
        with Decoder(m, self.access) as state:
            self._take_steps(m, self._per_step(state, "alpha"))
            decays = [Mux(self.carried, decay, 0) for decay in self._per_step(state, "decay")]
            for c in range(bank.columns):
                lanes = [
                    self._lane(m, state, rows, c, lane, decays[c // bank.per], *x)
                    for lane, x in enumerate(xs)
                ]
                for out, terms in zip(
                    (self.now, self.other, self.lagged), zip(*lanes, strict=True), strict=False
                ):
                    part, sum_ = (
                        delayed(m, adder_tree(m, terms), 1),
                        Signal.like(out[c], reset_less=True),
                    )
                    with m.If(rows.at(SUM)):
                        m.d.sync += sum_.eq(Mux(afresh, part, sum_ + part))
                    m.d.comb += out[c].eq(sum_)
        return m

    def _per_step(self, state: Decoder, setting: str) -> list[Signal]:
        registers = state.vector(self._table[f"{self._bank.name}.{setting}"])
        return registers * (self._bank.steps // len(registers))

    def _take_steps(self, m: Module, alphas: list[Signal]) -> None:
        how, due = self._bank.step, Timeline(m, self.judge).at(multiplier.LATENCY)
        for k, (alpha, delta) in enumerate(zip(alphas, self.delta, strict=True)):
            exact = multiply(m, f"step_{k}", delta, alpha)
            rounded, over = narrow(m, exact, how, noise_for(how, self.noise, k))
            step = Signal.like(rounded, name=f"step_{k}")
            with m.If(due | self.forget):
                m.d.sync += step.eq(Mux(due, rounded, 0))
            m.d.comb += [self.step[k].eq(step), self.step_saturated[k].eq(over & due)]

    def _lane(
        self, m: Module, state: Decoder, rows: Timeline, c: int, lane: int, decay: Value, *x: Value
    ) -> list[Value]:
        """One feature of column `c` in each cycle. Returns its terms of the sums, at SUM − 1."""
        bank, scan, n, tag = self._bank, self.scan, self._design.numbers, f"{c}_{lane}"
        early, before, now = x
        event, writing = c * len(scan.now) + lane, rows.at(WRITE)
        w, z = (
            Signal(shape_of(bank.increment.target), reset_less=True),
            Signal(shape_of(n.trace), reset_less=True),
        )

        def stored(what: str, enable: Value, value: Value) -> Value:
            return self._ram(m, state, self._table[f"{bank.name}.{what}"], c, lane, enable, value)

        if self._table.frozen:  # synthesis cannot see through a multiplier that the step is 0
            weight = delayed(m, stored("weight", Const(0), w), WRITE - READ)
            return [multiply(m, f"now_{tag}", weight, now)]

        old_w, old_z = stored("weight", writing, w), stored("trace", writing & scan.tracing, z)
        exact = multiply(m, f"update_{tag}", self.step[c // bank.per], old_z)
        noise = noise_for(bank.increment, scan.noise, c * self._design.size + lane)
        moved = delayed(m, old_w, ROUND - READ) + round_off(m, exact, bank.increment, noise)
        new_w, w_over = saturate(m, moved, bank.increment.target)

        old = multiply(m, f"decay_{tag}", decay, old_z)
        new = multiply(m, f"credit_{tag}", Mux(self.linked, self.eligibility[c], 0), early)
        old = aligned(old, n.decay.times(n.trace), bank.trace)
        new = aligned(new, product(bank.eligibility, self._design.feature), bank.trace)
        replacing = self._design.spec.traces.kind == "replacing"
        exact = Mux(abs(new) >= abs(old), new, old) if replacing else old + new
        new_z, z_over = narrow(m, exact, bank.trace, noise_for(bank.trace, scan.noise))
        m.d.sync += [w.eq(new_w), z.eq(new_z)]
        m.d.comb += [
            self.weight_saturated[event].eq(w_over & rows.at(ROUND)),
            self.trace_saturated[event].eq(z_over & rows.at(ROUND) & scan.tracing),
        ]

        terms = [multiply(m, f"now_{tag}", w, now)]
        terms.append(multiply(m, f"other_{tag}", *((z, now) if bank.overlap else (w, before))))
        if bank.lag_bits:
            followed = Signal(shape_of(self._table[f"{bank.name}.lagged"].format))
            copy = delayed(
                m, stored("lagged", writing & scan.tracing & self.learn, followed), WRITE - READ
            )
            m.d.comb += followed.eq(copy + w - copy.shift_right(bank.lag_bits))
            terms.append(multiply(m, f"lagged_{tag}", copy.shift_right(bank.lag_bits), now))
        return terms

    def _ram(
        self,
        m: Module,
        state: Decoder,
        array: Array,
        c: int,
        lane: int,
        enable: Value,
        value: Value,
    ) -> Value:
        scan, access = self.scan, self.access
        size, lanes = self._design.size, len(scan.now)
        initial = array.codes(array.initial).reshape(-1, size)[c, lane::lanes].tolist()
        ram = Ram(shape_of(array.format), beats_for(size, lanes), init=initial)
        m.submodules[f"{array.name.replace('.', '_')}_{c}_{lane}"] = ram
        here = state.hit(array) & (Cat(state.indices(array)[:-1]) == c) & (scan.bus_lane == lane)
        m.d.comb += [
            ram.read_row.eq(scan.read_row),
            ram.write_row.eq(scan.write_row),
            ram.write.eq(enable | state.expose(here, ram.read_data) | access.clear),
            ram.write_data.eq(Mux(access.active, access.write_data, value)),
        ]
        return ram.read_data
