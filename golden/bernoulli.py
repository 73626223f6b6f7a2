"""The Bernoulli unit: it fires with probability p = σ(θ·x)."""

import math
from typing import Any, NamedTuple

from cognimat.golden.jit import Number, Numbers, generic, inline, is_float
from cognimat.golden.probe import decided, tape_cells
from cognimat.golden.rounding import Rounder, narrow
from cognimat.spec.decoding import DRAW_BITS, logistic_table
from cognimat.spec.formats import Format, Narrowing


class Bernoulli(NamedTuple):
    to_address: Rounder  #: Beyond the table σ is flat, so saturation here is no loss.
    table: Numbers
    table_step: float
    one: int
    draw_gain: int
    centred: bool
    tape: Numbers | None

    @classmethod
    def of(
        cls, preference: Narrowing, probability: Format, *, centred: bool = False
    ) -> "Bernoulli":
        table = logistic_table(preference.target, probability)
        one = 1 << probability.fraction
        to, step = Rounder.of(preference), preference.target.step
        return cls(to, table, step, one, 2**DRAW_BITS // one, centred, tape_cells())


@generic
def _logistic(unit: Bernoulli, h: Number) -> Number:
    if is_float(h):
        return lambda unit, h: unit.one / (1 + math.exp(-h * unit.table_step))
    return lambda unit, h: unit.table[h - unit.to_address.low]


@inline
def choose(
    unit: Bernoulli, preference: Number, chance: int, explore: bool, noise: Any, element: int
) -> tuple[bool, Number]:
    """Returns A and its eligibility: A − p, or if `centred` A − ½.

    With `explore` off, the unit fires when θ·x > 0.
    """
    p = _logistic(unit, narrow(preference, unit.to_address, noise, element))
    fires = chance < p * unit.draw_gain if explore else preference > 0
    fires = decided(unit.tape, fires) != 0
    return fires, fires * unit.one - (unit.one // 2 if unit.centred else p)
