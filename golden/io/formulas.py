"""Weighted sums of integers. `spec/io/formulas.py` defines them."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.jit import Numbers, inline
from cognimat.spec.io.formulas import ABSOLUTE, SQUARE, Formulas


class Calculator(NamedTuple):
    terms: Numbers  #: Rows of a source, a coefficient and a function.
    rows: Numbers  #: Rows of its first term, the next row's, the offset, two bounds and `flag`.
    fraction: int
    values: Numbers

    @classmethod
    def of(cls, formulas: Formulas) -> "Calculator":
        terms: list[tuple[int, ...]] = []
        rows = []
        for row in formulas.rows:
            span, form = (len(terms), len(terms) + len(row.terms)), row.target
            rows.append((*span, row.offset, form.min_code, form.max_code, row.flag))
            terms += row.terms
        tables = np.array(terms, np.int64).reshape(-1, 3), np.array(rows, np.int64)
        return cls(*tables, formulas.fraction, np.zeros(len(formulas.formats), np.int64))


@inline
def calculate(c: Calculator, start: int, stop: int) -> None:
    """Work out these rows into `c.values`."""
    for row in range(start, stop):
        total = c.rows[row, 2]
        for term in range(c.rows[row, 0], c.rows[row, 1]):
            x, function = c.values[c.terms[term, 0]], c.terms[term, 2]
            x = abs(x) if function == ABSOLUTE else x * x if function == SQUARE else x
            total += c.terms[term, 1] * x
        held = min(max(total >> c.fraction, c.rows[row, 3]), c.rows[row, 4])
        c.values[len(c.values) - len(c.rows) + row] = total < 0 if c.rows[row, 5] else held
