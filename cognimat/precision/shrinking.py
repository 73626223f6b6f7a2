"""The search for the cheapest formats and rounding modes that still learn as float does."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cognimat.precision.numbers import (
    formats_of,
    memory_bits,
    resized,
    rounding_key,
    tried,
    weight_keys,
)
from cognimat.precision.trials import Arm, Bench
from cognimat.precision.verdict import Comparison
from cognimat.spec.formats import Format
from cognimat.spec.schema import Spec

#: A bit of a datapath's width is taken to cost as much as this many bits of memory.
WIDTH_COST = 64
#: The same for the generator that stochastic rounding needs.
GENERATOR_COST = 64 * WIDTH_COST
#: The search allows only this share of the margin, since it keeps whatever gets lucky.
CAUTION = 0.6
_SCREENING_SEEDS = 6


def cost(spec: Spec) -> int:
    widths = sum(form.width for form in formats_of(spec).values())
    stochastic = "stochastic" in spec.keys().values()
    return memory_bits(spec) + WIDTH_COST * widths + GENERATOR_COST * stochastic


def widths_curve(bench: Bench, spec: Spec, seeds: range) -> dict[str, Any]:
    """The scores with the weights narrower and wider by a few fraction bits."""
    formats, arms = formats_of(spec), {}
    keys = weight_keys(spec)
    for change in (-10, -8, -6, -4, -2, 0, 2):
        moved = {
            key: replace(formats[key], fraction=formats[key].fraction + change) for key in keys
        }
        if keys and (each := tried(spec, moved)):
            arms[max(form.width for form in moved.values())] = Arm(each, fixed=True)
    ideal, *trials = bench.run({0: Arm(spec, fixed=False), **arms}, seeds).values()
    fixed = [each.scores.tolist() for each in trials]
    return {"bits": list(arms), "fixed": fixed, "float": ideal.scores.tolist()}


class Shrinker:
    """Greedy: one format after another, the dearest first, each as narrow as it will go.

    `spec` is the cheapest so far.
    """

    def __init__(
        self, bench: Bench, spec: Spec, seeds: range, margin: float, ranges: dict[str, float]
    ) -> None:
        """`ranges` has the largest size that float gives each quantity, where that is known."""
        self._bench, self._seeds, self._margin, self._ranges = bench, seeds, margin, ranges
        self._ideal, self.spec, self.candidates = Arm(spec, fixed=False), spec, 0

    def run(self, advance: Callable[[int], None]) -> None:
        savings = {key: self._saving(key) for key in formats_of(self.spec)}
        for key in sorted(savings, key=lambda key: -savings[key]):
            self.spec = min([self.spec, *self._options(self.spec, key)], key=cost)
            advance(1)

    def _saving(self, key: str) -> int:
        form = formats_of(self.spec)[key]
        wider = tried(self.spec, {key: replace(form, fraction=form.fraction + 1)})
        return cost(wider) - cost(self.spec) if wider else 0

    def _options(self, spec: Spec, key: str) -> Iterator[Spec]:
        form = formats_of(spec)[key]
        # Weights that never change have no range to measure, and the spec refuses too narrow a one.
        if reach := self._ranges.get(key, 0.5 * (key in weight_keys(spec))):
            spec = self._least(spec, key, "integer", math.frexp(reach)[1] + form.signed)
        yield (spec := self._least(spec, key, "fraction", 0))
        # A better mode may allow fewer bits. Floor takes no adder, but seldom pays.
        for mode in ("nearest-even", "stochastic") if key in weight_keys(spec) else ():
            known = spec.keys()
            now = known.get(rounding_key(key), known.get(f"{key.rpartition('.')[0]}.rounding"))
            if mode != now and (other := tried(spec, {rounding_key(key): mode})):
                narrower = self._least(other, key, "fraction", 0)
                if narrower is not other:
                    yield (spec := narrower)

    def _least(self, spec: Spec, key: str, part: str, lowest: int) -> Spec:
        """Bisect for the fewest bits of one part of a format. `spec` itself is taken to pass."""
        form: Format = formats_of(spec)[key]
        failing, passing = lowest - 1, getattr(form, part)
        while passing - failing > 1:
            middle = (passing + failing) // 2
            candidate = tried(spec, {key: resized(form, part, middle)})
            if candidate and self._passes(candidate):
                spec, passing = candidate, middle
            else:
                failing = middle
        return spec

    def _passes(self, candidate: Spec) -> bool:
        self.candidates += 1
        return (
            self._compared(candidate, self._seeds[:_SCREENING_SEEDS]).loss < 3
            and (whole := self._compared(candidate, self._seeds)).loss < 1
            and whole.verdict in ("equivalent", "better")
        )

    def _compared(self, candidate: Spec, seeds: range) -> Comparison:
        arms = {"fixed": Arm(candidate, fixed=True), "float": self._ideal}
        these, those = self._bench.run(arms, seeds).values()
        share = CAUTION * self._margin
        return Comparison(these, those, self._bench.baseline, share)
