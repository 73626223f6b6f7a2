"""Weighted sums of integers: all the arithmetic between the sensors, the cog and the guard.

The *values* are the readings, then the columns of the cog's result, then one for each row::

    value = clamp(⌊(offset + Σ coefficient · f(source)) / 2^fraction⌋)      f(x) is x, |x| or x²

The sum is exact, and `offset` holds the half that rounds it. A flag is 1 where the sum is negative.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cognimat.errors import InputError
from cognimat.spec.formats import FLAG, MAX_BITS, Format
from cognimat.spec.io.signals import Linear

PLAIN, ABSOLUTE, SQUARE = range(3)
LEAST_FRACTION = 18


class Term(NamedTuple):
    source: int
    coefficient: int
    function: int = PLAIN


@dataclass(frozen=True)
class Row:
    terms: tuple[Term, ...]
    offset: int
    target: Format
    flag: bool


class Addition(NamedTuple):
    """One cycle of the hardware, which has an adder and no multiplier."""

    double: bool  #: Whether the sum doubles first.
    source: int | None  #: With none, the operand is 1.
    sign: int  #: −1, 0 or 1.
    function: int = PLAIN
    bit: int = 0  #: Of a square's source, which must be set for this addition to count.


class Formulas:
    def __init__(self, sources: Sequence[Format]) -> None:
        self.formats, self.first = list(sources), len(sources)
        #: So fine that a coefficient's rounding is under half a code, even at a reading's end.
        self.fraction = max(LEAST_FRACTION, *(form.width for form in sources))
        self.rows: list[Row] = []
        self.sum_bits = self.fraction + 2

    def add(self, codes: Linear, target: Format, key: str, *others: tuple[int, float, int]) -> int:
        """A row for `codes`, and for `others` as a source, a weight and a function. Its place."""
        return self._add(codes + 0.5, target, key, others, flag=False)

    def add_negative(self, signal: Linear, key: str) -> int:
        """A flag. It is exact for one reading, even if a whole code lies at the threshold."""
        finest = min((abs(weight) for weight in signal.weights.values() if weight), default=1)
        return self._add(signal * (1 / finest), FLAG, key, (), flag=True)

    def _add(
        self,
        codes: Linear,
        target: Format,
        key: str,
        others: Sequence[tuple[int, float, int]],
        *,
        flag: bool,
    ) -> int:
        one = 1 << self.fraction
        weighted = [*((source, w, PLAIN) for source, w in codes.weights.items()), *others]
        terms = [
            Term(source, round(weight * one), function) for source, weight, function in weighted
        ]
        row = Row(tuple(t for t in terms if t.coefficient), round(codes.offset * one), target, flag)
        reach = abs(row.offset) + sum(
            abs(term.coefficient) << self.formats[term.source].width * (1 + term.function // SQUARE)
            for term in row.terms
        )
        self.sum_bits = max(self.sum_bits, reach.bit_length() + 1)
        if self.sum_bits > MAX_BITS:
            raise InputError(
                f"needs a sum of {self.sum_bits} bits, and the limit is {MAX_BITS}, since one step "
                "of a sensor is worth far too much; check the units, the weights and the ranges",
                key=key,
            )
        self.rows.append(row)
        self.formats.append(target)
        return len(self.formats) - 1

    def additions(self, row: Row) -> list[Addition]:
        """Horner's rule over the signed digits of the coefficients, from the highest."""
        planes: dict[int, list[Addition]] = {0: []}
        for source, coefficient, function in (*row.terms, (None, row.offset, PLAIN)):
            bits = self.formats[source].width if source is not None and function == SQUARE else 1
            for plane, sign in _signed_digits(coefficient):
                for bit in range(bits):  # the top bit of a signed source counts as negative
                    weight = -sign if 0 < bit == bits - 1 else sign
                    addition = Addition(False, source, weight, function, bit)
                    planes.setdefault(plane + bit, []).append(addition)
        program = []
        for plane in range(max(planes), -1, -1):
            first, *rest = planes.get(plane) or [Addition(True, None, 0)]
            program += [first._replace(double=True), *rest]
        return program

    def cycles(self, rows: range) -> int:
        """How long the hardware takes over these rows. Storing each takes one."""
        return 2 + sum(len(self.additions(self.rows[row])) + 1 for row in rows)


def _signed_digits(number: int) -> Iterator[tuple[int, int]]:
    """The places and signs of the fewest powers of two that add up to `number`."""
    plane = 0
    while number:
        if number & 1:
            sign = 2 - (number & 3)
            yield plane, sign
            number -= sign
        number, plane = number >> 1, plane + 1
