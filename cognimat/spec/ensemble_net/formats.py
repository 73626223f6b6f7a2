"""The ensemble net's formats, and the tables of its curve and of its square root."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cognimat.errors import InputError
from cognimat.spec.formats import Format, Narrowing, Role, Rounding
from cognimat.spec.neuron import TANH_RANGE_BITS, Curve

#: −1 inhibits a neuron, and 1 excites it.
TERNARY = Format(2, 0)
#: The square root's table has an entry for each value of so many top bits of the current.
ROOT_BITS = 5
#: The curve's table is read at K·(S − Scp) over 2 to this power.
ARGUMENT_SHIFTS = {"atan": 3, "logistic": 1}


class Arctangent(Curve):
    """(2/π)·atan(8·P), in the place of tanh(P)."""

    @cached_property
    def table(self) -> NDArray[np.int64]:
        segments = 1 << TANH_RANGE_BITS + self.segment_bits
        ends = np.linspace(0, 1 << TANH_RANGE_BITS + ARGUMENT_SHIFTS["atan"], segments + 1)
        codes = Format(2, self.signal.fraction + 2).quantise(2 / np.pi * np.arctan(ends))
        return np.column_stack([codes[:-1], np.diff(codes)])


def signed(form: Format) -> Format:
    """It holds the same numbers, and differences of two that are not negative."""
    return Format(form.integer + (not form.signed), form.fraction)


def lenience(volume: int) -> int:
    """In recall a silent input costs Kn over 2 to this power: less than an atom, all together."""
    return (4 * volume - 1).bit_length()


@dataclass(frozen=True)
class EnsembleFormats:
    """For a net of `atoms` neurons outside the normal field, and `neurons` of `volume` links."""

    signal: Format  #: Y, its thresholds, and currents.
    weight: Format  #: w, and 1 − Ithr.
    sum: Format  #: S and Scp.
    slope: Format  #: K.
    gain: Format  #: Kstm, Krev, Ks and the pace of the drift.
    rounding: Rounding
    shape: str  #: Of the curve.
    atoms: int
    neurons: int
    volume: int

    def __post_init__(self) -> None:
        for key, integer, fraction in (
            ("signal", 1, ROOT_BITS + 1),
            ("weight", 1, self.signal.fraction),
            ("gain", 0, 2),
        ):
            form = getattr(self, key)
            if form.signed or form.integer != integer or form.fraction < fraction:
                raise InputError(
                    f"must be UQ{integer}.{fraction}, or have more fraction bits",
                    key=f"numbers.{key}",
                )
        if self.slope.signed:
            raise InputError("must be unsigned; put a U before it", key="numbers.slope")
        if not self.sum.signed:
            raise InputError("must be signed; drop the U", key="numbers.sum")
        for name in vars(type(self)):
            if name.startswith("to_"):
                getattr(self, name)  # checks its width

    @property
    def hold(self) -> Format:
        """Katt·Kstm"""
        return Format(1, self.gain.fraction, signed=False)

    @property
    def kn(self) -> Format:
        """Kn is about Krev², so it is far smaller than the other gains."""
        return Format(-2, self.gain.fraction + 3, signed=False)

    @property
    def flow(self) -> Format:
        """|U|·w"""
        return Format(2, self.signal.fraction, signed=False)

    @property
    def gathered(self) -> Format:
        """The sum of the forward currents into a neuron, exactly."""
        return signed(self.flow).summed(self.neurons * self.volume)

    @property
    def inflow(self) -> Format:
        """The same within 512 times the range of S, so that a large net's sums fit 63 bits."""
        return Format(min(self.gathered.integer, self.sum.integer + 9), self.signal.fraction)

    @property
    def backflow(self) -> Format:
        """The sum of the reverse currents into a neuron, exactly."""
        return self.flow.times(self.gain).summed(self.volume)

    @property
    def total(self) -> Format:
        """Σ Y, outside the normal field. It holds a count of links too."""
        return self.signal.summed(max(self.atoms, self.volume))

    @property
    def lenience(self) -> int:
        return lenience(self.volume)

    @cached_property
    def curve(self) -> Curve:
        """Its output is twice Y − Ycp and has a fraction bit less than Y, so the codes agree."""
        formats = Format(4, 12), Format(2, self.signal.fraction - 1)
        return Arctangent(*formats) if self.shape == "atan" else Curve(*formats)

    @cached_property
    def bend(self) -> NDArray[np.int64]:
        """x − 2·(√(1 + x) − 1) in the middle of each segment, and 0 in the first."""
        x = (np.arange(1 << ROOT_BITS) + 0.5) / (1 << ROOT_BITS)
        return self.signal.quantise((x - 2 * (np.sqrt(1 + x) - 1)) * (x > x[0]))

    @cached_property
    def to_echo(self) -> Narrowing:
        """Krev·Y"""
        return self._narrowing(self.signal.times(self.gain), self.signal, "signal", "gain")

    @cached_property
    def to_flow(self) -> Narrowing:
        return self._narrowing(self.signal.times(self.signal), self.flow, "signal")

    @cached_property
    def to_current(self) -> Narrowing:
        """|U|·w·Krev"""
        return self._narrowing(self.flow.times(self.gain), self.flow, "signal", "gain")

    @cached_property
    def to_weight(self) -> Narrowing:
        """w·(√(Ithr + I) − 1)"""
        exact = self.signal.times(Format(2, self.weight.fraction + 1))
        return self._narrowing(exact, self.weight, "weight", "signal", role="increment")

    @cached_property
    def to_sum(self) -> Narrowing:
        terms = self.hold.times(self.sum), self.inflow, self.backflow, self.kn.times(self.total)
        return self._narrowing(self.sum.plus(*terms), self.sum, "sum", "gain", "signal")

    @cached_property
    def to_argument(self) -> Narrowing:
        """K·(S − Scp), on the scale of the curve's table."""
        exact, shift = self.slope.summed(2).times(self.sum.summed(3)), ARGUMENT_SHIFTS[self.shape]
        scaled = Format(exact.integer - shift, exact.fraction + shift)
        return self._narrowing(scaled, self.curve.potential, "slope", "sum", role="address")

    @cached_property
    def to_pace(self) -> Narrowing:
        """(Y − Yd)·Kd/(S2 − S1)"""
        excess = signed(self.signal)
        return self._narrowing(excess.times(self.gain), excess, "signal", "gain")

    @cached_property
    def to_drift(self) -> Narrowing:
        """The increment of Scp. The diagnosis leaves it out, since it dies away by design."""
        exact = signed(self.signal).times(self.sum.summed(2))
        return Narrowing(exact, self.sum, self.rounding).check("signal", "sum")

    @cached_property
    def to_rate(self) -> Narrowing:
        """dY·Ks"""
        exact = signed(self.signal).times(self.gain)
        return self._narrowing(exact, signed(self.hold), "signal", "gain")

    @cached_property
    def to_slope(self) -> Narrowing:
        """The increment of K."""
        exact = signed(self.hold).times(self.slope.summed(2))
        return self._narrowing(exact, self.slope, "slope", "gain", role="increment")

    def _narrowing(
        self, exact: Format, target: Format, *keys: str, role: Role = "value"
    ) -> Narrowing:
        """The diagnosis names the first key, if `target` is that very format."""
        key = f"numbers.{keys[0]}" * (target is getattr(self, keys[0]))
        return Narrowing(signed(exact), target, self.rounding, key=key, role=role).check(*keys)
