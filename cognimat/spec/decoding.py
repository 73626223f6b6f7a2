"""Bernoulli units: their table of probabilities, and how their command word becomes an action."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cognimat.spec.formats import Format

#: A unit compares its probability with this many bits of a generator's 64-bit draw.
DRAW_BITS = 16
UNITS_PER_STREAM = 64 // DRAW_BITS


@dataclass(frozen=True)
class Decoding:
    """Each of `outputs` actions has `units` adjacent bits of the command word.

    A *code* reads them as a binary number, and folds one that reaches `levels` back to the start.
    A *sum* counts them. If `masked`, a level that is not allowed gives way to the next that is.
    """

    outputs: int
    units: int
    code: bool
    levels: int
    masked: bool = False

    @property
    def total_units(self) -> int:
        return self.outputs * self.units

    @property
    def level(self) -> Format:
        return Format.counting_to(self.levels - 1)


def logistic_table(preference: Format, probability: Format) -> NDArray[np.int64]:
    """σ at every code of `preference`, from the lowest to the highest."""
    points = np.arange(preference.min_code, preference.max_code + 1) * preference.step
    return probability.quantise(0.5 + 0.5 * np.tanh(points / 2))
