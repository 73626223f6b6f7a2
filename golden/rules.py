"""The table of rules, and what either way to answer does with it."""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.jit import Numbers, generic, inline
from cognimat.spec.situational.design import RulesDesign
from cognimat.spec.state import State


class Rules(NamedTuple):
    used: Numbers  #: One count.
    decision: Numbers
    serves: Numbers  #: By rule and group.
    blended: Numbers
    #: The rules that gave the last answer: how many, which, and the weight of each.
    heard: Numbers
    names: Numbers
    weights: Numbers

    @classmethod
    def of(cls, design: RulesDesign, state: State) -> "Rules":
        decision, capacity = state["rule.decision"], design.capacity
        return cls(
            state["rule.count"].reshape(1),
            decision,
            state.get("rule.serves", np.ones((capacity, 1), np.int64)),
            np.array(design.blended),
            np.zeros(1, np.int64),
            np.zeros(capacity, np.int64),
            np.zeros(capacity, decision.dtype),
        )


@inline
def group_of(rules: Rules, output: int) -> int:
    return min(output, int(rules.serves.shape[1]) - 1)


@generic
def consult(form: Any, rules: Rules, x: Numbers, result: Numbers) -> Any:
    """Fill in the result's `decision`, `miss`, `edge` and `rule`, which are 0 until then."""
    return form.instance_class.consult


@generic
def locate(form: Any, rules: Rules, x: Numbers) -> Any:
    """The rule that stands where `x` is or −1, and whether one would lack a receptor."""
    return form.instance_class.locate


@generic
def enter(form: Any, slot: int, x: Numbers) -> Any:
    """After `locate`: make the rule in `slot` stand for `x`."""
    return form.instance_class.enter
