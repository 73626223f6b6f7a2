"""The neural form: each rule is a neuron that is wired to one receptor of each input.

receptors ─► excitation, on each lane ─► Σ e·Y and Σ e ─► division
"""

from amaranth import Cat, Const, Mux, Signal, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import beats_for, delayed, shape_of, total
from cognimat.hdl.bus import any_of
from cognimat.hdl.long_hand import cycles_for, divide
from cognimat.hdl.receptors import Excited, Receptors
from cognimat.hdl.rows import Offer, gathering_cycles
from cognimat.hdl.rules import Reply, Rules
from cognimat.spec.situational.design import RulesDesign


class RuleNeurons:
    def __init__(self, design: RulesDesign) -> None:
        self._design, self._receptors = design, Receptors(design)
        levels = 0 if design.summed else (design.inputs - 1).bit_length()
        #: Cycles from a rule's beat to its excitation, and then to its part in the sums.
        self._excited = levels * multiplier.LATENCY or 1
        self._weighted = self._excited + multiplier.LATENCY * any(design.blended)
        last_beat = self._receptors.latency + beats_for(design.capacity, design.lanes) - 1
        self._summed = last_beat + self._weighted + gathering_cycles(design.lanes)
        dividing = cycles_for(design.decision.format.width) * any(design.blended)
        self.latency = self._summed + dividing

    def build(self, rules: Rules, observation: list[Value]) -> Reply:
        m, design, rows, table = rules.m, self._design, rules.rows, self._design.layout.state
        inputs = self._receptors.build(rules, observation)
        m.d.comb += rows.start.eq(rules.time.at(self._receptors.latency - 1))
        columns = [
            rows.column(table["rule.receptor"], d, rules.entering, each.wire)
            for d, each in enumerate(inputs)
        ]
        threshold, firing, alike = rules.state.registers(table["threshold"]), [], []
        for lane, wires in enumerate(zip(*columns, strict=True)):
            pairs = list(zip(wires, inputs, strict=True))
            excitation = self._excitation(rules, lane, pairs)
            firing.append((excitation, abs(excitation) > threshold))
            same = Cat(wire == each.wire for wire, each in pairs).all()
            alike.append(Offer(rows.valid[lane] & same, Const(0, 0), {"rule": rows.numbers[lane]}))

        replies = [self._group(rules, group, firing) for group in range(design.groups)]
        twin = rows.least(alike)
        return Reply(
            [decision for decisions, _, _ in replies for decision in decisions],
            [miss for _, miss, _ in replies],
            any_of([each.edge for each in inputs]),
            [rule for _, _, rule in replies],
            twin.found & ~any_of([each.fresh for each in inputs]),
            twin.rule,
            any_of([each.crowded for each in inputs]),
        )

    def _excitation(self, rules: Rules, lane: int, pairs: list[tuple[Value, Excited]]) -> Value:
        m, design = rules.m, self._design
        factors = [
            any_of(
                [Mux(wire == s, c, 0) for s, c in zip(each.slots, each.certainties, strict=True)]
            )
            for wire, each in pairs
        ]
        if design.summed or len(factors) == 1:
            factors = [delayed(m, total(factors), 1)]
        while len(factors) > 1:  # pair by pair, each product rounded down
            products = [
                multiplier.multiply(m, f"excite_{lane}_{len(factors)}_{n}", a, b)
                for n, (a, b) in enumerate(zip(factors[::2], factors[1::2], strict=False))
            ]
            odd = [delayed(m, factors[-1], multiplier.LATENCY)] if len(factors) % 2 else []
            factors = [self._narrowed(product) for product in products] + odd
        m.d.comb += (excitation := Signal(shape_of(design.excitation))).eq(factors[0])
        return excitation

    def _narrowed(self, product: Value) -> Value:
        form = self._design.excitation
        bits = product[form.fraction :][: form.width]
        return bits.as_signed() if form.signed else bits

    def _group(
        self, rules: Rules, group: int, firing: list[tuple[Value, Value]]
    ) -> tuple[list[Value], Value, Value]:
        """The decisions of one set of rule neurons, whether it missed, and its strongest rule."""
        m, design, rows, late = rules.m, self._design, rules.rows, self._excited
        outputs = [group] if design.groups > 1 else range(design.outputs)
        decisions = {j: [delayed(m, y, late) for y in rules.decisions[j]] for j in outputs}
        weights, offers = [], []
        for lane, (excitation, fires) in enumerate(firing):
            fires &= delayed(m, rows.valid[lane] & rules.serves[group][lane], late)
            weights.append(Mux(fires, excitation, 0))
            payload = {f"y{j}": decisions[j][lane] for j in outputs if not design.blended[j]}
            payload["rule"] = delayed(m, rows.numbers[lane], late)
            positive = ~excitation[-1] if design.extrapolates else 1
            offers.append(Offer(fires & positive, ~excitation.as_unsigned(), payload))
        strongest = rows.least(offers, late)
        weight = rows.total(weights, shape_of(design.excitation.summed(design.capacity)), late)

        def mean(j: int) -> Value:
            products = [
                multiplier.multiply(m, f"weigh_{lane}_{j}", e, y)
                for lane, (e, y) in enumerate(zip(weights, decisions[j], strict=True))
            ]
            weighted = rows.total(products, shape_of(design.weighted), self._weighted)
            return self._quotient(rules, weighted, weight.as_unsigned())

        answers = [mean(j) if design.blended[j] else strongest[f"y{j}"] for j in outputs]
        return answers, weight <= 0, strongest.rule

    def _quotient(self, rules: Rules, weighted: Value, weight: Value) -> Value:
        """To the nearest code. It is found from the bottom of the range, where it has no sign."""
        time, bits = rules.time, self._design.decision.format.width
        bias = delayed(rules.m, (weight << bits - 1) + (weight >> 1), 1)  # Σ e is ready early
        lifted = weighted + bias
        ratio = divide(rules.m, time, self._summed, lifted.as_unsigned(), weight, bits)
        if self._design.extrapolates:  # only then can the mean leave the range of the rules
            lifted = time.latch(lifted, self._summed)
            ratio = Mux(lifted < 0, 0, Mux(lifted >> bits >= weight, (1 << bits) - 1, ratio))
        return Cat(ratio[:-1], ~ratio[-1]).as_signed()
