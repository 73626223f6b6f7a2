"""The bracket: Y = Y1 + (Y2 − Y1)·ρ, between the nearest rule and one on the other side.

One scan finds the nearest rule and a second its opposite. Two roots and a division give ρ.
"""

from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import adder_tree, beats_for, delayed, total
from cognimat.hdl.bus import any_of
from cognimat.hdl.long_hand import cycles_for, divide, root
from cognimat.hdl.rounding import round_off
from cognimat.hdl.rows import Offer, gathering_cycles
from cognimat.hdl.rules import Reply, Rules
from cognimat.spec.situational.design import RulesDesign

#: Cycles from a rule's beat to the square of its distance.
_MEASURED = 1 + multiplier.LATENCY


class Bracket:
    def __init__(self, design: RulesDesign) -> None:
        self._design = design
        scan = beats_for(design.capacity, design.lanes) + gathering_cycles(design.lanes)
        self._first = scan + _MEASURED
        self._again = self._first - _MEASURED  # so that its offers come just after `_first`
        self._second = self._again + self._first
        self._rooted = self._second + cycles_for(design.square.width)
        dividing = cycles_for(design.certainty.fraction) + multiplier.LATENCY
        self.latency = self._rooted + dividing * any(design.blended)

    def build(self, rules: Rules, observation: list[Value]) -> Reply:
        m, time, rows, design = rules.m, rules.time, rules.rows, self._design
        table = design.layout.state
        m.d.comb += rows.start.eq(time.at(0) | time.at(self._again))
        columns = [
            rows.column(table["rule.situation"], d, rules.entering, x)
            for d, x in enumerate(observation)
        ]
        gaps = [
            [delayed(m, place - x, 1) for place, x in zip(row, observation, strict=True)]
            for row in zip(*columns, strict=True)
        ]
        valid = [delayed(m, each, 1) for each in rows.valid]
        first, second = self._ends(rules, gaps, valid)

        near, far = (
            root(m, time, cycle, end.rank[: design.square.width])
            for end, cycle in ((first, self._first + 1), (second, self._second))
        )
        decisions = [first[f"y{j}"] for j in range(design.outputs)]
        if any(design.blended):
            bits = design.certainty.fraction
            share = divide(m, time, self._rooted, near << bits, near + far, bits)  # ρ ≤ ½
            for j, y in enumerate(decisions):
                if design.blended[j]:  # with both distances 0, the two rules are one
                    part = multiplier.multiply(m, f"blend_{j}", second[f"y{j}"] - y, share)
                    decisions[j] = y + round_off(m, part, design.blend, Const(0))

        resolution, alike = rules.state.vector(table["resolution"]), []
        for lane, row in enumerate(gaps):
            close = Cat(abs(gap) <= most for gap, most in zip(row, resolution, strict=True)).all()
            number = delayed(m, rows.numbers[lane], 1)
            alike.append(Offer(valid[lane] & close, Const(0, 0), {"rule": number}))
        twin = rows.least(alike, 1)
        miss = ~first.found | (near > rules.state.registers(table["reach"]))
        edge = first.found & self._is_beyond(rules, gaps, valid)
        ends = [first.rule, second.rule]
        return Reply(decisions, [miss], edge, ends, twin.found, twin.rule, Const(0))

    def _ends(self, rules: Rules, gaps: list[list[Value]], valid: list[Value]) -> tuple[Any, Any]:
        """Rank the rules by the coordinates in which they fail to bracket, and then by distance."""
        m, design, rows, late = rules.m, self._design, rules.rows, multiplier.LATENCY
        # The nearest rule's sides. They are 0 in the first scan, in which distance alone counts.
        under, over = (Signal(design.inputs, reset_less=True) for _ in range(2))
        offers = []
        for lane, row in enumerate(gaps):
            sizes = [abs(gap)[: design.situation.format.width] for gap in row]
            squares = [multiplier.multiply(m, f"gap_{lane}_{d}", s, s) for d, s in enumerate(sizes)]
            sides = {"under": Cat(gap < 0 for gap in row), "over": Cat(gap > 0 for gap in row)}
            payload = {name: delayed(m, bits, late) for name, bits in sides.items()}
            failures = total(list(payload["under"] & under | payload["over"] & over))
            payload["rule"] = delayed(m, rows.numbers[lane], _MEASURED)
            for j, column in enumerate(rules.decisions):
                payload[f"y{j}"] = delayed(m, column[lane], _MEASURED)
            rank = Cat(adder_tree(m, squares)[: design.square.width], failures)
            offers.append(Offer(delayed(m, valid[lane], late), rank, payload))
        best = rows.least(offers, _MEASURED)
        with m.If(rules.time.at(0) | rules.time.at(self._first)):
            m.d.sync += Cat(under, over).eq(Mux(rules.time.at(0), 0, Cat(best.under, best.over)))
        return rules.time.latch(best, self._first), best

    def _is_beyond(self, rules: Rules, gaps: list[list[Value]], valid: list[Value]) -> Value:
        """Whether all rules lie on one side of the situation, in some coordinate."""
        seen = Signal(2 * self._design.inputs, reset_less=True)
        sides = [
            Mux(each, Cat((gap <= 0, gap >= 0) for gap in row), 0)
            for each, row in zip(valid, gaps, strict=True)
        ]
        rules.m.d.sync += seen.eq(Mux(rules.time.at(1), 0, seen | any_of(sides)))
        return ~seen.all()
