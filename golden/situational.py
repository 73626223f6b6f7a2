"""Situational control: answer from the rules, and learn where the answer is wrong."""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.bracket import Bracket
from cognimat.golden.cog import Model
from cognimat.golden.jit import Numbers, inline, rarely
from cognimat.golden.rule_neurons import RuleNeurons
from cognimat.golden.rules import Rules, consult, enter, group_of, locate
from cognimat.spec.situational.design import (
    ADDED,
    CORRECT,
    COUNTERS,
    CROWDED,
    KNOWN,
    REFUSED,
    REPLACED,
    REVISED,
    RulesDesign,
)
from cognimat.spec.state import State

_SAMPLES, _MISSES, _EDGES, _OUTCOMES = range(4)
_ONE = np.uint64(1)


class Controller(NamedTuple):
    form: Any
    rules: Rules
    oldest: Numbers  #: Empty, if a full memory refuses lessons.
    learn: Numbers
    tolerance: Numbers
    fallback: Numbers
    counters: Numbers
    wanted: Numbers  #: Whether each group learns from this lesson.

    def step(self, sample: Numbers, result: Numbers) -> bool:
        outputs, groups = len(self.fallback), len(self.wanted)
        for column in range(len(result)):
            result[column] = 0
        consult(self.form, self.rules, sample, result)
        missed = taught = False
        for j in range(outputs):
            group = group_of(self.rules, j)
            taught |= sample[len(sample) - groups + group] != 0
            if rarely(result[outputs + group] != 0):
                result[j], missed = self.fallback[j], True
        self.counters[_SAMPLES] += _ONE
        self.counters[_MISSES] += np.uint64(missed)
        self.counters[_EDGES] += np.uint64(result[outputs + groups])
        if taught and self.learn[0]:
            result[-2], result[-1] = _learn(self, sample, result)
        return True


@inline
def _learn(c: Controller, sample: Numbers, result: Numbers) -> tuple[int, int]:
    """Returns the result's `lesson` and `slot`."""
    rules, outputs, groups = c.rules, len(c.fallback), len(c.wanted)
    taught, teach = sample[len(sample) - groups - outputs :], sample[len(sample) - groups :]
    erred = stored = False
    for group in range(groups):
        c.wanted[group] = teach[group] > CORRECT
        stored |= c.wanted[group]
    for j in range(outputs):
        group = group_of(rules, j)
        if teach[group] and (
            result[outputs + group] or abs(result[j] - taught[j]) > c.tolerance[j]
        ):
            c.wanted[group] = erred = True
    if not (erred or stored):
        return KNOWN, 0

    (slot, crowded), capacity = locate(c.form, rules, sample), len(rules.decision)
    new, outcome = slot < 0, REVISED if erred else KNOWN
    if new and rules.used[0] >= capacity and not len(c.oldest):
        outcome = REFUSED
    elif crowded:
        outcome = CROWDED
    elif new and rules.used[0] < capacity:
        outcome, slot = ADDED, rules.used[0]
        rules.used[0] += 1
    elif new:
        outcome, slot = REPLACED, min(c.oldest[0], capacity - 1)
        c.oldest[0] = (slot + 1) % capacity
    if outcome != KNOWN:
        c.counters[_OUTCOMES + outcome - ADDED] += _ONE
    if outcome >= REFUSED:
        return outcome, 0

    if new:
        enter(c.form, slot, sample)
    for j in range(outputs):
        group = group_of(rules, j)
        if new or c.wanted[group]:
            rules.decision[slot, j], rules.serves[slot, group] = taught[j], c.wanted[group]
    return outcome, slot


class SituationalModel(Model):
    def __init__(self, design: RulesDesign, *, fixed: bool) -> None:
        self._state = state = design.layout.state.initial(fixed=fixed)
        counters = np.array([state[name] for name in COUNTERS])
        state |= {name: counters[n, ...] for n, name in enumerate(COUNTERS)}
        self.rules = Rules.of(design, state)
        self.form = (RuleNeurons if design.neural else Bracket).of(design, state)
        self.form.reindex(self.rules)
        self.vectorised = not design.neural
        kernel = Controller(
            self.form,
            self.rules,
            state.get("rule.oldest", np.zeros(0, np.int64)).reshape(-1),
            state["learn"].reshape(1),
            state["tolerance"],
            state["fallback"],
            counters,
            np.zeros(design.groups, bool),
        )
        super().__init__(design.layout, kernel, fixed=fixed)

    def write(self, state: State) -> None:
        super().write(state)
        self.form.reindex(self.rules)
