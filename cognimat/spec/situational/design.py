"""What a resolved situational spec implies. The golden model and the RTL share this alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cognimat.errors import InputError
from cognimat.spec.associative import lanes_for
from cognimat.spec.formats import FLAG, MAX_BITS, Format, Narrowing
from cognimat.spec.ports import Field, Port
from cognimat.spec.situational.schema import Columns, SituationalSpec
from cognimat.spec.state import Array, Layout, StateTable, counter, setting

#: A sample's `teach`: only answer; learn if the answer is wrong; learn in any case.
ASK, CORRECT, STORE = range(3)
#: A result's `lesson`. The last two are for want of room: for a rule, and for a receptor.
OUTCOMES = ("none", "known", "added", "revised", "replaced", "refused", "crowded")
NONE, KNOWN, ADDED, REVISED, REPLACED, REFUSED, CROWDED = range(len(OUTCOMES))
COUNTERS = ("samples", "misses", "edges", *(f"lessons.{name}" for name in OUTCOMES[ADDED:]))
#: Extrapolation goes on for 2 to this power times the gap between the outermost receptors.
EXTRAPOLATION_BITS = 2
#: Float codes that differ by less than this are the same place. Fixed codes never do.
SLACK = 0.5


class RulesDesign:
    def __init__(self, spec: SituationalSpec) -> None:
        task, rules, numbers = spec.task, spec.rules, spec.numbers
        self.situation = _scaled("observation", task.inputs, numbers.situation, "situation")
        self.decision = _scaled("decision", task.decisions, numbers.decision, "decision")
        self.inputs, self.outputs = self.situation.size, self.decision.size
        self.capacity, self.receptors = rules.capacity, rules.receptors
        self.lanes = lanes_for(rules.capacity, spec.hardware.lanes)
        self.neural, self.summed = rules.form == "neural", rules.excitation == "sum"
        self.extrapolates, self.replaces = (
            rules.beyond == "extrapolate",
            rules.when_full != "refuse",
        )
        #: The sets of rule neurons: one for all decisions, or one for each.
        self.groups = self.outputs if rules.separate else 1
        #: Whether each decision lies between those of the rules, or is that of one rule.
        self.blended = [rules.answer != "strongest" and not d for d in task.decisions.discrete]
        self._derive_formats(numbers.certainty)

        each = (self.groups,) if rules.separate else ()
        number = Format.counting_to(self.capacity - 1)
        teach = Field("teach", Format.counting_to(STORE), each, exact=True)
        result = Port(
            self.decision,
            Field("miss", FLAG, each, exact=True),
            Field("edge", FLAG, exact=True),
            Field("rule", number, each if self.neural else (2,), exact=True),
            Field("lesson", Format.counting_to(CROWDED), exact=True),
            Field("slot", number, exact=True),
        )
        arrays = [
            Array("rule.count", Format.counting_to(self.capacity), exact=True),
            *([Array("rule.oldest", number, exact=True)] if self.replaces else []),
            _rows_of("rule.decision", self.decision, self.capacity),
            *(self._neurons(spec) if self.neural else self._bracket(spec)),
            setting("learn", FLAG, 1, exact=True),
            _distance("tolerance", self.decision, rules.tolerance, 0),
            _distance("resolution", self.situation, rules.resolution, SLACK),
            replace(
                _rows_of("fallback", self.decision),
                initial=codes_of(self.decision, rules.fallback, "rules.fallback"),
                setting=True,
            ),
            *map(counter, COUNTERS),
        ]
        # A reset must not cost a controller its rules, so it leaves the whole state alone.
        table = StateTable(*(replace(array, kept=True) for array in arrays))
        sample = Port(self.situation, replace(self.decision, name="taught"), teach)
        wiring = repr((self.summed, self.extrapolates, self.blended, self.certainty))
        self.layout = Layout(sample, result, table, wiring)

    def _derive_formats(self, unit: Format) -> None:
        if unit.signed or unit.integer != 1:
            raise InputError("runs from 0 to 1; give one like UQ1.12", key="numbers.certainty")
        decision, bits = self.decision.format, unit.fraction
        self.certainty = self.excitation = unit
        if self.extrapolates:
            self.certainty = Format(EXTRAPOLATION_BITS + 2, bits)
            self.excitation = Format((EXTRAPOLATION_BITS + 1) * self.inputs + 1, bits)
        elif self.summed:
            self.excitation = Format(self.inputs.bit_length(), bits, signed=False)
        exact = Format(self.excitation.integer, 2 * bits, self.excitation.signed)
        self.product = Narrowing(exact, self.excitation, "floor", key="numbers.certainty")
        self.blend = Narrowing(
            decision.plus(decision).times(unit), decision, key="numbers.decision"
        )
        self.weighted = self.excitation.times(decision).summed(self.capacity)
        gap = replace(self.situation.format, signed=False)
        self.square = gap.times(gap).summed(self.inputs)
        self.distance = Format((self.square.integer + 1) // 2, gap.fraction, signed=False)
        widths = exact.width, self.weighted.width + 1, self.distance.width + bits
        if max(*widths, 0 if self.neural else self.square.width) >= MAX_BITS:
            raise InputError(
                f"these formats need an intermediate result of over {MAX_BITS - 1} bits; make "
                "them narrower" + ', or set rules.beyond = "hold"' * self.extrapolates,
                key="numbers.situation, numbers.decision, numbers.certainty",
            )

    def _neurons(self, spec: SituationalSpec) -> list[Array]:
        known = spec.rules.known or [[]] * self.inputs
        ends = np.zeros((2, self.receptors, self.inputs)) + np.asarray(self.situation.origin)
        for d, row in enumerate(known):
            ends[:, : len(row), d] = np.array([np.broadcast_to(r, 2) for r in row]).T
        low, high = codes_of(self.situation, ends, "rules.known")
        counts, wire = [len(row) for row in known], Format.counting_to(self.receptors - 1)
        for d, count in enumerate(counts):
            if (np.rint(low[1:count, d]) <= np.rint(high[:count, d][:-1])).any():
                raise InputError(
                    "has receptors that touch or are out of order; list them from low to high",
                    key=f"rules.known[{d}]",
                )
        bank = _rows_of("receptor.low", self.situation, self.receptors)
        count_format = Format.counting_to(self.receptors)
        arrays = [
            Array("receptor.count", count_format, (self.inputs,), exact=True, initial=counts),
            replace(bank, initial=low),
            Array("rule.receptor", wire, (self.capacity, self.inputs), exact=True),
            setting("threshold", replace(self.excitation, signed=False), spec.rules.threshold),
        ]
        if (low != high).any():
            arrays.append(replace(bank, name="receptor.high", initial=high))
        if self.groups > 1:
            arrays.append(Array("rule.serves", FLAG, (self.capacity, self.groups), exact=True))
        return arrays

    def _bracket(self, spec: SituationalSpec) -> list[Array]:
        # An input's range is 2 long, and the reach is a share of it.
        reach = min(2 * (spec.rules.reach or np.inf), self.distance.max_code * self.distance.step)
        situations = _rows_of("rule.situation", self.situation, self.capacity)
        return [situations, setting("reach", self.distance, reach)]


def codes_of(field: Field, values: Any, key: str | Callable[..., str]) -> Any:
    """Codes, not yet rounded. A value that the format would saturate is refused.

    `key` names it for that message, and may be a function of its indices.
    """
    codes = (np.asarray(values, float) - np.asarray(field.origin)) / field.lsb
    low, high = field.format.min_code, field.format.max_code
    for place in np.argwhere(~((codes > low - SLACK) & (codes < high + SLACK)))[:1]:
        ends = np.asarray(field.origin)[place[-1]] + field.lsb[place[-1]] * np.array([low, high])
        raise InputError(
            f"{np.asarray(values, float)[tuple(place)]:g} is outside what the cog can hold, "
            f"{ends[0]:.4g} to {ends[1]:.4g}; correct it, or widen that column's `low` and `high`",
            key=key(*place) if callable(key) else key,
        )
    return codes


def _scaled(name: str, columns: Columns, form: Format, key: str) -> Field:
    """Each range becomes ±1. That of whole numbers grows until each has a code of its own."""
    low, high = np.array(columns.low), np.array(columns.high)
    half = np.where(columns.discrete, 2 ** np.ceil(np.log2((high - low) / 2)), (high - low) / 2)
    if not form.signed or form.integer < 2 or not form.fraction:
        raise InputError("must hold ±1 with room; give one like Q2.14", key=f"numbers.{key}")
    if (half[columns.discrete] * form.step > 0.5).any():
        raise InputError(
            "cannot hold each ordinal; give it more fraction bits", key=f"numbers.{key}"
        )
    return Field(name, form, low.shape, half, (low + high) / 2)


def _rows_of(name: str, field: Field, *rows: int) -> Array:
    return Array(name, field.format, (*rows, field.size), field.unit, field.origin)


def _distance(name: str, field: Field, values: list[float], least: float) -> Array:
    form = replace(field.format, signed=False)
    codes = np.clip(values / field.lsb, least, form.max_code)
    return Array(name, form, field.shape, field.unit, initial=codes, setting=True)
