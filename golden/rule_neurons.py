"""The neural form: each rule is a neuron that is wired to one receptor of each input."""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.jit import Number, Numbers, generic, inline, is_float, trailing_zeros
from cognimat.golden.receptors import Receptors, add_receptor, excite, wire_for
from cognimat.golden.rounding import Rounder, index, round_off, saturate, zero
from cognimat.golden.rules import Rules, group_of
from cognimat.spec.formats import Narrowing
from cognimat.spec.situational.design import RulesDesign
from cognimat.spec.state import State

_ONE = np.uint64(1)


class RuleNeurons(NamedTuple):
    receptors: Receptors
    wires: Numbers  #: By rule and input.
    threshold: Numbers
    summed: bool
    product: Rounder
    mean: Rounder
    #: By input and receptor, a bit for each rule on it. The last receptor stands for none.
    listeners: Numbers
    candidates: Numbers
    factors: Numbers
    chosen: Numbers  #: The wires of a rule for the last situation.

    @classmethod
    def of(cls, design: RulesDesign, state: State) -> "RuleNeurons":
        wires, form = state["rule.receptor"], design.decision.format
        slots = design.layout.state["rule.receptor"].format.max_code + 1
        words = -(-design.capacity // 64)
        return cls(
            Receptors.of(design, state),
            wires,
            state["threshold"].reshape(1),
            design.summed,
            Rounder.of(design.product),
            Rounder.of(Narrowing(form, form, key="numbers.decision")),
            np.zeros((design.inputs, slots + 1, words), np.uint64),
            np.zeros(words, np.uint64),
            np.zeros(design.inputs, state["threshold"].dtype),
            np.zeros(design.inputs, np.int64),
        )

    def reindex(self, rules: Rules) -> None:
        """After the state was written from outside."""
        self.receptors.sort()
        self.listeners.fill(0)
        rule, d = np.indices(self.wires[: rules.used[0]].shape)
        bits = _ONE << (rule % 64).astype(np.uint64)
        np.bitwise_or.at(self.listeners, (d, self.wires[rule, d], rule // 64), bits)

    def consult(self, rules: Rules, x: Numbers, result: Numbers) -> None:
        outputs, groups = len(rules.blended), rules.serves.shape[1]
        edge = False
        for d in range(len(self.factors)):
            edge |= excite(self.receptors, d, x[d])
        result[outputs + groups] = edge
        _fire(self, rules)
        for j in range(outputs):
            group, strongest = group_of(rules, j), 0
            total = weighted = most = zero(rules.weights)
            for k in range(rules.heard[0]):
                rule, excitation = rules.names[k], rules.weights[k]
                if rules.serves[index(rule), index(group)]:
                    total += excitation
                    weighted += excitation * rules.decision[index(rule), j]
                    if excitation > most:
                        strongest, most = rule, excitation
            if total <= 0:
                result[outputs + group] = 1
                continue
            result[outputs + groups + 1 + group] = strongest
            if rules.blended[j]:
                result[j] = saturate(_nearest_quotient(weighted, total), self.mean)
            else:
                result[j] = rules.decision[strongest, j]

    def locate(self, rules: Rules, x: Numbers) -> tuple[Any, bool]:
        crowded = fresh = False
        for d in range(len(self.chosen)):
            self.chosen[d] = wire_for(self.receptors, d, x[d])
            fresh |= _is_fresh(self, d)
            crowded |= self.chosen[d] >= len(self.receptors.low)
        for word in range(0 if fresh else self.listeners.shape[2]):
            bits = ~np.uint64(0)
            for d in range(len(self.chosen)):
                bits &= self.listeners[d, self.chosen[d], word]
            if bits:
                return 64 * word + np.int64(trailing_zeros(bits)), crowded
        return -1, crowded

    def enter(self, slot: int, x: Numbers) -> None:
        word, bit = slot // 64, _ONE << np.uint64(slot % 64)
        for d in range(len(self.chosen)):
            if _is_fresh(self, d):
                add_receptor(self.receptors, d, x[d])
            self.listeners[d, self.wires[slot, d], word] &= ~bit
            self.wires[slot, d] = self.chosen[d]
            self.listeners[d, self.chosen[d], word] |= bit


@inline
def _is_fresh(n: RuleNeurons, d: int) -> Any:
    return n.chosen[d] == n.receptors.used[d]


@inline
def _fire(n: RuleNeurons, rules: Rules) -> None:
    """List the rules whose excitation passes the threshold. Only those on excited receptors can."""
    slots, candidates, heard = n.receptors.slots, n.candidates, 0
    for word in range(len(candidates)):
        candidates[word] = np.uint64(0) if n.summed else ~np.uint64(0)
    for d in range(len(slots)):
        below, above = n.listeners[d, slots[d, 0]], n.listeners[d, slots[d, 1]]
        for word in range(len(candidates)):
            bits, excited = candidates[word], below[word] | above[word]
            candidates[word] = bits | excited if n.summed else bits & excited
    for word in range(len(candidates)):
        bits = candidates[word]
        while bits:
            rule = 64 * word + np.int64(trailing_zeros(bits))
            bits &= bits - _ONE
            excitation = _excitation(n, rule)
            rules.names[index(heard)], rules.weights[index(heard)] = rule, excitation
            heard += abs(excitation) > n.threshold[0]
    rules.heard[0] = heard


@inline
def _excitation(n: RuleNeurons, rule: Any) -> Number:
    """The sum of the certainties, or their product, which is rounded pair by pair."""
    r, c, total = n.receptors, n.factors, zero(n.factors)
    for d in range(len(c)):
        wire = n.wires[index(rule), d]
        c[d] = r.certainties[d, 0] * (wire == r.slots[d, 0])
        c[d] += r.certainties[d, 1] * (wire == r.slots[d, 1])
        total += c[d]
    if n.summed:
        return total
    apart = 1
    while apart < len(c):
        d = 0
        while d + apart < len(c):
            c[index(d)] = round_off(c[index(d)] * c[index(d + apart)], n.product, 0, 0)
            d += 2 * apart
        apart *= 2
    return c[0]


@generic
def _nearest_quotient(x: Number, y: Number) -> Number:
    """Ties go up in fixed point."""
    return (lambda x, y: x / y) if is_float(x) else (lambda x, y: (x + (y >> 1)) // y)
