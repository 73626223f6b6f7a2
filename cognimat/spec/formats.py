"""Fixed-point formats, and the one way to move a number from one format to another."""

import re
from dataclasses import dataclass, field
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cognimat.errors import InputError

Rounding = Literal["floor", "toward-zero", "nearest-even", "stochastic"]
#: What a narrowing's result is for: to stand as it is, to be added to a sum that lasts, to replace
#: a number that decays, or to address a table whose ends hold beyond its range.
Role = Literal["value", "increment", "decay", "address"]
ROUNDINGS: tuple[Rounding, ...] = get_args(Rounding)

#: The fixed model computes in int64, and keeps one bit spare for the rounding bias.
MAX_BITS = 63
ELEMENT_TURN = 7


@dataclass(frozen=True)
class Format:
    """``Q4.12`` is signed, with 4 integer bits (the sign among them) and 12 fraction bits."""

    integer: int
    fraction: int
    signed: bool = True

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(U?)Q(-?\d{1,3})\.(\d{1,3})", text.strip().upper())
        if not match:
            raise InputError(f"{text!r} is not a number format; write one like Q4.12 or UQ0.16")
        return cls(int(match[2]), int(match[3]), signed=not match[1])

    @classmethod
    def counting_to(cls, highest: int) -> Self:
        """The narrowest unsigned integer that holds `highest`."""
        return cls(highest.bit_length(), 0, signed=False)

    def __str__(self) -> str:
        return f"{'' if self.signed else 'U'}Q{self.integer}.{self.fraction}"

    @property
    def width(self) -> int:
        return self.integer + self.fraction

    @property
    def step(self) -> float:
        return 2.0**-self.fraction

    @property
    def min_code(self) -> int:
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def max_code(self) -> int:
        return (1 << self.width - self.signed) - 1

    def times(self, other: "Format") -> "Format":
        """The format that holds any product exactly."""
        signed = self.signed or other.signed
        return Format(self.integer + other.integer, self.fraction + other.fraction, signed)

    def summed(self, count: int) -> "Format":
        """The format that holds any sum of `count` such numbers exactly."""
        return Format(self.integer + (count - 1).bit_length(), self.fraction, self.signed)

    def plus(self, *others: "Format") -> "Format":
        """The signed format that holds any sum or difference of one of each exactly."""
        terms = (self, *others)
        integer = max(term.integer + (not term.signed) for term in terms)
        return Format(integer, max(term.fraction for term in terms)).summed(len(terms))

    def gain_from(self, coarser: "Format") -> int:
        """What turns a code of `coarser` into a code of this format."""
        return 1 << self.fraction - coarser.fraction

    def quantise(self, values: ArrayLike) -> NDArray[np.int64]:
        """The nearest codes, ties to even. Huge values saturate, and NaN is an error."""
        reals = np.asarray(values, np.float64)
        if np.isnan(reals).any():
            raise InputError(f"NaN has no code in {self}; give a number")
        span = 2.0**self.integer
        codes = np.rint(np.clip(reals, -span, span) / self.step).astype(np.int64)
        return np.asarray(np.clip(codes, self.min_code, self.max_code))


FLAG = Format(1, 0, signed=False)
WORD = Format(64, 0, signed=False)


@dataclass(frozen=True)
class Narrowing:
    """Round an exact result in `source` to the step of `target`, then saturate.

    Stochastic rounding adds the low bits of the step's 64-bit draw, rotated right by `turn`.
    """

    source: Format
    target: Format
    rounding: Rounding = "nearest-even"
    site: int = 0  #: Tells the narrowings of one cog apart, so that each gets other noise.
    #: For a diagnosis: the key of the spec that sets `target`.
    key: str = field(default="", repr=False)
    role: Role = field(default="value", repr=False)

    @property
    def dropped(self) -> int:
        """How many fraction bits are rounded away."""
        return max(0, self.source.fraction - self.target.fraction)

    @property
    def added(self) -> int:
        """How many zero bits are appended, where the target is the finer format."""
        return max(0, self.target.fraction - self.source.fraction)

    @property
    def ratio(self) -> float:
        """Target codes per source code."""
        return self.source.step / self.target.step

    @property
    def noise_bits(self) -> int:
        """The width of the draw that this narrowing needs."""
        return 64 if self.rounding == "stochastic" else 0

    def turn(self, element: int = 0) -> int:
        return (23 * self.site + ELEMENT_TURN * element) % 64

    def check(self, *keys: str, section: str = "numbers") -> Self:
        """Refuse an exact result that int64 cannot hold, naming the `keys` that set its width."""
        width = self.source.width + self.added
        if width > MAX_BITS:
            raise InputError(
                f"these formats need an intermediate result of {width} bits, and the limit is "
                f"{MAX_BITS}; make one of them narrower",
                key=", ".join(f"{section}.{key}" for key in keys),
            )
        return self


def check_constant(
    value: float, form: Format, *, key: str, remedy: str, decay: bool = False
) -> None:
    """Refuse a constant whose meaning its format would change."""
    code = int(form.quantise(value))
    if abs(code * form.step - value) > form.step:
        problem = f"is outside the range of {form}"
    elif value != 0 and code == 0:
        problem = f"would become 0 in {form}"
    elif decay and value < 1 <= code * form.step:
        problem = f"would become 1 in {form}"
    else:
        return
    raise InputError(f"{value:g} {problem}; change it, or give {remedy} more bits", key=key)
