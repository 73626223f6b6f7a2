"""Receptors: a value shares a certainty of 1 between the known values on either side of it."""

from typing import Any, NamedTuple

from amaranth import Mux, Signal, Value

from cognimat.hdl.block import beats_for, shape_of
from cognimat.hdl.long_hand import cycles_for, divide
from cognimat.hdl.rows import Offer, Rows, ascending, gathering_cycles
from cognimat.hdl.rules import Rules
from cognimat.spec.associative import lanes_for
from cognimat.spec.situational.design import EXTRAPOLATION_BITS, RulesDesign

#: Cycles from the end of the search to the choice of a rule's wire. A short division takes fewer.
_WIRED = 3


class Excited(NamedTuple):
    """One input's receptors, steady from `Receptors.latency` on."""

    slots: list[Value]  #: Below and above.
    certainties: list[Value]  #: 0 where there is no such receptor.
    edge: Value
    wire: Value  #: The slot that a rule for this value is wired to,
    fresh: Value  #: whether that is a new receptor,
    crowded: Value  #: and whether there is no room for it.


class Receptors:
    """An associative search for the nearest below and the next greater, and then a division.

    To extrapolate, a second search finds the receptor next to the outermost.
    """

    def __init__(self, design: RulesDesign) -> None:
        self._design, self._lanes = design, lanes_for(design.receptors // 2, design.lanes // 2)
        self._scan = beats_for(design.receptors, self._lanes) + gathering_cycles(self._lanes)
        self._found = self._scan * (1 + design.extrapolates)
        self._bits = design.certainty.fraction + EXTRAPOLATION_BITS * design.extrapolates
        self.latency = self._found + max(cycles_for(self._bits), _WIRED) + 1

    def build(self, rules: Rules, observation: list[Value]) -> list[Excited]:
        table = self._design.layout.state
        registers = (rules.state.vector(table[name]) for name in ("receptor.count", "resolution"))
        return [
            self._input(rules, d, *each)
            for d, each in enumerate(zip(observation, *registers, strict=True))
        ]

    def _input(self, rules: Rules, d: int, x: Value, count: Value, resolution: Value) -> Excited:
        m, time, design = rules.m, rules.time, self._design
        key, adding = Signal((x - 1).shape(), reset_less=True), Signal()
        with m.If(time.at(0)):
            m.d.sync += key.eq(x)
        below, above = self._search(rules, d, x, key, count, adding)
        inner = below, above
        if design.extrapolates:
            with m.If(time.at(self._scan)):
                m.d.sync += key.eq(Mux(below.found, below.low - 1, above.low))
            below, above = (time.latch(each, self._scan) for each in inner)

        under, over = x - below.high, above.low - x
        known, past = below.found | above.found, below.found & (under > 0)
        edge = time.latch(known & (~below.found | ~above.found & past), self._found)
        slots, share = self._share(rules, below, above, inner, under, over)

        under, over = (time.latch(gap, self._found) for gap in (under, over))
        lower = time.latch(below.found & (~above.found | (under <= over)), self._found + 1)
        fresh = time.latch(~known | (Mux(lower, under, over) > resolution), self._found + 2)
        with m.If(adding):
            m.d.sync += count.eq(count + 1)
        m.d.comb += adding.eq(rules.entering & fresh)
        wire = Mux(fresh, count, Mux(lower, below.slot, above.slot))[: len(below.slot)]

        one, form = 1 << design.certainty.fraction, shape_of(design.certainty)
        certainties = [Signal(form, reset_less=True) for _ in slots]
        for certainty, value in zip(certainties, (one - share, share), strict=True):
            m.d.sync += certainty.eq(Mux(known, value, 0))
        crowded = fresh & (count >= design.receptors)
        wire, crowded = (time.latch(value, self._found + _WIRED) for value in (wire, crowded))
        return Excited(slots, certainties, edge, wire, fresh, crowded)

    def _search(
        self, rules: Rules, d: int, x: Value, key: Value, count: Value, adding: Value
    ) -> tuple[Any, Any]:
        m, time, design, table = rules.m, rules.time, self._design, self._design.layout.state
        rows = Rows(m, rules.state, design.receptors, self._lanes, count)
        again = time.at(self._scan) if design.extrapolates else 0
        m.d.comb += [rows.start.eq(time.at(0) | again), rows.slot.eq(count)]
        lows = highs = rows.column(table["receptor.low"], d, adding, x)
        if "receptor.high" in table:
            highs = rows.column(table["receptor.high"], d, adding, x)
        below, above = [], []
        for valid, slot, low, high in zip(rows.valid, rows.numbers, lows, highs, strict=True):
            receptor, under = {"slot": slot, "low": low, "high": high}, low <= key
            below.append(Offer(valid & under, ~ascending(low), receptor))
            above.append(Offer(valid & ~under, ascending(low), receptor))
        return rows.least(below), rows.least(above)

    def _share(
        self, rules: Rules, below: Any, above: Any, inner: Any, under: Value, over: Value
    ) -> tuple[list[Value], Value]:
        """The two slots, and the certainty of the second, in the cycle before `latency`."""
        m, time, design, bits = rules.m, rules.time, self._design, self._bits
        one, width = 1 << design.certainty.fraction, design.situation.format.width
        between, past = below.found & above.found, time.latch(under > 0, self._found)
        gap, span, slots = under, above.low - below.high, [below.slot, above.slot]
        if design.extrapolates:
            lower, higher = inner
            gap = Mux(below.found, under, over)
            outer_span = Mux(below.found, below.low - lower.high, higher.low - above.high)
            span = Mux(between, span, outer_span)
            slots = [
                time.latch(Mux(near.found, near.slot, far.slot), self._found)
                for near, far in ((below, higher), (above, lower))
            ]
        scaled = gap[:width].shift_left(design.certainty.fraction)
        ratio = divide(m, time, self._found, scaled, span[:width], bits)
        low_side, high_side = one, 0
        if design.extrapolates:
            gap, span = (time.latch(value, self._found) for value in (gap, span))
            overshoot = Mux(gap >= span << EXTRAPOLATION_BITS, (1 << bits) - 1, ratio)
            low_side += Mux(higher.found, overshoot, 0)
            high_side -= Mux(lower.found & past, overshoot, 0)
        return slots, Mux(between, Mux(past, ratio, 0), Mux(below.found, high_side, low_side))
