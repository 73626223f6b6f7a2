"""The dynamic neuron's formats, and the table of its activation functions.

input       Pin = Σ w·y
membrane    P ← k1·Pin + k2·P + k3·S − k4·Q                       within ±Pmax
state       S ← S + k5·dead(P − k3·S, Qs) + k6·(mean S − S)       within Smin and Smax
output      y = f(P)
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from cognimat.errors import InputError
from cognimat.spec.formats import Format, Narrowing, Role, Rounding

Activation = Literal["tanh", "logistic", "ramp", "step"]
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
ACTIVITIES = (
    "neutral",
    "strained negative",
    "active negative",
    "intermediate",
    "active positive",
    "strained positive",
)
#: tanh is tabulated up to 2 to this power, and holds that value beyond.
TANH_RANGE_BITS = 3


@dataclass(frozen=True)
class Curve:
    """The activation functions from `potential` to `signal`.

    tanh is a table with a straight line in each segment. σ(P) = ½ + ½·tanh(P/2) shares it, so the
    argument has one more fraction bit than P.
    """

    potential: Format
    signal: Format

    @property
    def segment_bits(self) -> int:
        """A segment is 2 to minus this power long: within half a step of `signal`, up to Qn.18."""
        return min(8, max(0, (self.signal.fraction - 1) // 2), self.potential.fraction + 1)

    @property
    def part_bits(self) -> int:
        """The bits of the argument that lie within a segment."""
        return self.potential.fraction + 1 - self.segment_bits

    @property
    def exact_bits(self) -> int:
        """The fraction bits of a point on a segment. The table has two more than `signal`."""
        return self.signal.fraction + 2 + self.part_bits

    @cached_property
    def table(self) -> NDArray[np.int64]:
        """For each segment, tanh at its start and the rise to its end."""
        ends = np.arange((1 << TANH_RANGE_BITS + self.segment_bits) + 1) / (1 << self.segment_bits)
        codes = Format(2, self.signal.fraction + 2).quantise(np.tanh(ends))
        return np.stack([codes[:-1], np.diff(codes)], axis=1)


@dataclass(frozen=True)
class NeuronFormats:
    """A neuron of up to `fan_in` synapses. `section` is where the spec has these formats."""

    signal: Format = Format(4, 12)  #: Inputs and outputs.
    weight: Format = Format(5, 11)
    gain: Format = Format(4, 12)  #: k1, k2 and k3.
    rate: Format = Format(2, 14)  #: k5 and k6.
    drive: Format = Format(5, 11)  #: Pin, k4·Q, Qs and P − k3·S.
    potential: Format = Format(3, 13)
    state: Format = Format(2, 14)
    fan_in: int = 1
    roundings: Mapping[str, Rounding] = field(default_factory=dict)
    section: str = "numbers"

    def __post_init__(self) -> None:
        for key in ("signal", "weight", "gain", "rate", "drive", "potential", "state"):
            if not getattr(self, key).signed:
                raise InputError("must be signed; drop the U", key=f"{self.section}.{key}")
        if self.signal.integer < 2:
            raise InputError("must hold −1 and 1; use Q2 or wider", key=f"{self.section}.signal")
        line = Format(self.potential.integer + 2, self.curve.exact_bits + 1)
        Narrowing(line, line).check("signal", "potential", section=self.section)
        self.noise_bits  # noqa: B018 - checks every narrowing's width

    @cached_property
    def curve(self) -> Curve:
        return Curve(self.potential, self.signal)

    @property
    def input(self) -> Format:
        """Σ w·y, exactly."""
        return self.weight.times(self.signal).summed(self.fan_in)

    @property
    def neighbours(self) -> Format:
        """Σ S of the neurons that feed it, exactly."""
        return self.state.summed(self.fan_in)

    @property
    def share(self) -> Format:
        """1 over their number, rounded down."""
        return Format(1, min(self.state.width, 20) - 2 + (self.fan_in // 8).bit_length(), False)

    @property
    def p_max(self) -> Format:
        return Format(self.potential.integer - 1, self.potential.fraction, signed=False)

    @property
    def coefficients(self) -> dict[str, Format]:
        """What each neuron has of its own. `threshold` is k4·Q."""
        return {
            **dict.fromkeys(("k1", "k2", "k3"), self.gain),
            **dict.fromkeys(("k5", "k6"), self.rate),
            "threshold": self.drive,
            "dead_band": Format(self.drive.integer - 1, self.drive.fraction, signed=False),
            **dict.fromkeys(("s_min", "s_max", "activity_range"), self.state),
            "activation": Format.counting_to(len(ACTIVATIONS) - 1),
        }

    @cached_property
    def to_drive(self) -> Narrowing:
        return self._narrowing(0, self.input, "drive", "weight", "signal")

    @cached_property
    def to_potential(self) -> Narrowing:
        terms = (self.gain.times(x) for x in (self.drive, self.potential, self.state))
        return self._narrowing(1, self.drive.plus(*terms), "potential", "gain", "drive", "state")

    @cached_property
    def to_error(self) -> Narrowing:
        """P − k3·S"""
        exact = self.potential.plus(self.gain.times(self.state))
        return self._narrowing(2, exact, "drive", "gain", "state")

    @cached_property
    def to_gap(self) -> Narrowing:
        """mean S − S, which has twice the range of S in the same width."""
        exact, dropped = self.state.plus(self.neighbours.times(self.share)), self.state.fraction > 0
        gap = Format(self.state.integer + 1, self.state.fraction - dropped)
        return Narrowing(exact, gap).check("state", section=self.section)

    @cached_property
    def to_state(self) -> Narrowing:
        """The increment of S."""
        exact = self.rate.times(self.drive).plus(self.rate.times(self.to_gap.target))
        return self._narrowing(3, exact, "state", "rate", "drive", role="increment")

    @property
    def noise_bits(self) -> int:
        made = self.to_drive, self.to_potential, self.to_error, self.to_gap, self.to_state
        return max(narrowing.noise_bits for narrowing in made)

    def _narrowing(
        self, site: int, source: Format, quantity: str, *keys: str, role: Role = "value"
    ) -> Narrowing:
        rounding, key = self.roundings.get(quantity, "nearest-even"), f"{self.section}.{quantity}"
        made = Narrowing(source, getattr(self, quantity), rounding, site, key, role)
        return made.check(*keys, quantity, section=self.section)
